//! What Compare and Repeat share: a list of runs, its size, and the selected row.

use crossterm::event::KeyCode::Char;

use crate::analysis::runs::Run;
use crate::exploration::Experiment;
use crate::tui::input::action::Action;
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

    /// Any other action leaves it as it is.
    pub fn resize(&mut self, action: Action) {
        let Experiment { runs, length } = self.size;
        self.size = match action {
            Action::Runs(more) => Experiment::new(if more { runs + 1 } else { runs - 1 }, length),
            Action::Length(longer) => Experiment::new(runs, if longer { length * 2 } else { length / 2 }),
            _ => self.size,
        };
    }
}

pub fn size_keys() -> [Binding; 2] {
    let runs = [(Char('-'), Action::Runs(false)), (Char('+'), Action::Runs(true))];
    let length = [(Char('<'), Action::Length(false)), (Char('>'), Action::Length(true))];
    [
        bind(runs, "runs", "fewer, more runs").named(["fewer runs", "more runs"]),
        bind(length, "length", "shorter, longer runs").named(["shorter runs", "longer runs"]),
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
    let grafted = workspace.document.edit_tree().graft_fork(run, other);
    if let Some(fork) = workspace.attempt(grafted) {
        workspace.go(fork);
        workspace.chart = None;
    }
}
