//! What Compare and Repeat share: a list of runs, its size, and the selected row.

use super::screen::{Handler, own};
use crate::analysis::runs::Run;
use crate::exploration::Experiment;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::tasks::protocol::SlotId;
use crate::tui::workspace::state::Workspace;

pub struct RunList {
    pub size: Experiment,
    pub selected: usize,
}

impl RunList {
    /// The second row is the first that has a fork to explain.
    pub fn new(size: Experiment) -> Self {
        Self { size, selected: 1 }
    }

    pub fn select(&mut self, by: isize, rows: usize) {
        self.selected = self.selected.min(rows - 1).saturating_add_signed(by).min(rows - 1);
    }
}

pub fn size_keys<S: AsMut<RunList>>() -> [Binding<Handler<S>>; 2] {
    fn resize(list: &mut RunList, change: fn(usize, usize) -> (usize, usize)) {
        let (runs, length) = change(list.size.runs, list.size.length);
        list.size = Experiment::new(runs, length);
    }
    let fewer = own('-', |screen: &mut S, _| resize(screen.as_mut(), |runs, length| (runs - 1, length)));
    let more = own('+', |screen: &mut S, _| resize(screen.as_mut(), |runs, length| (runs + 1, length)));
    let shorter = own('<', |screen: &mut S, _| resize(screen.as_mut(), |runs, length| (runs, length / 2)));
    let longer = own('>', |screen: &mut S, _| resize(screen.as_mut(), |runs, length| (runs, length * 2)));
    [
        bind([fewer, more], "runs", "fewer, more runs").named(["fewer runs", "more runs"]),
        bind([shorter, longer], "length", "shorter, longer runs").named(["shorter runs", "longer runs"]),
    ]
}

/// An experiment goes on, and its results stay, while the user looks elsewhere.
pub fn keep_running(workspace: &mut Workspace, slot: SlotId) {
    if workspace.scorable_prefix().is_some() {
        workspace.tasks.keep(slot);
    }
}

/// The run joins the tree, beside the one that it parts from, and the cursor goes to the fork.
pub fn open_run(workspace: &mut Workspace, run: &Run, other: &Run) {
    let grafted = workspace.document.tree.graft_fork(run, other);
    if let Some(fork) = workspace.attempt(grafted) {
        workspace.go(fork);
        workspace.chart = None;
        workspace.document.is_changed = true;
    }
}
