//! The Lab's noise: the chance that one position flips, and how it adds up over a reply.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::lab::{self, LAB_SCAN};
use super::screen::Screen;
use super::{status, ties};
use crate::analysis::flips::{TRIALS, Trials};
use crate::analysis::{Job, forecast};
use crate::drawing::{Bar, Bars, Body, Drawing, Panel, Plot, Series};
use crate::exploration::ScreenId;
use crate::lesson::Figure;
use crate::report::{Report, Request};
use crate::scorer::{Arithmetic, Prefix, Source};
use crate::text::cells;
use crate::text::format::{self, count, percent};
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{BOLD, PLAIN, Theme};
use crate::tui::widgets::timeline::{Columns, column};
use crate::tui::widgets::{sliders, text};
use crate::tui::workspace::navigation;
use crate::tui::workspace::state::Workspace;

const NOISE_TRIALS: TaskSlot<Trials> = TaskSlot::new("noise trials", Priority::Panel);

pub struct NoisePanel;

/// The figures are about the greedy text without the noise.
fn quiet_prompt(workspace: &Workspace) -> Prefix {
    workspace.document.prompt().under(workspace.controls.lab.steady())
}

fn follow_greedy_text(workspace: &mut Workspace) {
    if let Some(end) = ties::graft_greedy(workspace, &quiet_prompt(workspace)) {
        workspace.document.fill_tree().visit(end);
        workspace.go(workspace.document.prompt_end());
    }
}

impl Screen for NoisePanel {
    fn id(&self) -> ScreenId {
        ScreenId::Noise
    }

    fn bindings(&self) -> Vec<Binding> {
        let follow = bind([(Char('G'), Action::FollowGreedy)], "greedy text", "follow the greedy text");
        lab::keys().into_iter().chain(lab::server_keys()).chain([follow]).collect()
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        if action == Action::FollowGreedy { follow_greedy_text(workspace) } else { lab::handle(action, workspace) }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Lab, Nudge(Slider::Noise, true), Back, Take, NextTie, NewServerSeed, NextPrecision]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if lab::refusal(workspace).is_some() {
            return;
        }
        let lab = workspace.controls.lab;
        ties::want_greedy(workspace, quiet_prompt(workspace));
        if !workspace.is_context_full() {
            workspace.tasks.want(
                NOISE_TRIALS,
                Trials::new(text.under(lab.steady()), workspace.sampling(), lab.noise, lab.server_seed),
            );
        }
        lab::want_scan(workspace, &[lab.precision], lab.noise);
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.screen == self.id() {
            ties::continue_bare_prompt(workspace, &quiet_prompt(workspace));
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let rows = area.lines();
        if workspace.document.source().scorer.reads_text() {
            adding_up(canvas, workspace, area.take_bottom(if rows >= 30 { 14 } else { (rows * 2 / 5).min(9) }));
        }
        winners(
            canvas,
            workspace,
            area.take_bottom(area.lines().saturating_sub(4).min(if canvas.is_plain() { 6 } else { 8 })),
        );
        let mut panel = lab::panel(canvas, area, self.id());
        sliders::draw_on_border(canvas, panel.top.take_right(42), &workspace.sliders(), Slider::Noise);
        text::draw(canvas, panel.inside, &workspace.running_text(), &|_| None);
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let spelling = workspace.spelling_next();
        let contenders = workspace.tasks.finished(NOISE_TRIALS)?.contenders.iter().take(5);
        let bars = contenders.map(|contender| Bar {
            label: spelling.label(contender.id),
            value: contender.predicted,
            figure: percent(contender.predicted),
            ..Bar::default()
        });
        let here = Panel { heading: "How often each comes first".into(), body: Body::Bars(Bars::of(bars.collect())) };
        let changes = forecast::changes(workspace.tasks.finished(LAB_SCAN)?, 0, workspace.document.reply_start());
        let plot = Plot {
            series: vec![Series {
                name: String::new(),
                points: (1..).map(f64::from).zip(changes.iter().map(|chance| 100.0 * chance)).collect(),
            }],
            across: "token",
            ticks: vec![1.0, changes.len() as f64],
            top: 100.0,
            unit: "%",
            ..Plot::default()
        };
        let along = (changes.len() > 1)
            .then(|| Panel { heading: "Chance that the reply has changed".into(), body: Body::Plot(plot) });
        Some(Drawing {
            text: drawings::text::up_to_cursor(&workspace.running_text()),
            bodies: vec![Body::Panels([here].into_iter().chain(along).collect())],
            notes: vec!["the noise is simulated".into()],
        })
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let status = workspace.tasks.status(LAB_SCAN.id);
        lab::refusal(workspace)
            .unwrap_or_else(|| status::sentence(status, theme, status::running, || conclusion(workspace)))
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        lab::scan_report(workspace, request)
    }

    fn open(&mut self, workspace: &mut Workspace) {
        navigation::go_under(workspace, self.source(workspace).arithmetic);
    }

    fn main_task(&self) -> SlotId {
        LAB_SCAN.id
    }

    fn source(&self, workspace: &Workspace) -> Source {
        let lab = workspace.controls.lab;
        workspace.document.source().under(Arithmetic { noise: lab.noise, server_seed: lab.server_seed, ..lab.steady() })
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        if let Some(chart) = &mut workspace.chart {
            chart.select_by(by);
        }
    }

    /// This panel is about T = 0.
    fn sliders(&self, _: &Workspace) -> Vec<Slider> {
        vec![Slider::Noise]
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let scan = workspace.tasks.finished(LAB_SCAN)?;
        match figure {
            Figure::Flip => Some(percent(scan.at(0, workspace.document.position())?.flip_probability)),
            Figure::ReplyFlip => Some(percent(*forecast::changes(scan, 0, workspace.document.reply_start()).last()?)),
            _ => None,
        }
    }
}

fn winners(canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
    let theme = canvas.theme;
    let spelling = workspace.spelling_next();
    let panel = canvas.panel(area, "How often each token comes first here");
    let is_plain = canvas.is_plain();
    if !is_plain {
        canvas.label_right(panel.top, "gap  predicted  measured", theme.dim);
    }
    if let Some(Status::Running(share)) = workspace.tasks.status(NOISE_TRIALS.id)
        && *share > 0.0
    {
        canvas.put(panel.inside, format!("Running the trials: {}%", (share * 100.0).floor()), theme.accent);
    }
    let Some(Trials { contenders, .. }) = workspace.tasks.finished(NOISE_TRIALS) else { return };
    let best = spelling.mention(contenders[0].id);
    let flips = [contenders[0].predicted, contenders[0].measured].map(|stays| percent(1.0 - stays));
    if !is_plain {
        canvas.label(
            panel.bottom,
            &format!("{best} loses: {} predicted, {} in {} trials", flips[0], flips[1], count(TRIALS)),
            theme.tie,
        );
    }
    for ((mut row, contender), rank) in panel.inside.rows().zip(contenders).zip(1..) {
        let detail = |cells| if is_plain { 0 } else { cells };
        canvas.put_right(row.take_right(detail(10)), percent(contender.measured), PLAIN);
        canvas.put_right(row.take_right(11), percent(contender.predicted), BOLD);
        canvas.put_right(row.take_right(detail(8)), format::gap(Some(contender.gap)), PLAIN);
        canvas.fit(row.take_left(13), spelling.label(contender.id), BOLD);
        canvas.put(
            row,
            cells::bar((contender.predicted * row.cells() as f64 * 8.0).round() / 8.0, '█'),
            theme.rank(rank),
        );
    }
}

fn adding_up(canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Chance that the reply has changed, token by token");
    let (Some(scan), start) = (workspace.tasks.latest(LAB_SCAN), workspace.document.reply_start()) else { return };
    let changes = forecast::changes(scan, 0, start);
    let mut plot = panel.inside;
    let side = plot.take_left(5);
    canvas.put_right(side.row(side.lines().saturating_sub(1)), "0% ", theme.dim);
    canvas.put_right(side.row(0), "100% ", theme.dim);
    let columns = Columns::new(start..start + changes.len(), workspace.document.position(), plot.cells());
    for position in columns.positions.clone() {
        let is_jump = scan.at(0, position).is_some_and(|reading| reading.flip_probability >= 0.01);
        column(
            canvas,
            columns.cut(plot, position),
            changes[position - start],
            if is_jump { theme.tie } else { theme.rank(1) },
        );
    }
    let below = Rect { y: panel.bottom.y, height: panel.bottom.height, ..plot };
    canvas.put(
        columns.cut(below, workspace.document.position()).take_left(1),
        "▲",
        ratatui::style::Style::reset().patch(BOLD),
    );
}

fn conclusion(workspace: &Workspace) -> Option<String> {
    let scan = workspace.tasks.latest(LAB_SCAN)?;
    let sigma = workspace.controls.lab.noise;
    if sigma == 0.0 {
        return Some("Without noise the top token always wins. W adds simulated noise to every score.".into());
    }
    let here = percent(scan.at(0, workspace.document.position())?.flip_probability);
    let start = workspace.document.reply_start();
    let changes = forecast::changes(scan, 0, start);
    let tokens = changes.len();
    let last = percent(*changes.last()?);
    let is_cut_short = scan.is_done() && start + tokens < scan.prefixes[0].ids.len();
    Some(match tokens {
        _ if is_cut_short => format!(
            "The noise changes this token in {here} of runs. The sum ends at token {tokens}, which isn't the top one; G follows the top tokens."
        ),
        1 => format!("The noise changes this token in {here} of runs."),
        _ => format!("The noise changes this token in {here} of runs, the {tokens}-token reply in {last}."),
    })
}
