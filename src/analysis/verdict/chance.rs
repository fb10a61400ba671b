//! Turns a race's gap and wobble into the chance of a flip, and that chance into a verdict. The same rule is used for
//! local models and for servers.

use serde::{Deserialize, Serialize};

use super::token_race::TokenRace;

/// An answer gets the verdict "flips" if its chance of changing in another run is at least this, which is one run in
/// twenty.
pub const FLIPS: f64 = 0.05;
/// An answer gets the verdict "at risk" if its chance of changing in another run is at least this, which is one run in
/// a thousand, but is below `FLIPS`.
pub const AT_RISK: f64 = 0.001;
/// A race counts as close, and so is examined further, if its rival's chance of winning is at least this. The value is
/// well below `AT_RISK`, the chance from which an answer is at risk, because a first estimate may be too low, and
/// because the chances of a reply's many races add up.
const CLOSE: f64 = 0.000_1;

/// How safe an answer is, by the chance that another run gives a different answer. The variants are ordered from the
/// most fragile to the safest.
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

    /// Returns the verdict's name for display, or "unknown" if there is no verdict.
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

/// A race, with its wobble and the chance that it flips in another run.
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

/// Returns the chance that the leading token loses a race, if the race's gap has the mean `lead` and the standard
/// deviation `wobble`. The gap is modelled with a logistic distribution, because a real server's gaps have heavier
/// tails than a normal distribution. That distribution was chosen on the prompts in benches/prompts/chat.txt, where it
/// fits llama.cpp's `llama-server` without any correction factor. `cargo bench --bench server` tests it on other
/// prompts.
pub fn of_losing(lead: f64, wobble: f64) -> f64 {
    if lead == 0.0 {
        return 0.5;
    }
    1.0 / (1.0 + (lead / logistic_scale(wobble)).exp())
}

/// Returns the largest gap at which a race should still count as close (likely enough to flip to be worth examining),
/// judging by the gaps and wobbles of the close races in `risks`. Returns 0 if none of them is close.
pub fn close_gap(risks: &[RaceRisk]) -> f64 {
    let close = risks.iter().filter(|risk| risk.is_close());
    close.map(|risk| risk.race.gap.max(-CLOSE.ln() * logistic_scale(risk.wobble))).fold(0.0, f64::max)
}

/// Returns the scale parameter of the logistic distribution whose standard deviation is `wobble`.
fn logistic_scale(wobble: f64) -> f64 {
    wobble * 3f64.sqrt() / std::f64::consts::PI
}

/// The chance that at least one of several independent things happens.
pub fn of_any(chances: impl Iterator<Item = f64>) -> f64 {
    // Working in logarithms keeps very small chances from rounding to 0. They matter because even the safest answers
    // are sorted by their chance of changing.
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
