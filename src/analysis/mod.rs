//! Questions that take many predictions. Each is computed here once, for the screen and the command
//! line, in short steps that can be interrupted and resumed.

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
    /// Does about one forward pass of work, and stops sooner on an interrupt. After an error the job is as it was before.
    fn step(&mut self, engine: &mut Engine) -> Result<()>;

    /// Gives back what it holds in the engine, if it won't be finished.
    fn abandon(&mut self, _engine: &mut Engine) {}

    /// Whether it has requests out to a server, and its next step would only wait for one of them.
    fn is_waiting(&self) -> bool {
        false
    }

    /// From 0 to 1, which means done.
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
