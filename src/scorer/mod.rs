//! Where scores come from.

mod cache;
mod engine;
mod source;
#[cfg(test)]
mod tests;
mod typed;

pub use self::cache::Owner;
pub use self::engine::{Engine, OUTPUTS_A_PASS, Query, Resources};
pub use self::source::{Arithmetic, Prefix, Source, TieBreak, check_noise};
pub use self::typed::{List, Typed};
