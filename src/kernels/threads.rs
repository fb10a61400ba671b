//! The threads that the kernels run on.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::prelude::*;

/// Longer than the pauses between the jobs of one pass.
const PATIENCE: Duration = Duration::from_millis(2);

/// A buffer for a result. The threads share the clearing of a large one.
pub fn zeros(count: usize) -> Vec<f32> {
    rayon::iter::repeat_n(0.0, count).with_min_len(1 << 15).collect()
}

pub struct Threads(rayon::ThreadPool);

impl Threads {
    /// More than eight rarely help a model this small, which waits for memory.
    pub fn default_count() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from).min(8)
    }

    pub fn new(count: usize) -> Result<Self> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|index| format!("kernel-{index}"));
        Ok(Self(builder.build().context("can't start the threads; try fewer with --threads")?))
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.install(work)
    }

    /// Like `run`, but the other threads stay awake: a forward pass is a hundred short parallel
    /// jobs, and waking a thread for each would cost more than some of them take.
    pub fn run_awake<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.install(|| {
            let leader = rayon::current_thread_index();
            let running = Arc::new(());
            let watched = Arc::downgrade(&running);
            rayon::spawn_broadcast(move |thread| {
                if Some(thread.index()) != leader {
                    stay_awake(&watched);
                }
            });
            work()
        })
    }
}

/// Takes jobs for as long as `running` lives and jobs keep coming.
///
/// rayon may start this in the middle of another job on the same thread, which then can't finish
/// until this returns. So it waits for nothing: it returns after `PATIENCE` without a job, whatever
/// the other threads do, and that rules out a deadlock.
fn stay_awake(running: &Weak<()>) {
    let mut last_job = Instant::now();
    while running.strong_count() > 0 && last_job.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => last_job = Instant::now(),
            _ => std::thread::yield_now(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(depth: u32) -> u32 {
        if depth == 0 {
            return 1;
        }
        let (left, right) = rayon::join(|| count(depth - 1), || count(depth - 1));
        left + right
    }

    #[test]
    fn a_thread_that_stays_awake_above_a_job_lets_that_job_finish() -> Result<()> {
        let running = Arc::new(());
        Threads::new(2)?.run(|| rayon::join(|| stay_awake(&Arc::downgrade(&running)), || count(4)));
        assert_eq!(Arc::strong_count(&running), 1);
        Ok(())
    }

    #[test]
    fn passes_and_other_work_share_many_threads() -> Result<()> {
        let threads = Threads::new(64)?;
        std::thread::scope(|scope| {
            scope.spawn(|| (0..100).for_each(|_| assert_eq!(threads.run(|| count(8)), 256)));
            for _ in 0..2 {
                scope.spawn(|| (0..100).for_each(|_| assert_eq!(threads.run_awake(|| count(6) + count(6)), 128)));
            }
        });
        Ok(())
    }
}
