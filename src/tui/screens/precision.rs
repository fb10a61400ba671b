//! The Lab's precisions: the same position in four number formats.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::lab::{self, LAB_SCAN};
use super::screen::Screen;
use super::{experts, status, ties};
use crate::analysis::scan::Scan;
use crate::drawing::{Body, Drawing};
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::lesson::Figure;
use crate::report::{Grid, Report, Request};
use crate::scorer::{Arithmetic, Prefix, Source};
use crate::text::format::{self, count, counted};
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::tasks::protocol::SlotId;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::tui::widgets::{routers, text};
use crate::tui::workspace::navigation;
use crate::tui::workspace::state::Workspace;

pub struct PrecisionPanel;

impl Screen for PrecisionPanel {
    fn id(&self) -> ScreenId {
        ScreenId::Precision
    }

    fn bindings(&self) -> Vec<Binding> {
        let jump = bind([(Char('j'), Action::NextFlip)], "next flip", "jump to the next flip");
        lab::keys().into_iter().chain([jump]).collect()
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        if action == Action::NextFlip { next_flip(workspace) } else { lab::handle(action, workspace) }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Lab, NextFlip, Back, Take, Open, NextPrecision, NextSplit]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if lab::refusal(workspace).is_some() {
            return;
        }
        experts::want(workspace, text);
        ties::want_greedy(workspace, workspace.document.prompt());
        lab::want_scan(workspace, &precisions(workspace), 0.0);
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.screen == self.id() {
            ties::continue_bare_prompt(workspace, &workspace.document.prompt());
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let theme = canvas.theme;
        let scan = workspace.tasks.latest(LAB_SCAN);
        if workspace.look.shows_routers {
            return experts::draw(canvas, workspace, area);
        }
        if experts::are_live(workspace) {
            let height = routers::HEIGHT + usize::from(workspace.controls.lab.split > 1);
            experts::draw(canvas, workspace, area.take_bottom(height.max(area.lines().saturating_sub(20))));
        }
        let height = if canvas.is_plain() { Precision::ALL.len() + 2 } else { 12 };
        // In a tall window, the answer stays near the text that it is about.
        area = area.take_top(if canvas.is_plain() { 20 } else { area.lines() });
        let mut columns = area.take_bottom(height.min(area.lines().saturating_sub(4)));
        let panel = lab::panel(canvas, area, self.id());
        // The plain view marks the chosen precision's flips alone, so that they can be counted.
        let chosen =
            Some(workspace.controls.lab.precision).filter(|&chosen| canvas.is_plain() && chosen != Precision::F32);
        let who = chosen.map_or("rounding", Precision::name);
        canvas.label_right(panel.top, &format!("≠ {who} picks another token here"), theme.error);
        let flips = |position| {
            scan.is_some_and(|scan| {
                chosen.map_or(any_flips(scan, position), |chosen| scan.flips(chosen.place(), position))
            })
        };
        text::draw(canvas, panel.inside, &workspace.running_text(), &|position| {
            flips(position).then_some(("≠", theme.error))
        });
        if canvas.is_plain() {
            return winners(canvas, workspace, columns, scan);
        }
        let width = columns.cells() / Precision::ALL.len();
        for precision in precisions(workspace) {
            let is_chosen = precision == workspace.controls.lab.precision;
            let panel =
                canvas.panel_in(columns.take_left(width), "", if is_chosen { theme.accent } else { theme.faint });
            canvas.label(panel.top, precision.name(), if is_chosen { REVERSED } else { BOLD });
            if let Some(scan) = scan {
                column(canvas, workspace, panel.inside, scan, precision);
            }
        }
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        if workspace.look.shows_routers {
            return Some(Drawing { bodies: vec![Body::Table(experts::table(workspace)?)], ..Drawing::default() });
        }
        let scan = workspace.tasks.finished(LAB_SCAN)?;
        let row = |(source, precision): (usize, Precision)| {
            let reading = scan.at(source, workspace.document.position())?;
            let mark = if scan.flips(source, workspace.document.position()) { "≠ " } else { "" };
            let best = format!("{mark}{}", workspace.spelling_next().label(reading.best()));
            let lead = reading
                .summary
                .gap()
                .filter(|&gap| gap == 0.0)
                .map_or(format::gap(reading.summary.gap()), |_| "exact tie".into());
            Some([precision.name().into(), rounding(precision).into(), best, lead])
        };
        let rows: Vec<_> = precisions(workspace).into_iter().enumerate().map(row).collect::<Option<_>>()?;
        Some(Drawing {
            text: drawings::text::up_to_cursor(&workspace.running_text()),
            bodies: vec![Body::Table(Grid::new(["format", "keeps", "comes first", ">leads by"], rows))],
            notes: vec!["≠ rounding picks another token".into()],
        })
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let status = workspace.tasks.status(LAB_SCAN.id);
        lab::refusal(workspace)
            .unwrap_or_else(|| status::sentence(status, theme, status::running, || conclusion(workspace)))
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let report = lab::scan_report(workspace, request)?;
        if !experts::are_live(workspace) {
            return Some(report);
        }
        let swaps = experts::finished(workspace)?;
        Some(report.and_then(|report| report.with_swaps(swaps)))
    }

    fn open(&mut self, workspace: &mut Workspace) {
        navigation::go_under(workspace, self.source(workspace).arithmetic);
    }

    fn main_task(&self) -> SlotId {
        LAB_SCAN.id
    }

    fn source(&self, workspace: &Workspace) -> Source {
        let lab = workspace.controls.lab;
        workspace.document.source().under(Arithmetic { server_seed: lab.server_seed, ..lab.steady() })
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        lab::next_precision(workspace, by > 0);
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        if let Some(spelled) = experts::figure(workspace, figure) {
            return Some(spelled);
        }
        let scan = workspace.tasks.finished(LAB_SCAN)?;
        let bf16 = Precision::Bf16.place();
        match figure {
            Figure::Bf16Step => {
                let logit = scan.at(bf16, workspace.document.position())?.own_logit;
                Some(Precision::Bf16.step_near(logit).to_string())
            }
            Figure::Bf16Flips => Some(count(scan.count_flips(bf16))),
            Figure::Bf16Ties => Some(count(scan.count_exact_ties(bf16))),
            _ => None,
        }
    }
}

/// The chosen one is always among them.
fn precisions(workspace: &Workspace) -> [Precision; 4] {
    let mut all = workspace.capabilities().precisions;
    let chosen = workspace.controls.lab.precision;
    all[chosen.place()] = chosen;
    all
}

fn any_flips(scan: &Scan, position: usize) -> bool {
    (1..scan.prefixes.len()).any(|source| scan.flips(source, position))
}

fn next_flip(workspace: &mut Workspace) {
    let Some(scan) = workspace.tasks.latest(LAB_SCAN) else { return };
    let line = workspace.document.line();
    let here = workspace.document.position();
    match (here + 1..line.len()).chain(0..=here).find(|&position| any_flips(scan, position)) {
        Some(position) => workspace.go(line[position]),
        None => workspace.inform("Every precision picks the same tokens along this text."),
    }
}

fn rounding(precision: Precision) -> &'static str {
    match precision {
        Precision::F32 => "about 7 digits",
        Precision::F16 => "about 3 digits",
        Precision::Bf16 => "about 2 digits",
        Precision::Int8 => "rounded weights",
        Precision::Int4 => "4-bit weights",
        Precision::Ggml => "as in llama.cpp",
    }
}

/// One row for each precision: the token that it puts first here.
fn winners(canvas: &mut Canvas, workspace: &Workspace, area: Rect, scan: Option<&Scan>) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Which token comes first here, as the numbers are rounded");
    let position = workspace.document.position();
    for (source, (mut row, precision)) in panel.inside.rows().zip(precisions(workspace)).enumerate() {
        let is_chosen = precision == workspace.controls.lab.precision;
        canvas.put(row.take_left(6), precision.name(), if is_chosen { REVERSED } else { BOLD });
        canvas.put(row.take_left(18), rounding(precision), theme.dim);
        let Some((scan, reading)) = scan.and_then(|scan| Some((scan, scan.at(source, position)?))) else { continue };
        let (mark, style) = if scan.flips(source, position) { ("≠ ", theme.error) } else { ("  ", BOLD) };
        canvas.fit(row.take_left(16), format!("{mark}{}", workspace.spelling_next().label(reading.best())), style);
        match reading.summary.gap() {
            Some(0.0) => canvas.fit(row, "in an exact tie", theme.tie),
            gap => canvas.fit(row, format!("leads by {}", format::gap(gap)), PLAIN),
        };
    }
}

fn column(canvas: &mut Canvas, workspace: &Workspace, mut area: Rect, scan: &Scan, precision: Precision) {
    let theme = canvas.theme;
    let spelling = workspace.spelling_next();
    let source = precision.place();
    let position = workspace.document.position();
    let totals = area.take_bottom(2);
    let of = format::count(scan.readings[source].len());
    canvas.fit(
        totals.row(0),
        if source == 0 { format!("of {of} tokens:") } else { counted(scan.count_flips(source), "flip") },
        if source == 0 { theme.dim } else { PLAIN },
    );
    canvas.fit(totals.row(1), counted(scan.count_exact_ties(source), "exact tie"), PLAIN);
    let Some(reading) = scan.at(source, position) else { return };
    let step = match precision.step_near(reading.own_logit) {
        _ if scan.sampling.adjusts() => "after penalties".into(),
        _ if matches!(precision, Precision::Int8 | Precision::Int4) => "weights only".into(),
        _ if precision == Precision::Ggml => "8-bit inputs".into(),
        step if step < 1e-3 => format!("step {step:.1e}"),
        step => format!("step {step}"),
    };
    canvas.fit(area.take_top(1), step, theme.dim);
    let verdict = match (scan.flips(source, position), reading.summary.gap()) {
        (true, Some(0.0)) => ("≠ exact tie".into(), theme.error),
        (true, gap) => (format!("≠ gap {}", format::gap(gap)), theme.error),
        (false, Some(0.0)) => ("= exact tie".into(), theme.tie),
        (false, gap) => (format!("gap {}", format::gap(gap)), BOLD),
    };
    canvas.fit(area.take_top(1), verdict.0, verdict.1);
    for (mut row, &(id, behind)) in area.rows().zip(&reading.summary.leaders) {
        // A token keeps the colour of its rank in f32.
        let rank =
            scan.at(0, position).and_then(|plain| plain.summary.leaders.iter().position(|leader| leader.0 == id));
        let logit = reading.best_logit - behind;
        let logit = if row.cells() >= 20 { format::logit(logit) } else { format!("{logit:.2}") };
        canvas.put_right(row.take_right(logit.len() + 1), logit, if behind == 0.0 { BOLD } else { PLAIN });
        canvas.fit(row, spelling.label(id), rank.map_or(PLAIN, |index| theme.rank(index + 1)).patch(BOLD));
    }
}

fn conclusion(workspace: &Workspace) -> Option<String> {
    if workspace.capabilities().served_in == Precision::Ggml {
        return Some("ggml simulates llama.cpp on this file: activations in 8 bits, keys and values in f16. A small lead may vanish.".into());
    }
    let logit = workspace.tasks.latest(LAB_SCAN)?.at(0, workspace.document.position())?.own_logit;
    let step = Precision::Bf16.step_near(logit);
    Some(match Precision::Bf16.is_coarse_near(logit) {
        true => format!(
            "Servers often round to bf16, where scores near {logit:.0} come in steps of {step}. Most models' scores are smaller, and round less."
        ),
        false => format!(
            "Servers often round to bf16, where scores near {logit:.2} come in steps of {step}. A smaller lead may vanish."
        ),
    })
}
