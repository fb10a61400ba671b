//! The Lab's repeat check: one request, many times.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::experiment::{self, RunList};
use super::screen::Screen;
use super::{lab, status};
use crate::analysis::repeat::{self, Output, RepeatCheck};
use crate::analysis::{Job, compare};
use crate::drawing::{Body, Drawing, Ink, Piece, PieceKind};
use crate::exploration::{ScreenId, ViewState};
use crate::kernels::Precision;
use crate::lesson::Figure;
use crate::model::Kernels;
use crate::report::repeat::{BUSY_NOTE, drift_in_words, unanswered_in_words};
use crate::report::{self, Report, Request};
use crate::scorer::{Arithmetic, Prefix, Source, TieBreak};
use crate::text::format::{count, counted};
use crate::text::one_line;
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::canvas::{Canvas, Cut, span};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::runs::{self, RunRow};
use crate::tui::widgets::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::tui::workspace::state::Workspace;

const CHECK: TaskSlot<RepeatCheck> = TaskSlot::new("repeat", Priority::Experiment).stoppable();

pub struct RepeatPanel {
    list: RunList,
}

impl RepeatPanel {
    pub fn new(saved: &ViewState) -> Self {
        Self { list: RunList::new(saved.repeat) }
    }

    fn job(&self, workspace: &Workspace) -> RepeatCheck {
        let prompt = workspace.shown_prompt().under(self.source(workspace).arithmetic);
        RepeatCheck::new(&prompt, workspace.settings(), self.list.size.runs, self.list.size.length)
    }
}

fn toggle_busy(workspace: &mut Workspace) {
    let lab = workspace.controls.lab;
    // In f32 the effect is real but far too rare to show in twenty runs.
    let precision =
        if !lab.busy && lab.precision == Precision::F32 { workspace.capabilities().served_in } else { lab.precision };
    lab::set_arithmetic(workspace, Arithmetic { busy: !lab.busy, split: 1, precision, ..lab });
}

fn toggle_coin(workspace: &mut Workspace) {
    let rule = &mut workspace.controls.lab.tie_break;
    *rule = if *rule == TieBreak::First { TieBreak::Coin } else { TieBreak::First };
}

impl Screen for RepeatPanel {
    fn id(&self) -> ScreenId {
        ScreenId::Repeat
    }

    fn bindings(&self) -> Vec<Binding> {
        let own_keys = [
            bind([(Char('b'), Action::Busy)], "busy", "busy or steady server"),
            bind([(Char('y'), Action::Coin)], "coin", "exact ties: first or coin"),
        ];
        [experiment::size_keys(), lab::keys(), lab::server_keys(), own_keys].into_iter().flatten().collect()
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        self.list.resize(action);
        match action {
            Action::Busy => toggle_busy(workspace),
            Action::Coin => toggle_coin(workspace),
            _ => lab::handle(action, workspace),
        }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Lab, Busy, Greedy, Select(1), Open, NextPrecision, NewServerSeed, Coin, Runs(true), Length(true)]
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        workspace.want_experiment(CHECK, self.job(workspace));
    }

    fn update(&mut self, workspace: &mut Workspace) {
        experiment::keep_running(workspace, CHECK.id);
        if let Some(asked) = experiment::asked(workspace, workspace.settings(), self.list.size) {
            experiment::keep_replies(workspace, CHECK, self.job(workspace), asked);
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
        let theme = canvas.theme;
        let mut panel = lab::panel(canvas, area, self.id());
        let lab = workspace.controls.lab;
        canvas.label_right(
            panel.top,
            match workspace.models.first.kernels {
                _ if !workspace.capabilities().takes_arithmetic => "real server",
                Kernels::Stock => "stock kernels",
                Kernels::Exact if lab.busy => "busy server",
                Kernels::Exact => "steady server",
            },
            if lab.busy { theme.tie } else { theme.accent },
        );
        let prompt = workspace.shown_prompt();
        let spelling = workspace.spelling().after(&prompt.ids);
        runs::prompt(canvas, panel.inside.take_top(1), &prompt, &workspace.spelling());
        let Some(RepeatCheck { runs: all, .. }) = workspace.tasks.latest(CHECK) else { return };
        let fingerprint = self.source(workspace).fingerprint(&workspace.provenance(&prompt.source.scorer).hash);
        let is_plain = canvas.is_plain();
        if is_plain || !workspace.capabilities().takes_arithmetic {
            canvas.label_right(panel.bottom, "◆ parts from an output above", theme.dim);
        } else {
            canvas.label_right(
                panel.bottom,
                &format!("{} rows computed · fingerprint {fingerprint}", count(all.rows_computed)),
                theme.dim,
            );
        }
        let started = all.runs.iter().filter(|run| run.has_reply()).count();
        let outputs = repeat::outputs(&all.runs);
        let distinct = repeat::distinct(&outputs);
        let so_far = if all.is_done() { "" } else { " so far" };
        let headline =
            format!(" {}{so_far} ", counted(distinct, if distinct == 1 { "output" } else { "different output" }));
        let detail = format!(
            " in {}; all share the first {}",
            counted(started, "run"),
            counted(repeat::shared_prefix(&outputs), "token")
        );
        let style = if outputs.len() > 1 { theme.tie } else { theme.accent };
        let row = panel.inside.take_top(if area.lines() > 16 { 2 } else { 1 });
        canvas.spans(
            row.skip_columns(10),
            [span(headline, style.patch(REVERSED)), span(detail, if outputs.len() > 1 { BOLD } else { PLAIN })],
        );
        let entry = |(row, output): (usize, &Output)| RunRow {
            row,
            name: format!("{} ×", output.count),
            aside: if is_plain { String::new() } else { repeat::hash(&output.ids)[..8].into() },
            ids: output.ids.clone(),
            shared: output.fork.as_ref().map_or(0, |fork| fork.step),
            looping: None,
            parts: output.fork.is_some(),
            detail: output.fork.as_ref().map(|fork| {
                let other = repeat::hash(&outputs[fork.from].ids);
                let cause = fork.cause(output.run.is_greedy(), &spelling);
                format!("leaves {} at token {}: {cause}", &other[..8], fork.step + 1)
            }),
            figures: String::new(),
        };
        let rows: Vec<RunRow> = outputs.iter().enumerate().map(entry).collect();
        runs::draw(canvas, panel, &rows, self.list.selected, &spelling, workspace.look.big_text);
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let runs = &workspace.tasks.finished(CHECK)?.runs.runs;
        let outputs = repeat::outputs(runs);
        let prompt = workspace.shown_prompt();
        let started = runs.iter().filter(|run| run.has_reply()).count();
        let headline =
            format!("{} in {}", counted(repeat::distinct(&outputs), "different output"), counted(started, "run"));
        let mut bodies = vec![Body::Words(vec![Piece::new(headline, PieceKind::Strong(Ink::Orange))])];
        bodies.extend(drawings::runs::outputs(&outputs, &workspace.spelling().after(&prompt.ids)));
        let is_simulated = workspace.capabilities().takes_arithmetic && workspace.controls.lab.busy;
        let notes = is_simulated
            .then(|| "the load is simulated".into())
            .into_iter()
            .chain(["◆ parts from an output above".into()]);
        Some(Drawing { text: drawings::text::prompt(&prompt, &workspace.spelling()), bodies, notes: notes.collect() })
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        status::sentence(workspace.tasks.status(CHECK.id), theme, status::running, || conclusion(workspace))
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        Some(report::repeat::report(&request, workspace.tasks.finished(CHECK)?, None))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        self.list.select(
            by,
            workspace.tasks.latest(CHECK).map_or(1, |check| repeat::outputs(&check.runs.runs).len().max(1)),
        );
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(runs) = workspace.tasks.latest(CHECK).map(|check| check.runs.runs.clone()) else { return };
        let outputs = repeat::outputs(&runs);
        let Some(output) = outputs.get(self.list.selected).or(outputs.last()) else { return };
        let other = output.fork.as_ref().map_or(output.run, |fork| outputs[fork.from].run);
        experiment::open_run(workspace, output.run, other);
    }

    fn select_run(&mut self, row: usize) {
        self.list.selected = row;
    }

    fn main_task(&self) -> SlotId {
        CHECK.id
    }

    fn shows_cursor(&self) -> bool {
        false
    }

    fn source(&self, workspace: &Workspace) -> Source {
        let source = workspace.document.source();
        if workspace.capabilities().takes_arithmetic { source.under(workspace.controls.lab) } else { source.clone() }
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        match figure {
            Figure::Runs => Some(count(self.list.size.runs)),
            Figure::Distinct => Some(count(compare::distinct(&workspace.tasks.finished(CHECK)?.runs.runs))),
            _ => None,
        }
    }

    fn store(&self, saved: &mut ViewState) {
        saved.repeat = self.list.size;
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self::new(saved);
    }
}

fn conclusion(workspace: &Workspace) -> Option<String> {
    if let Some(words) = unanswered_in_words(&workspace.tasks.finished(CHECK)?.runs) {
        return Some(words);
    }
    if !workspace.capabilities().takes_arithmetic {
        return Some(one_line(&drift_in_words(&workspace.tasks.finished(CHECK)?.runs)));
    }
    let lab = workspace.controls.lab;
    let is_greedy = workspace.settings().sampling.is_greedy();
    let logit = workspace.tasks.finished(CHECK)?.runs.runs.first()?.steps.first()?.logit?;
    let is_coarse = lab.precision.is_coarse_near(logit);
    let caveat = if is_coarse { " Most models round less." } else { "" };
    Some(if lab.busy && is_greedy {
        format!("{BUSY_NOTE} Even temperature 0 can vary.{caveat}")
    } else if lab.busy {
        format!("{BUSY_NOTE} Even the same draws can vary.{caveat}")
    } else if lab.noise > 0.0 {
        "The simulated noise differs in every run, even with the same draws.".into()
    } else if lab.has_chance() {
        "At temperature 0, the server tosses a coin at each exact tie.".into()
    } else if workspace.models.first.kernels == Kernels::Stock {
        "candle's own sums can change with other requests, but these runs have the same company.".into()
    } else {
        "This server adds its numbers in one order, so every run is the same. b makes it busy.".into()
    })
}
