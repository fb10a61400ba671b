//! Computes the curves that show how the best tokens' chances change with the temperature, before any filter is
//! applied.

use super::chart::Chart;
use crate::token::Spelling;

/// The maximum number of curves in the plot. The curves of further tokens would lie on top of each other.
pub const MOST_CURVES: usize = 5;

pub struct CurvesView {
    /// The label of each curve's token.
    pub names: Vec<String>,
    /// The plotted points. Each has a temperature, in even steps from 0 to `hottest`, and the chance of every curve's
    /// token at that temperature.
    pub points: Vec<(f64, Vec<f64>)>,
    pub hottest: f64,
    /// The current temperature setting.
    pub now: f64,
    pub note: String,
}

impl CurvesView {
    /// Computes a curve of chance against temperature for each of the chart's best tokens. `tokens` is the number of
    /// curves, and `points` is the number of points on each.
    pub fn of(chart: &Chart, spelling: &Spelling, tokens: usize, points: usize) -> Self {
        let scores = chart.distribution.ranking();
        let now = chart.settings.sampling.temperature();
        let hottest = if now > 2.0 { 10.0 } else { 2.0 };
        let ids = scores.top(tokens);
        let last = points.max(2) as f64 - 1.0;
        let temperatures: Vec<f64> =
            (0..points).map(|point| (hottest * point as f64 / last).max(f64::MIN_POSITIVE)).collect();
        let point = |(&temperature, total): (&f64, f64)| {
            (temperature, ids.iter().map(|&id| (-scores.behind(id) / temperature).exp() / total).collect())
        };
        let among = scores.unseen().map(|unseen| format!("among the top {}, ", unseen.after)).unwrap_or_default();
        Self {
            names: ids.iter().map(|&id| spelling.label(id)).collect(),
            points: temperatures.iter().zip(scores.total_weights(&temperatures)).map(point).collect(),
            hottest,
            now,
            note: format!("{among}before any filter"),
        }
    }
}
