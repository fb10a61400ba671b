//! Turns a model's logits into the choice of a token. The code here does no I/O, computes in f64, and works on the
//! whole vocabulary.

mod candidates;
mod context;
mod distribution;
mod json;
pub mod noise;
mod order;
mod outcome;
pub mod random;
pub mod schema;
mod scores;
mod settings;
pub mod stages;
mod summary;
#[cfg(test)]
mod tests;

pub use self::context::Context;
pub use self::distribution::{Distribution, Mixture, Tail};
pub use self::order::{BIAS_IS_FIRST, Order};
pub use self::schema::Schema;
pub use self::scores::{Scores, Unseen};
pub use self::settings::{Sampling, Settings, check_stop, check_tie_gap, check_window};
pub use self::stages::Stage;
pub use self::stages::bias::Bias;
pub use self::summary::{RankAndChance, Summary};
