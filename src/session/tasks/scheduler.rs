//! Runs background tasks one short step at a time, always choosing the most urgent task.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

use crate::kernels::Interrupted;
use crate::scorer::Engine;
use crate::session::tasks::protocol::{BackgroundJob, Priority, SlotId, TaskRequest, TaskUpdate};

struct Scheduled {
    slot: SlotId,
    ticket: u64,
    job: Box<dyn BackgroundJob>,
}

#[derive(Default)]
pub struct Scheduler {
    /// The tasks that are waiting, with the most urgent first.
    queue: Vec<Scheduled>,
}

impl Scheduler {
    pub fn abandon_all(&mut self, engine: &mut Engine) {
        self.queue.drain(..).for_each(|mut scheduled| scheduled.job.abandon(engine));
    }

    pub fn take(&mut self, TaskRequest { slot, ticket, job }: TaskRequest, engine: &mut Engine) {
        for mut replaced in self.queue.extract_if(.., |scheduled| scheduled.slot == slot) {
            replaced.job.abandon(engine);
        }
        self.queue.extend(job.map(|job| Scheduled { slot, ticket, job }));
        self.queue.sort_by_key(|scheduled| (scheduled.slot.priority, scheduled.ticket));
    }

    /// Gives the priority of the task that `step` would run.
    pub fn next_priority(&self) -> Option<Priority> {
        self.queue.first().map(|scheduled| scheduled.slot.priority)
    }

    /// Runs one step of the most urgent task. Gives `None` if there is nothing to do, or the step was interrupted.
    pub fn step(&mut self, engine: &mut Engine) -> Option<TaskUpdate> {
        let Scheduled { ticket, job, .. } = self.queue.first_mut()?;
        let ticket = *ticket;
        let result = match surviving_panics(|| if job.is_done() { Ok(()) } else { job.step(engine) }) {
            Ok(()) => Ok((job.snapshot(), job.progress())),
            Err(error) if error.is::<Interrupted>() => return None,
            Err(error) => {
                job.abandon(engine);
                Err(format!("{error:#}"))
            }
        };
        if result.is_err() || job.is_done() {
            self.queue.remove(0);
        }
        Some(TaskUpdate { ticket, result })
    }
}

/// Runs `work`, and turns a panic into an error, so that a bug in a background task doesn't crash the program, for
/// example in the middle of a lecture.
pub fn surviving_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("a bug in neartie stopped this work: {}", message.unwrap_or("no details")))
    })
}
