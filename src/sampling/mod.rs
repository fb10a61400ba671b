//! From logits to a token. Everything here is pure, in f64, over the whole vocabulary.

pub mod chance;
mod distribution;
pub mod noise;
mod scores;
pub mod settings;
#[cfg(test)]
mod tests;

pub use distribution::{Distribution, Tail};
pub use scores::{Scores, Standing, Summary};
pub use settings::{Order, Sampling, Stage};
