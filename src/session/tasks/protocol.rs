//! What the interface and the worker send each other.

use std::any::Any;
use std::sync::Arc;

use crate::analysis::Job;

/// Most urgent first. Of two equal tasks, the older goes first.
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
    /// Whether Esc stops it.
    pub is_stoppable: bool,
    /// Work that nobody asked for fails in silence; the error shows if the user goes there.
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

/// Replaces whatever the worker has in this slot.
pub struct TaskRequest {
    pub slot: SlotId,
    /// Replies carry it, so that late ones can be dropped.
    pub ticket: u64,
    /// `None` leaves the slot empty.
    pub job: Option<Box<dyn BackgroundJob>>,
}

#[derive(Debug)]
pub struct TaskUpdate {
    pub ticket: u64,
    /// With the progress, where 1 is done.
    pub result: Result<(Snapshot, f64), String>,
}
