//! Marks a token's bar with how its chance was changed by a penalty, a bias, or XTC (a stage that sometimes cuts the
//! top tokens).

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::axis::Axis;
use super::canvas::{Canvas, Cut};
use super::theme::REVERSED;
use crate::sampling::Mixture;
use crate::text::cells;
use crate::text::format::percent;
use crate::view::chart::Chart;
use crate::view::chart_rows::share;

/// Paints marks over the bar of the token at `rank`, to show how its chance was changed by a penalty, a bias, or a
/// stage such as XTC that acts in only some draws. The token must be one that no stage has cut. Returns false if there
/// is nothing to mark.
pub fn draw(canvas: &mut Canvas, row: Rect, axis: Axis, chart: &Chart, rank: usize) -> bool {
    let theme = canvas.theme;
    let cells = |probability: f64| (axis.along(probability).min(1.0) * row.cells() as f64).round() as usize;
    let id = chart.token_at(rank);
    let now = chart.distribution.probability(rank);
    let adjustment = chart.distribution.adjustment(id);
    let (before, words) = match chart.distribution.mixture(rank) {
        Some(Mixture { chance, spared, acted: 0.0 }) if spared > 0.0 => {
            (spared, format!("cut {} of the time", share(chance)))
        }
        mixture => {
            if let Some(Mixture { chance, spared, .. }) = mixture {
                let from = cells((1.0 - chance) * spared);
                canvas.put(row.skip_columns(from), "▓".repeat(cells(now).saturating_sub(from)), theme.bar[0]);
            }
            if adjustment == 0.0 {
                return mixture.is_some();
            }
            let own = chart.scores().raw_probability(id);
            (own, format!("was {}", percent(own)))
        }
    };
    let end = (axis.along(now).min(1.0) * row.cells() as f64).ceil() as usize;
    canvas.put(row.skip_columns(end), "░".repeat(cells(before).saturating_sub(end)), theme.bar[0]);
    if cells(before) < cells(now) {
        canvas.put(row.skip_columns(cells(before)), "┃", theme.bar[0].patch(REVERSED));
    }
    // Put the note, such as "was 4%", after both the token's bar and the shading that shows the bar's earlier length.
    // If the note doesn't fit there, put it inside the bar or the shading, where it hides the end of neither.
    let words = format!(" {words} ");
    let width = cells::width(&words);
    let dim = Style::reset().patch(theme.dim);
    let (start, style) = match cells(before).max(end) {
        after if after + width <= row.cells() + 1 => (after, dim),
        _ if end > width + 1 => (end - width - 1, theme.bar[0].patch(REVERSED)),
        _ => (end + 1, dim),
    };
    canvas.put(row.skip_columns(start), words, style);
    true
}
