//! Analyses that need many predictions from a model, such as an audit or a beam search. Each is implemented once, for
//! both the terminal interface and the command line, as a `Job`: work in short steps that can be interrupted and
//! resumed.

pub mod answer;
pub mod audit;
pub mod beam;
pub mod compare;
pub mod diff;
pub mod explain;
pub mod flips;
pub mod forecast;
pub mod given;
pub mod grow;
pub mod influence;
pub mod labels;
pub mod layers;
pub mod passage;
pub mod predict;
pub mod repeat;
pub mod requests;
pub mod runs;
pub mod saved_runs;
pub mod scan;
mod schema_labels;
mod seen_labels;
pub mod swaps;
pub mod sweep;
#[cfg(test)]
mod tests;
pub mod ties;
mod walk;
pub mod verdict;
pub mod watch;
pub mod windows;

use anyhow::Result;

use crate::scorer::Engine;

pub trait Job {
    /// Advances this computation by about one forward pass of the model, or by less if it is interrupted. If this
    /// returns an error, the computation's state is unchanged.
    fn step(&mut self, engine: &mut Engine) -> Result<()>;

    /// Frees the cached keys and values that this computation has reserved in `engine`, which runs the model. Call this
    /// when the computation is dropped before it has finished.
    fn abandon(&mut self, _engine: &mut Engine) {}

    /// Whether this computation has sent requests to a server, and the next call of `step` could do nothing but wait
    /// for a response.
    fn is_waiting(&self) -> bool {
        false
    }

    /// Returns the share of this computation that is done, from 0 to 1. A value of 1 means that the computation has
    /// finished.
    fn progress(&self) -> f64;

    fn is_done(&self) -> bool {
        self.progress() >= 1.0
    }

    fn finish(mut self, engine: &mut Engine, report: &dyn Fn(f64)) -> Result<Self>
    where
        Self: Sized,
    {
        while !self.is_done() {
            self.step(engine)?;
            report(self.progress());
        }
        Ok(self)
    }
}
