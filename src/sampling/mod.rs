//! From logits to a token. Everything here is pure, in f64, over the whole vocabulary.

mod candidates;
mod distribution;
pub mod noise;
mod order;
pub mod random;
mod scores;
mod settings;
mod stages;
#[cfg(test)]
mod tests;

pub use self::distribution::{Distribution, Tail};
pub use self::order::Order;
pub use self::scores::{Scores, Standing, Summary};
pub use self::settings::{Sampling, Settings, check_tie_gap};
pub use self::stages::Stage;
