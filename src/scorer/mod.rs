//! Provides the scores for the next token. This module has the traits `Scorer` and `ReplyWriter`, their implementations
//! for local models, typed-in scores, logs and servers, and the `Engine` that holds them.

// Each module uses only those listed above it.
mod arithmetic;
mod capabilities;
mod typed_list;
mod source;
mod provenance;
mod input;
mod interface;
mod typed;
mod local;
mod served;
mod logged;
mod engine;
#[cfg(test)]
mod tests;

pub use self::arithmetic::{Arithmetic, TieBreak, check_noise};
pub use self::capabilities::Capabilities;
pub use self::engine::{Engine, Resources};
pub use self::input::DEFAULT_PROMPT;
pub use self::input::{DEFAULT_MESSAGE, Input};
pub use self::interface::{Compute, Layer, Owner, Query, ReplyWriter, ScorerInfo};
pub use self::local::OUTPUTS_A_PASS;
pub use self::provenance::Provenance;
pub use self::served::{ReplyEnded, request_after, wait_a_moment, wait_until};
pub use self::source::{Prefix, ScorerId, Source};
pub use self::typed_list::{List, Typed};
