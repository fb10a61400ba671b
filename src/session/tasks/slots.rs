//! Tracks the explorer's background tasks, each in a slot, which is a named place for one task. After every change, the
//! screens declare again which work they want in each slot, and only new and cancelled tasks are sent to the worker
//! thread.

use std::marker::PhantomData;
use std::sync::Arc;

use super::protocol::{BackgroundJob, Priority, SlotId, Snapshot, TaskRequest, TaskUpdate};

/// A name under which at most one background job of type `J` runs at a time, such as the job that computes the chart.
/// Each screen declares the names that it needs as constants.
pub struct TaskSlot<J> {
    pub id: SlotId,
    job: PhantomData<J>,
}

// `Clone` and `Copy` are implemented by hand, because deriving them would require the job type `J` to implement them
// too.
impl<J> Clone for TaskSlot<J> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<J> Copy for TaskSlot<J> {}

impl<J> TaskSlot<J> {
    pub const fn new(name: &'static str, priority: Priority) -> Self {
        Self { id: SlotId { name, priority, is_stoppable: false, is_quiet: false }, job: PhantomData }
    }

    pub const fn stoppable(mut self) -> Self {
        self.id.is_stoppable = true;
        self
    }

    pub const fn quiet(mut self) -> Self {
        self.id.is_quiet = true;
        self
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// The task hasn't started, because it would send requests to a server and the user hasn't agreed to that yet.
    Held,
    Running(f64),
    Done,
    Stopped,
    Failed(String),
}

struct Task {
    slot: SlotId,
    ticket: u64,
    /// A copy of this task's background job as it was first requested. A later request under the same name is compared
    /// with this copy, so that an identical job isn't restarted.
    asked: Snapshot,
    status: Status,
    latest: Option<Snapshot>,
    is_wanted: bool,
}

impl Task {
    fn is_running(&self) -> bool {
        matches!(self.status, Status::Running(_))
    }

    fn cancellation(&self) -> TaskRequest {
        TaskRequest { slot: self.slot, ticket: self.ticket, job: None }
    }
}

#[derive(Default)]
pub struct TaskSlots {
    tasks: Vec<Task>,
    requests: Vec<TaskRequest>,
    tickets: u64,
}

/// These methods start, keep and stop background tasks, and receive their results from the worker thread.
impl TaskSlots {
    /// Starts `job` in the background under the name `slot`, replacing any other job that has this name. If that job
    /// equals `job`, it is kept instead and isn't restarted.
    pub fn want<J: BackgroundJob + PartialEq + 'static>(&mut self, slot: TaskSlot<J>, job: J) {
        if self.has(slot.id, &job) {
            return self.keep(slot.id);
        }
        self.forget(slot.id);
        self.tickets += 1;
        let ticket = self.tickets;
        let status = Status::Running(0.0);
        self.tasks.push(Task { slot: slot.id, ticket, asked: job.snapshot(), status, latest: None, is_wanted: true });
        self.requests.push(TaskRequest { slot: slot.id, ticket, job: Some(Box::new(job)) });
    }

    /// Records the background job `job` under the name `slot` without starting it, to wait for the user's permission to
    /// contact a server. If an equal job already has this name, that job is kept as it is.
    pub fn hold<J: BackgroundJob + PartialEq + 'static>(&mut self, slot: TaskSlot<J>, job: J) {
        if self.has(slot.id, &job) {
            return self.keep(slot.id);
        }
        self.requests.extend(self.task(slot.id).filter(|task| task.is_running()).map(Task::cancellation));
        self.forget(slot.id);
        let status = Status::Held;
        self.tasks.push(Task {
            slot: slot.id,
            ticket: 0,
            asked: job.snapshot(),
            status,
            latest: None,
            is_wanted: true,
        });
    }

    /// Whether the background job under the name `slot` equals `job` and has been started, and so isn't waiting for the
    /// user's permission to contact a server.
    pub fn has_started<J: PartialEq + 'static>(&self, slot: TaskSlot<J>, job: &J) -> bool {
        self.has(slot.id, job) && self.status(slot.id) != Some(&Status::Held)
    }

    /// Records the background job `job` as finished under the name `slot` without running it, and stores `result` as
    /// its outcome.
    pub fn settle<J: BackgroundJob + PartialEq + 'static>(&mut self, slot: TaskSlot<J>, job: J, result: J) {
        let id = slot.id;
        self.hold(slot, job);
        if let Some(task) = self.task_mut(id) {
            (task.status, task.latest) = (Status::Done, Some(result.snapshot()));
        }
    }

    fn has<J: PartialEq + 'static>(&self, slot: SlotId, job: &J) -> bool {
        self.task(slot).is_some_and(|task| task.asked.downcast_ref() == Some(job))
    }

    /// Marks the background task that `slot` identifies as still wanted, so that the next call of `take_requests`
    /// doesn't cancel it.
    pub fn keep(&mut self, slot: SlotId) {
        if let Some(task) = self.task_mut(slot) {
            task.is_wanted = true;
        }
    }

    /// Removes the background task that `slot` identifies, so that the same work starts from the beginning the next
    /// time that it is requested.
    pub fn forget(&mut self, slot: SlotId) {
        self.tasks.retain(|task| task.slot != slot);
    }

    /// Stops every running task that the user is allowed to stop with Esc, and keeps its results so far.
    pub fn stop(&mut self) {
        for task in self.tasks.iter_mut().filter(|task| task.slot.is_stoppable && task.is_running()) {
            task.status = Status::Stopped;
            self.requests.push(task.cancellation());
        }
    }

    /// Drops the background tasks that no screen has requested, or marked as still wanted, since the last call. Returns
    /// the requests to start and cancel tasks that must now be sent to the worker thread.
    pub fn take_requests(&mut self) -> Vec<TaskRequest> {
        let unwanted = self.tasks.extract_if(.., |task| !std::mem::take(&mut task.is_wanted));
        self.requests.extend(unwanted.filter(Task::is_running).map(|task| task.cancellation()));
        std::mem::take(&mut self.requests)
    }

    /// Stores an update from the worker thread in the task that it belongs to. Returns the task's error if it failed
    /// and the user should be told.
    pub fn receive(&mut self, reply: TaskUpdate) -> Option<String> {
        let task = self.tasks.iter_mut().find(|task| task.ticket == reply.ticket && task.is_running())?;
        match reply.result {
            Ok((job, progress)) => {
                task.status = if progress < 1.0 { Status::Running(progress) } else { Status::Done };
                task.latest = Some(job);
                None
            }
            Err(error) => {
                task.status = Status::Failed(error.clone());
                (!task.slot.is_quiet).then_some(error)
            }
        }
    }
}

/// These methods read the status and the results of background tasks.
impl TaskSlots {
    fn task(&self, slot: SlotId) -> Option<&Task> {
        self.tasks.iter().find(|task| task.slot == slot)
    }

    fn task_mut(&mut self, slot: SlotId) -> Option<&mut Task> {
        self.tasks.iter_mut().find(|task| task.slot == slot)
    }

    /// Returns the status of the background task that `slot` identifies, or `None` if there is no such task.
    pub fn status(&self, slot: SlotId) -> Option<&Status> {
        self.task(slot).map(|task| &task.status)
    }

    pub fn is_running(&self, slot: SlotId) -> bool {
        self.task(slot).is_some_and(Task::is_running)
    }

    pub fn is_busy(&self) -> bool {
        self.tasks.iter().any(Task::is_running)
    }

    pub fn any_failure(&self) -> Option<&str> {
        self.tasks
            .iter()
            .find_map(|task| if let Status::Failed(error) = &task.status { Some(&error[..]) } else { None })
    }

    /// Returns the results so far of the background job that `slot` identifies, as the latest copy of the job that the
    /// worker thread has sent. Returns `None` if there is no such copy.
    pub fn latest<J: 'static>(&self, slot: TaskSlot<J>) -> Option<&J> {
        self.task(slot.id)?.latest.as_ref()?.downcast_ref()
    }

    pub fn finished<J: 'static>(&self, slot: TaskSlot<J>) -> Option<&J> {
        let is_done = self.status(slot.id) == Some(&Status::Done);
        if is_done { self.latest(slot) } else { None }
    }

    /// Removes and returns the results so far of the background job that `slot` identifies, for a caller that stores
    /// them elsewhere. The results are a copy of the job from the worker thread. Later calls return `None` until
    /// another copy arrives.
    pub fn take_latest<J: Send + Sync + 'static>(&mut self, slot: TaskSlot<J>) -> Option<Arc<J>> {
        self.task_mut(slot.id)?.latest.take()?.downcast().ok()
    }
}
