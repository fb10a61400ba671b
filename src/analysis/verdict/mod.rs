//! The verdict: how likely it is that one more run gives another reply, or another answer.
//!
//! A **race** is between the reply's token and one rival at one position, and its **gap** is the distance between their
//! logits. The **wobble** is how far that gap varies from run to run. A gap and its wobble give the chance that the rival
//! wins, and the chances along the reply give the **margin**. docs/audit.md explains this to users.

// Each module below may import only from the modules that are listed before it.
mod token_race;
mod wobble;
mod chance;
mod margin;
mod obstacles;
mod drift;
mod detours;
mod trials;
mod rescore;
mod repeats;
mod draw_risk;
mod check;
mod deciders;
#[cfg(test)]
mod tests;

pub use self::chance::Verdict;
pub use self::check::MarginCheck;
pub use self::deciders::{Deciders, Rival};
pub use self::drift::drift;
pub use self::margin::{Margin, Measure, Seen};
pub use self::obstacles::{check_sampling, check_scorer, why_misleading, why_no_margin};
pub use self::repeats::MOST_REPEATS;
pub use self::token_race::TokenRace;
