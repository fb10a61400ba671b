//! The messages about background tasks that pass between the user interface and the worker thread, which runs the
//! model.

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
    /// Whether pressing Esc stops the background task that runs under this id.
    pub is_stoppable: bool,
    /// Whether an error in the background task that runs under this id is kept from the user. That suits work that the
    /// user didn't ask for, such as prefetching. The error appears only if the user later needs that result.
    pub is_quiet: bool,
}

/// A type-erased copy of a background job, such as an audit, with the results that the job had computed when it was
/// copied.
pub type Snapshot = Arc<dyn Any + Send + Sync>;

/// A job, which is a computation that is done in short steps, that can run on the worker thread. It reports its results
/// by sending back copies of itself. Every job that can be cloned and shared between threads implements this trait.
pub trait BackgroundJob: Job + Send {
    fn snapshot(&self) -> Snapshot;
}

impl<J: Job + Clone + Send + Sync + 'static> BackgroundJob for J {
    fn snapshot(&self) -> Snapshot {
        Arc::new(self.clone())
    }
}

/// A request to the worker thread to replace or cancel the background task that runs under the id `slot`. Only one task
/// at a time runs under each id.
pub struct TaskRequest {
    pub slot: SlotId,
    /// A number that identifies this background task. Each progress update from the task carries the same number, so
    /// that updates from a task that has since been replaced can be ignored.
    pub ticket: u64,
    /// The computation to run in the background. `None` cancels the task that runs under the id `slot` without starting
    /// another.
    pub job: Option<Box<dyn BackgroundJob>>,
}

#[derive(Debug)]
pub struct TaskUpdate {
    pub ticket: u64,
    /// A copy of the background job, which carries its results so far, and the job's progress from 0 to 1. If the job
    /// failed, this is the error message.
    pub result: Result<(Snapshot, f64), String>,
}
