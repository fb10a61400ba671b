//! Stops a long computation early on Ctrl-C, `SIGTERM` or `SIGHUP`, so that the results so far can still be printed and
//! saved.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use signal_hook::consts;
use signal_hook::flag::{register, register_conditional_default, register_usize};

use super::progress::working;
use crate::analysis::Job;
use crate::kernels::Interrupted;
use crate::scorer::Engine;

#[cfg(unix)]
const SIGNALS: [i32; 3] = [consts::SIGINT, consts::SIGTERM, consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: [i32; 2] = [consts::SIGINT, consts::SIGTERM];

/// The error that a command returns when a signal stopped its work early. Any partial results have already been written
/// by then.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("stopped part-way")]
pub struct Stopped {
    signal: u8,
}

impl Stopped {
    /// Returns the exit code that a shell reports for this signal: 128 plus the signal's number, which is 130 for
    /// Ctrl-C.
    pub fn exit_code(self) -> u8 {
        128 + self.signal
    }
}

/// Runs the computation `job` with a progress bar. Returns `None` if it finishes, or the signal that stopped it early,
/// such as Ctrl-C. A second Ctrl-C ends the program at once.
pub fn work(job: &mut impl Job, engine: &mut Engine) -> Result<Option<Stopped>> {
    let interrupt = &engine.compute.interrupt;
    let received = Arc::new(AtomicUsize::new(0));
    let watch = || -> std::io::Result<()> {
        register_conditional_default(consts::SIGINT, interrupt.clone())?;
        for signal in SIGNALS {
            register_usize(signal, received.clone(), signal as usize)?;
            register(signal, interrupt.clone())?;
        }
        Ok(())
    };
    watch().context("can't watch for Ctrl-C")?;
    let report = working();
    while !job.is_done() {
        match job.step(engine) {
            Err(error) if error.is::<Interrupted>() => {
                return Ok(Some(Stopped { signal: received.load(Ordering::SeqCst) as u8 }));
            }
            stepped => stepped?,
        }
        report(job.progress());
    }
    Ok(None)
}
