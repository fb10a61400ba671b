//! From logits to a token. Everything here is pure, in f64, over the whole vocabulary.

mod distribution;
pub mod noise;
pub mod random;
mod scores;
mod settings;
mod stages;
#[cfg(test)]
mod tests;

pub use self::distribution::{Distribution, Tail};
pub use self::scores::{Scores, Standing, Summary};
pub use self::settings::Settings;
pub use self::stages::{Order, Sampling, Stage, check_tie_gap};
