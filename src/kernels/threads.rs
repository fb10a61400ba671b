//! The threads that the kernels run on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use rayon::prelude::*;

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

    /// Like `run`, but the other threads stay awake throughout: a forward pass is a hundred short
    /// parallel jobs, and waking a thread for each would cost more than some of them take.
    pub fn run_awake<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        struct Finish<'a>(&'a AtomicBool);
        impl Drop for Finish<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Release);
            }
        }
        let (work, finished) = (Mutex::new(Some(work)), AtomicBool::new(false));
        let results = self.0.broadcast(|_| {
            let work = work.lock().unwrap_or_else(PoisonError::into_inner).take();
            let result = work.map(|work| {
                let _also_on_panic = Finish(&finished);
                work()
            });
            while !finished.load(Ordering::Acquire) {
                if rayon::yield_now() == Some(rayon::Yield::Idle) {
                    std::thread::yield_now();
                }
            }
            result
        });
        results.into_iter().flatten().next().expect("one thread took the work")
    }
}
