//! The verdict: whether a reply, or its answer, stays the same from one run to the next.

// Each module uses only those listed above it.
mod token_race;
mod margin;
mod obstacles;
mod drift;
mod detours;
mod rescore;
mod repeats;
mod draw_risk;
mod check;

pub use self::check::MarginCheck;
pub use self::draw_risk::DrawRisk;
pub use self::drift::drift;
pub use self::margin::{Margin, Measure, Verdict};
pub use self::obstacles::{check_sampling, check_scorer, why_misleading, why_no_margin};
pub use self::repeats::{MOST_REPEATS, REPEATS};
pub use self::token_race::TokenRace;
