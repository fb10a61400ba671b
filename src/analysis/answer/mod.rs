//! Extracts the answer from a reply, and compares it with the expected answer. docs/audit.md explains the rules to
//! users.

// Each module below may import only from the modules that are listed before it.
mod json;
mod value;
mod label;
mod rule;
mod expected;
mod reader;
mod answer_rule;
mod ending;
mod judge;
mod reading;
#[cfg(test)]
mod tests;

pub use self::answer_rule::AnswerRule;
pub use self::ending::Ending;
pub use self::expected::Expected;
pub use self::judge::{Judge, Lengths, Parts};
pub use self::label::LabelNames;
pub use self::reader::Reader;
pub use self::reading::Reading;
pub use self::rule::Rule;
