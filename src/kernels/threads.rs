//! The threads that the kernels run on.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::prelude::*;

/// How long an idle thread keeps polling for work before it goes to sleep. It is longer than the pauses between the
/// parallel steps of one forward pass, so the threads stay awake for the whole pass.
const PATIENCE: Duration = Duration::from_millis(2);

/// How long a waiting thread spins before it starts to yield its core to other threads.
const SPIN: Duration = Duration::from_micros(50);

/// The number of tokens that a thread is given at a time, in an operation that treats each token's row of activations
/// separately. Fewer rows than this aren't worth handing to another thread.
pub const ROWS_A_JOB: usize = 10;

/// Returns a buffer of `count` zeros. A large buffer is cleared by several threads in parallel.
pub fn zeros(count: usize) -> Vec<f32> {
    const BLOCK: usize = 256;
    const BLOCKS_A_JOB: usize = 128;
    if count < 2 * BLOCKS_A_JOB * BLOCK {
        return vec![0.0; count];
    }
    let blocks: Vec<_> =
        (0..count.div_ceil(BLOCK)).into_par_iter().with_min_len(BLOCKS_A_JOB).map(|_| [0.0; BLOCK]).collect();
    let mut zeros = blocks.into_flattened();
    zeros.truncate(count);
    zeros
}

/// The queue of jobs that is assigned to one thread. It is aligned so that no two queues share a cache line.
#[repr(align(128))]
struct Queue<'a, T>(Mutex<std::slice::IterMut<'a, T>>);

impl<'a, T> Queue<'a, T> {
    fn take(&self, is_own: bool) -> Option<&'a mut T> {
        let mut jobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if is_own { jobs.next() } else { jobs.next_back() }
    }
}

/// Calls `work` on every job, using all threads. Each thread gets a consecutive range of the jobs and does them in
/// order, so that it reads memory sequentially. A thread that has finished then steals jobs from the ends of the other
/// threads' ranges.
pub fn share<T: Send>(jobs: &mut [T], work: impl Fn(&mut T) + Sync) {
    let each = jobs.len().div_ceil(rayon::current_num_threads());
    if each == jobs.len() {
        return jobs.iter_mut().for_each(work);
    }
    let queues: Vec<Queue<T>> = jobs.chunks_mut(each).map(|run| Queue(Mutex::new(run.iter_mut()))).collect();
    let helpers = AtomicUsize::new(0);
    let drain = |own: usize| {
        for offset in 0..queues.len() {
            while let Some(job) = queues[(own + offset) % queues.len()].take(offset == 0) {
                work(job);
            }
        }
    };
    let help = &|own| {
        helpers.fetch_add(1, Ordering::Relaxed);
        drain(own);
        helpers.fetch_sub(1, Ordering::Relaxed);
    };
    rayon::in_place_scope(|scope| {
        (1..queues.len()).for_each(|own| scope.spawn(move |_| help(own)));
        drain(0);
        // Poll until the helper threads have finished. The rayon scope would wait for them too, but it would put this
        // thread to sleep, and waking up takes longer than most of the parallel jobs do.
        let start = Instant::now();
        while helpers.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
            pause(start);
        }
    });
}

fn pause(since: Instant) {
    if since.elapsed() < SPIN { std::hint::spin_loop() } else { std::thread::yield_now() }
}

pub struct Threads(rayon::ThreadPool);

impl Threads {
    /// Returns the default number of threads, which is one for each core, up to eight. More threads rarely help,
    /// because small models are limited by memory speed.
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

    /// Runs `work` on the thread pool, as `run` does, but keeps the pool's other threads from sleeping meanwhile. A
    /// forward pass is a hundred short parallel jobs, and waking a thread for each job would take longer than some of
    /// the jobs do.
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

/// Keeps this thread polling for rayon jobs and running them, until the `Arc` behind `running` is dropped or no job has
/// come within the timeout `PATIENCE`. rayon may start this function in the middle of another job on the same thread,
/// and that job then can't finish until this function returns. The timeout doesn't depend on any other thread, which
/// rules out a deadlock.
fn stay_awake(running: &Weak<()>) {
    let mut last_job = Instant::now();
    while running.strong_count() > 0 && last_job.elapsed() < PATIENCE {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => last_job = Instant::now(),
            _ => pause(last_job),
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
    fn shared_jobs_are_each_done_once_even_when_they_share_their_own() -> Result<()> {
        for threads in [1, 2, 7] {
            let mut jobs: Vec<Vec<usize>> = (0..40).map(|count| vec![0; count]).collect();
            Threads::new(threads)?.run_awake(|| share(&mut jobs, |inner| share(inner, |done| *done += 1)));
            assert_eq!(jobs.concat(), [1; 780]);
        }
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
