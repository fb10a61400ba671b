//! Runs the most urgent task, one short step at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};

use super::lanes::{Lane, Order, Outcome, Reply, Task};
use crate::analysis::grow::Grow;
use crate::analysis::runs::Runs;
use crate::analysis::scan::Scan;
use crate::analysis::{Job, flips};
use crate::kernels::Interrupted;
use crate::scorer::{Engine, Query};

type Stepper = Box<dyn FnMut(&mut Engine) -> Result<(Outcome, f64)> + Send>;

fn stepping<J: Job + Send + 'static>(mut job: J, outcome: fn(&mut J) -> Outcome) -> Stepper {
    Box::new(move |engine| {
        if !job.is_done() {
            job.step(engine)?;
        }
        Ok((outcome(&mut job), job.progress()))
    })
}

fn start(task: Task) -> Stepper {
    match task {
        Task::Runs(runs) => stepping(Runs::new(runs), |runs| Outcome::Runs(runs.clone())),
        Task::Scan(scan) => stepping(scan, |scan: &mut Scan| Outcome::Scan(scan.clone())),
        Task::Grow { start, tie_gap } => {
            stepping(Grow::new(start, tie_gap), |grow| Outcome::Branches(std::mem::take(&mut grow.branches)))
        }
        Task::Scores(prefixes) => Box::new(move |engine| {
            let scores = engine.predict(&prefixes.iter().cloned().map(Query::next).collect::<Vec<_>>())?.concat();
            Ok((Outcome::Scores(prefixes.iter().cloned().zip(scores).collect()), 1.0))
        }),
        Task::Rank(prefix) => Box::new(move |engine| {
            engine.next(&prefix)?.top(usize::MAX);
            Ok((Outcome::Nothing, 1.0))
        }),
        Task::Trial { prefix, sigma, server_seed } => Box::new(move |engine| {
            Ok((Outcome::Trial(flips::contenders(&*engine.next(&prefix)?, sigma, server_seed, prefix.ids.len())), 1.0))
        }),
    }
}

pub struct Scheduler {
    pub engine: Engine,
    jobs: [Option<(u64, Stepper)>; Lane::ALL.len()],
}

impl Scheduler {
    pub fn new(engine: Engine) -> Self {
        Self { engine, jobs: Default::default() }
    }

    pub fn take(&mut self, order: Order) {
        self.jobs[order.lane as usize] = order.task.map(|task| (order.ticket, start(task)));
    }

    /// The lane that `step` would serve.
    pub fn next_lane(&self) -> Option<Lane> {
        Lane::ALL.into_iter().find(|&lane| self.jobs[lane as usize].is_some())
    }

    /// `None` when there is nothing to do, or the step was interrupted.
    pub fn step(&mut self) -> Option<Reply> {
        let lane = self.next_lane()?;
        let (ticket, stepper) = self.jobs[lane as usize].as_mut()?;
        let result = surviving_panics(|| stepper(&mut self.engine));
        if result.as_ref().is_err_and(|error| error.is::<Interrupted>()) {
            return None;
        }
        let reply = Reply { lane, ticket: *ticket, result: result.map_err(|error| format!("{error:#}")) };
        if !reply.result.as_ref().is_ok_and(|&(_, progress)| progress < 1.0) {
            self.jobs[lane as usize] = None;
        }
        Some(reply)
    }
}

/// A bug in background work shouldn't end a lecture.
pub fn surviving_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!("a bug in neartie stopped this work: {}", message.unwrap_or("no details")))
    })
}
