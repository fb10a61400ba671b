//! Questions that take many predictions. Each is computed here once, for the screen and the command
//! line, in short steps that can be interrupted and resumed.

pub mod compare;
pub mod flips;
pub mod grow;
pub mod repeat;
pub mod runs;
pub mod scan;
#[cfg(test)]
mod tests;
pub mod ties;

use anyhow::Result;

use crate::scorer::Engine;

pub trait Job {
    /// Does about one forward pass of work. After an error the job is as it was before.
    fn step(&mut self, engine: &mut Engine) -> Result<()>;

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
