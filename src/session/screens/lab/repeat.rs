//! The Lab's Repeat panel, which runs the same request many times to see whether the replies differ.

use anyhow::Result;

use super::shared;
use crate::analysis::compare;
use crate::analysis::repeat::{self, RepeatCheck};
use crate::exploration::ViewState;
use crate::kernels::Precision;
use crate::lesson::Figure;
use crate::model::Kernels;
use crate::report::{self, Report, Request};
use crate::scorer::{Arithmetic, Prefix, Source, TieBreak};
use crate::session::action::Action;
use crate::session::screens::experiment::{self, RunList};
use crate::session::screens::screen::{Conditions, Screen};
use crate::session::screens::status;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::state::Workspace;
use crate::text::format::count;
use crate::text::one_line;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::outputs::{BUSY_NOTE, OutputsView, drift_in_words, unanswered_in_words};
use crate::view::remark::Remark;
use crate::view::text::Lead;

pub const CHECK: TaskSlot<RepeatCheck> = TaskSlot::new("repeat", Priority::Experiment).stoppable();

pub struct RepeatPanel {
    list: RunList,
}

impl RepeatPanel {
    pub fn new(saved: &ViewState) -> Self {
        Self { list: RunList::new(saved.repeat) }
    }

    pub fn selected(&self) -> usize {
        self.list.selected
    }

    pub fn source(workspace: &Workspace) -> Source {
        let source = workspace.document.source();
        if workspace.capabilities().takes_arithmetic { source.under(workspace.controls.lab) } else { source.clone() }
    }

    fn job(&self, workspace: &Workspace) -> RepeatCheck {
        let prompt = workspace.shown_prompt().under(Self::source(workspace).arithmetic);
        RepeatCheck::new(&prompt, workspace.settings(), self.list.size.runs, self.list.size.length)
    }
}

fn toggle_busy(workspace: &mut Workspace) {
    let lab = workspace.controls.lab;
    // When the busy server is switched on in f32, also switch to the precision that servers usually run this model in.
    // In f32, the busy server does flip races, but far too rarely to be seen in twenty runs.
    let precision =
        if !lab.busy && lab.precision == Precision::F32 { workspace.capabilities().served_in } else { lab.precision };
    shared::set_arithmetic(workspace, Arithmetic { busy: !lab.busy, split: 1, precision, ..lab });
}

fn toggle_coin(workspace: &mut Workspace) {
    let rule = &mut workspace.controls.lab.tie_break;
    *rule = if *rule == TieBreak::First { TieBreak::Coin } else { TieBreak::First };
}

impl Screen for RepeatPanel {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        self.list.act(action);
        match action {
            Action::Busy => toggle_busy(workspace),
            Action::Coin => toggle_coin(workspace),
            _ => shared::act(action, workspace),
        }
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

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        Conditions { source: Self::source(workspace), ..Conditions::of_task(workspace, CHECK.id) }
    }

    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit> {
        let prompt = workspace.shown_prompt();
        let spelling = workspace.spelling().after(&prompt.ids);
        let view = OutputsView::of(&workspace.tasks.finished(CHECK)?.runs, &spelling, extent == Extent::Whole);
        let is_simulated = workspace.capabilities().takes_arithmetic && workspace.controls.lab.busy;
        let notes = [if is_simulated { "the load is simulated" } else { "" }, "◆ parts from an output above"];
        Some(Exhibit::of(Lead::prompt(&prompt, &workspace.spelling()), View::Outputs(view), notes))
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        status::sentence(workspace.tasks.status(CHECK.id), status::running, || conclusion(workspace))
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
        "Under --kernels stock, results can change with the batch, but these runs are all batched alike.".into()
    } else {
        "This server adds its numbers in one order, so every run is the same. b makes it busy.".into()
    })
}
