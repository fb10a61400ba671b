//! Code that the Compare and Repeat screens share. Both show a list of runs, with a number of runs, a length and a
//! selected row.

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
    /// Creates the list of runs with the second run selected. Each run is compared with a run above it, so the second
    /// is the first that has a difference to show.
    pub fn new(size: Experiment) -> Self {
        Self { size, selected: 1 }
    }

    pub fn select(&mut self, by: isize, rows: usize) {
        self.selected = self.selected.min(rows - 1).saturating_add_signed(by).min(rows - 1);
    }

    /// Handles the actions that select a row, or change the number or the length of the runs. Other actions are
    /// ignored.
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

/// Keeps the background task that `slot` identifies running, and keeps its results, even while the user looks at
/// another screen.
pub fn keep_running(workspace: &mut Workspace, slot: SlotId) {
    if workspace.scorable_prefix().is_some() {
        workspace.tasks.keep(slot);
    }
}

/// Describes what the Compare or Repeat screen asks of a server (the model, the prompt, the settings, and the number
/// and length of the runs), so that stored replies can be matched to it. Returns `None` for a local model, or while
/// there is no prompt.
pub fn asked(workspace: &Workspace, settings: &Settings, size: Experiment) -> Option<Asked> {
    if !workspace.capabilities().costs_requests || !workspace.document.has_text() {
        return None;
    }
    Asked::new(workspace.model_info()?, &workspace.document.prompt(), settings, size)
}

/// Stores the replies that a server sends for the background job `job` with the user's work, as they arrive. `asked`
/// describes the job's requests. If the job hasn't started and the stored replies were made for the same `asked`, they
/// are shown as its result, even when the server isn't connected.
pub fn keep_replies<J>(workspace: &mut Workspace, slot: TaskSlot<J>, job: J, asked: Asked)
where
    J: MadeOfRuns + BackgroundJob + Clone + PartialEq + 'static,
{
    let kept = J::place(&mut workspace.replies).clone().filter(|kept| kept.asked == asked);
    if !workspace.tasks.has_started(slot, &job) {
        let Some(kept) = kept else { return };
        // Don't reuse the server's stored replies if they are incomplete and the user has just pressed Enter to make
        // the runs again.
        let is_run_again = workspace.consent.allows_task(slot.id) && kept.got.was_interrupted();
        if !is_run_again && let Some(result) = job.clone().finished_with(kept.got.after(&workspace.document.prompt())) {
            workspace.tasks.settle(slot, job, result);
        }
        return;
    }
    workspace.tasks.keep(slot.id);
    let Some(runs) = workspace.tasks.latest(slot).map(J::runs) else { return };
    let replies = runs.runs.iter().filter(|run| run.has_reply()).count();
    // Store the server's replies whenever another has arrived, so that none is lost if the remaining runs are stopped
    // or fail.
    if replies > kept.map_or(0, |kept| kept.got.replies()) {
        *J::place(&mut workspace.replies) = Some(asked.answered_by(runs));
        workspace.document.note_new_replies();
    }
}

/// Adds both `run` and `other` to the exploration's tree of paths, and puts the cursor at the fork where the two runs
/// first differ.
pub fn open_run(workspace: &mut Workspace, run: &Run, other: &Run) {
    let grafted = workspace.document.edit_tree().graft_fork(run, other);
    if let Some(fork) = workspace.attempt(grafted) {
        workspace.go(fork);
        workspace.charts.live = None;
    }
}
