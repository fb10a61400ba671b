//! The messages that a session and the worker thread send each other about background tasks.

use std::any::Any;
use std::sync::Arc;

use crate::analysis::Job;

/// The priority of a background task. The variants are listed from most to least urgent. Of two tasks with the same
/// priority, the older task runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Chart,
    Growth,
    GreedyText,
    /// The priority for scoring the tokens of the text on screen that don't have their chances and gaps yet.
    Text,
    Panel,
    Experiment,
    LookAhead,
    Idle,
}

/// Identifies a slot, which is a named place for one background task. A new task in a slot replaces the slot's previous
/// task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SlotId {
    pub name: &'static str,
    pub priority: Priority,
    /// Whether Esc stops the slot's task.
    pub is_stoppable: bool,
    /// Whether an error in this slot's task is kept from the user, which suits work such as prefetching that the user
    /// didn't ask for. The error appears only if the user later needs that result.
    pub is_quiet: bool,
}

/// A type-erased copy of a job, with the results that the job had computed when it was copied.
pub type Snapshot = Arc<dyn Any + Send + Sync>;

/// A job that can run on the worker thread, and send back copies of itself to report its results. Every job that can be
/// cloned and shared between threads implements this trait.
pub trait BackgroundJob: Job + Send {
    fn snapshot(&self) -> Snapshot;
}

impl<J: Job + Clone + Send + Sync + 'static> BackgroundJob for J {
    fn snapshot(&self) -> Snapshot {
        Arc::new(self.clone())
    }
}

/// A request to the worker thread to replace or cancel the task in one slot.
pub struct TaskRequest {
    pub slot: SlotId,
    /// A number that identifies this task. Each of the task's updates carries the same number, so that the session can
    /// ignore updates from a task that it has replaced.
    pub ticket: u64,
    /// The job to run. `None` cancels the slot's task without starting another.
    pub job: Option<Box<dyn BackgroundJob>>,
}

#[derive(Debug)]
pub struct TaskUpdate {
    pub ticket: u64,
    /// A copy of the job with its results so far and its progress from 0 to 1, or the error message if the job failed.
    pub result: Result<(Snapshot, f64), String>,
}
