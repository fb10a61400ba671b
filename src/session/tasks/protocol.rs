//! What a session and the worker send each other.

use std::any::Any;
use std::sync::Arc;

use crate::analysis::Job;

/// How urgent a task is, from the most urgent down. Of two tasks with one priority, the older goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Chart,
    Growth,
    GreedyText,
    /// Figures that the text on screen still lacks.
    Text,
    Panel,
    Experiment,
    LookAhead,
    Idle,
}

/// Names a slot, which holds one task at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlotId {
    pub name: &'static str,
    pub priority: Priority,
    /// Whether Esc stops the slot's task.
    pub is_stoppable: bool,
    /// Whether the task fails in silence, as work does that nobody asked for. The error shows if the user goes there.
    pub is_quiet: bool,
}

/// A copy of a job as it stands, with its results so far.
pub type Snapshot = Arc<dyn Any + Send + Sync>;

/// Any job that can be copied can run on the worker.
pub trait BackgroundJob: Job + Send {
    fn snapshot(&self) -> Snapshot;
}

impl<J: Job + Clone + Send + Sync + 'static> BackgroundJob for J {
    fn snapshot(&self) -> Snapshot {
        Arc::new(self.clone())
    }
}

/// A request that replaces whatever the worker has in a slot.
pub struct TaskRequest {
    pub slot: SlotId,
    /// A number that each update of this task carries, so that late updates can be dropped.
    pub ticket: u64,
    /// The job to run. `None` leaves the slot empty.
    pub job: Option<Box<dyn BackgroundJob>>,
}

#[derive(Debug)]
pub struct TaskUpdate {
    pub ticket: u64,
    /// The job as it stands, with its progress from 0 to 1, or else its error.
    pub result: Result<(Snapshot, f64), String>,
}
