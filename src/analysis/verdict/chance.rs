//! Turns a race's lead and wobble into a chance, and a chance into a verdict. The rule is the same for every scorer.

use serde::{Deserialize, Serialize};

use super::token_race::TokenRace;

/// An answer flips if it changes in at least one run of twenty.
pub const FLIPS: f64 = 0.05;
/// An answer is at risk if it changes in at least one run of a thousand.
pub const AT_RISK: f64 = 0.001;
/// A race is close, and so worth more work, if its chance is at least this. It lies well below `AT_RISK`, because a
/// first estimate may be too low, and because a reply has many races.
const CLOSE: f64 = 0.000_1;

/// A band of the chance that one run gives another answer. The most fragile comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Flips,
    AtRisk,
    Holds,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Flips, Self::AtRisk, Self::Holds];

    pub fn of(chance: f64) -> Self {
        match chance {
            FLIPS.. => Self::Flips,
            AT_RISK.. => Self::AtRisk,
            _ => Self::Holds,
        }
    }

    /// The name of a verdict, or the words for having none.
    pub fn name_of(verdict: Option<Self>) -> &'static str {
        verdict.map_or("unknown", Self::name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flips => "flips",
            Self::AtRisk => "at risk",
            Self::Holds => "holds",
        }
    }
}

/// How one race is expected to fare in a further run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RaceRisk {
    pub race: TokenRace,
    pub wobble: f64,
    /// The chance that the rival wins.
    pub chance: f64,
}

impl RaceRisk {
    pub fn is_close(&self) -> bool {
        self.chance >= CLOSE
    }
}

/// The chance that a lead is lost, if it varies by this wobble.
///
/// The curve is the logistic one. Its tails are heavier than the normal curve's, as a real server's are. It was chosen on
/// benches/prompts/chat.txt, where it fits llama-server without any factor, and `cargo bench --bench server` tries it on others.
pub fn of_losing(lead: f64, wobble: f64) -> f64 {
    if lead == 0.0 {
        return 0.5;
    }
    1.0 / (1.0 + (lead / logistic_scale(wobble)).exp())
}

/// The largest gap that is still close, among these races.
pub fn close_gap(risks: &[RaceRisk]) -> f64 {
    let close = risks.iter().filter(|risk| risk.is_close());
    close.map(|risk| risk.race.gap.max(-CLOSE.ln() * logistic_scale(risk.wobble))).fold(0.0, f64::max)
}

/// The scale of the logistic curve whose standard deviation is this wobble.
fn logistic_scale(wobble: f64) -> f64 {
    wobble * 3f64.sqrt() / std::f64::consts::PI
}

/// The chance that at least one of several independent things happens.
pub fn of_any(chances: impl Iterator<Item = f64>) -> f64 {
    // Logarithms keep the digits of very small chances, by which the safest answers are still sorted.
    let log_of_none: f64 = chances.map(|chance| (-chance.clamp(0.0, 1.0)).ln_1p()).sum();
    log_of_none.exp_m1().abs()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn chances_add_up_along_a_reply_and_fall_into_bands() {
        assert_close(of_any([0.5, 0.2].into_iter()), 0.6, 1e-12);
        assert_eq!([of_any([1.0, 0.3].into_iter()), of_any([].into_iter())], [1.0, 0.0]);
        assert!(of_any([1e-30].into_iter()) > 0.0);
        assert_eq!([of_losing(0.0, 0.0), of_losing(0.1, 0.0), of_losing(-0.1, 0.0)], [0.5, 0.0, 1.0]);
        assert_eq!([0.05, 0.049, 0.000_9].map(Verdict::of), Verdict::ALL);
    }
}
