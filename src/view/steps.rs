//! Computes the intermediate numbers between a token's score and its chance: the score relative to the best, that score
//! divided by T, and e raised to that quotient, which is called the token's weight. They show a learner how the
//! temperature works.

use super::chart::Chart;
use crate::text::format::{count, percent};
use crate::token::TokenId;

/// The headings of the three columns that show how a score becomes a chance. The column for the chance itself comes
/// after them.
pub const HEADINGS: [&str; 3] = ["score", "÷ T", "weight"];

#[derive(Clone, Copy)]
pub struct Steps {
    /// The token's score minus the best token's score, so the best token has 0 and the other tokens have 0 or less.
    pub score: f64,
    pub divided: f64,
    /// The token's weight, which is e to the power of `divided`. A token's chance is proportional to its weight.
    pub weight: f64,
}

/// Formats a number with a typographic minus sign. It has two decimals if its size is under 100, and none otherwise.
pub fn number(value: f64) -> String {
    let size = value.abs();
    let digits = match size {
        0.0 => return "0".into(),
        f64::INFINITY => "∞".into(),
        ..0.005 if value > 0.0 => "<0.01".into(),
        ..99.995 => format!("{size:.2}"),
        _ => count(size.round() as usize),
    };
    if value < 0.0 { format!("−{digits}") } else { digits }
}

impl Steps {
    /// Computes the numbers that lead to the chance of the token `id`: its score relative to the best, that score
    /// divided by T, and e raised to that quotient. At T = 0, the quotient of every token behind the best is minus
    /// infinity.
    pub fn of(chart: &Chart, id: TokenId) -> Self {
        let score = -chart.distribution.ranking().behind(id);
        let divided = if score == 0.0 { 0.0 } else { score / chart.settings.sampling.temperature() };
        Self { score, divided, weight: divided.exp() }
    }

    pub fn in_words(self) -> [String; 3] {
        [self.score, self.divided, self.weight].map(number)
    }
}

/// A token's weight is e raised to its score, counted from the best and divided by T, so the best token's weight is 1.
/// This returns the sum of the weights of all the tokens that can be drawn. Returns `None` if, under the current
/// stages, a token's chance isn't simply its weight divided by that sum.
pub fn total_weight(chart: &Chart) -> Option<f64> {
    let distribution = &chart.distribution;
    let best = distribution.probability(1);
    (best > 0.0 && distribution.mixture(1).is_none()).then(|| 1.0 / best)
}

/// Returns sentences that explain how a score is divided by T, exponentiated and then turned into a chance, with the
/// top token's numbers as the example.
pub fn sentence(chart: &Chart) -> String {
    let start = "Scores are counted from the best, and divided by T. A weight is e to that power.";
    match total_weight(chart) {
        _ if chart.settings.sampling.is_greedy() => {
            "Dividing by a T of 0 puts every other token endlessly far behind, so the best takes all.".into()
        }
        Some(total) => format!("{start} The best has 1 of {} in all: {}.", number(total), percent(1.0 / total)),
        None => start.into(),
    }
}
