//! What Compare and Repeat share: a list of runs, its size, and the selected row.

use crate::analysis::runs::Run;
use crate::exploration::Experiment;
use crate::exploration::replies::{Asked, MadeOfRuns};
use crate::sampling::Settings;
use crate::session::action::Action;
use crate::session::tasks::protocol::{BackgroundJob, SlotId};
use crate::session::tasks::slots::TaskSlot;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;

pub struct RunList {
    pub size: Experiment,
    pub selected: usize,
}

impl RunList {
    /// Starts with the second row selected, as that is the first with a fork to explain.
    pub fn new(size: Experiment) -> Self {
        Self { size, selected: 1 }
    }

    pub fn select(&mut self, by: isize, rows: usize) {
        self.selected = self.selected.min(rows - 1).saturating_add_signed(by).min(rows - 1);
    }

    /// Selects a row or changes the size. Any other action leaves the list as it is.
    pub fn act(&mut self, action: Action) {
        let Experiment { runs, length } = self.size;
        match action {
            Action::Runs(way) => self.size = Experiment::new(runs.saturating_add_signed(way.step()), length),
            Action::Length(Way::Forward) => self.size = Experiment::new(runs, length * 2),
            Action::Length(Way::Back) => self.size = Experiment::new(runs, length / 2),
            Action::SelectRow(row) => self.selected = row,
            _ => {}
        }
    }
}

/// Keeps an experiment running, and its results at hand, while the user looks at another screen.
pub fn keep_running(workspace: &mut Workspace, slot: SlotId) {
    if workspace.scorable_prefix().is_some() {
        workspace.tasks.keep(slot);
    }
}

/// Gives the question that an experiment of this size puts to a server. Gives `None` for a local model, or before there
/// is a prompt.
pub fn asked(workspace: &Workspace, settings: &Settings, size: Experiment) -> Option<Asked> {
    if !workspace.capabilities().costs_requests || !workspace.document.has_text() {
        return None;
    }
    Asked::new(workspace.model_info()?, &workspace.document.prompt(), settings, size)
}

/// Keeps a server's replies to the job once they are in, and shows the kept ones whenever the same is asked again,
/// also when the server isn't connected.
pub fn keep_replies<J>(workspace: &mut Workspace, slot: TaskSlot<J>, job: J, asked: Asked)
where
    J: MadeOfRuns + BackgroundJob + Clone + PartialEq + 'static,
{
    let kept = J::place(&mut workspace.replies).clone().filter(|kept| kept.asked == asked);
    if !workspace.tasks.has_started(slot, &job) {
        let Some(kept) = kept else { return };
        // Enter runs an experiment again that was stopped part-way.
        let is_run_again = workspace.consent.allows_task(slot.id) && kept.got.was_interrupted();
        if !is_run_again && let Some(result) = job.clone().finished_with(kept.got.after(&workspace.document.prompt())) {
            workspace.tasks.settle(slot, job, result);
        }
        return;
    }
    workspace.tasks.keep(slot.id);
    let Some(runs) = workspace.tasks.latest(slot).map(J::runs) else { return };
    let replies = runs.runs.iter().filter(|run| run.has_reply()).count();
    // Replies are kept as they come, so that a stop or a failure loses none.
    if replies > kept.map_or(0, |kept| kept.got.replies()) {
        *J::place(&mut workspace.replies) = Some(asked.answered_by(runs));
        workspace.document.note_new_replies();
    }
}

/// Adds a run to the tree, beside the one that it parts from, and puts the cursor at the fork.
pub fn open_run(workspace: &mut Workspace, run: &Run, other: &Run) {
    let grafted = workspace.document.edit_tree().graft_fork(run, other);
    if let Some(fork) = workspace.attempt(grafted) {
        workspace.go(fork);
        workspace.charts.live = None;
    }
}
