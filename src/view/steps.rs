//! The steps from a token's score to its chance, in small numbers. They show why the temperature works.

use super::chart::Chart;
use crate::text::format::{count, percent};
use crate::token::TokenId;

/// The names of the steps. The chance follows them.
pub const HEADINGS: [&str; 3] = ["score", "÷ T", "weight"];

#[derive(Clone, Copy)]
pub struct Steps {
    /// The score, counted from the best one, which so has 0.
    pub score: f64,
    pub divided: f64,
    /// e to the power of the divided score.
    pub weight: f64,
}

/// Writes a number with a real minus sign, and with fewer decimals as it grows.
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
    /// Works out a token's steps. At T = 0, every token but the best is infinitely far behind.
    pub fn of(chart: &Chart, id: TokenId) -> Self {
        let score = -chart.distribution.ranking().behind(id);
        let divided = if score == 0.0 { 0.0 } else { score / chart.settings.sampling.temperature() };
        Self { score, divided, weight: divided.exp() }
    }

    pub fn in_words(self) -> [String; 3] {
        [self.score, self.divided, self.weight].map(number)
    }
}

/// Gives the weight of all the tokens that can be drawn, or `None` if the chances aren't plain shares of it.
pub fn total_weight(chart: &Chart) -> Option<f64> {
    let distribution = &chart.distribution;
    let best = distribution.probability(1);
    (best > 0.0 && distribution.mixture(1).is_none()).then(|| 1.0 / best)
}

/// Explains the columns by the leader's own figures.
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
