//! Plots a few curves in terminal cells, each in its own colour.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::theme::BOLD;
use crate::view::curves::MOST_CURVES;

const MONO_GLYPHS: [&str; MOST_CURVES] = ["●", "○", "+", "×", "·"];

pub fn curve_count(canvas: &Canvas) -> usize {
    if canvas.is_plain() { 3 } else { MOST_CURVES }
}

pub fn key(canvas: &mut Canvas, row: Rect, names: &[String]) {
    let theme = canvas.theme;
    let entry = |(index, name)| {
        let glyph = if theme.has_colour { "■" } else { MONO_GLYPHS[index] };
        span(format!("{glyph} {name}  "), theme.rank(index + 1).patch(BOLD))
    };
    canvas.spans(row, names.iter().enumerate().map(entry));
}

/// Paints curves in the area `plot`. `columns[x][curve]` is a curve's height, from 0 to 1, in column `x`. If `marked`
/// names a column, that column gets a vertical line.
pub fn draw(canvas: &mut Canvas, plot: Rect, columns: &[Vec<f64>], marked: Option<usize>) {
    let theme = canvas.theme;
    // Each terminal cell shows two points of the plot, one above the other, by means of half-block characters.
    let dots = 2 * plot.lines();
    let dot = |share: f64| ((1.0 - share).max(0.0) * (dots - 1) as f64).round() as usize;
    let mut owners = vec![None; dots];
    for (index, strip) in plot.columns().enumerate() {
        owners.fill(None);
        for curve in (0..columns[index].len()).rev() {
            let from = dot(columns[index.saturating_sub(1)][curve]);
            let to = dot(columns[index][curve]);
            let stroke = if from < to { from + 1..=to } else { to..=from.saturating_sub(1).max(to) };
            owners[stroke].fill(Some(curve));
        }
        for (cell, pair) in strip.rows().zip(owners.chunks(2)) {
            let ink = |curve: usize| theme.rank(curve + 1);
            match (pair[0], pair[1]) {
                (None, None) if Some(index) == marked => canvas.put(cell, "│", BOLD),
                (None, None) => continue,
                (Some(curve), _) | (_, Some(curve)) if !theme.has_colour => {
                    canvas.put(cell, MONO_GLYPHS[curve], Style::new())
                }
                (Some(upper), Some(lower)) => canvas.put(cell, "▀", Style { bg: ink(lower).fg, ..ink(upper) }),
                (Some(upper), None) => canvas.put(cell, "▀", ink(upper)),
                (None, Some(lower)) => canvas.put(cell, "▄", ink(lower)),
            };
        }
    }
}
