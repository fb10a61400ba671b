//! The best tokens' probabilities against temperature, before any filter.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::chart::Chart;
use super::theme::BOLD;
use crate::text::format;
use crate::token::Spelling;

/// From this width on, the curves stand beside the bars.
pub const BESIDE: usize = 130;
const CURVES: usize = 5;
const MONO_GLYPHS: [&str; CURVES] = ["●", "○", "+", "×", "·"];

pub fn draw(canvas: &mut Canvas, area: Rect, chart: Option<&Chart>, spelling: &Spelling) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Probability against temperature");
    let Some(chart) = chart else { return };
    let scores = chart.scores();
    let among = if scores.has_unseen() { format!("among the top {}, ", scores.len()) } else { String::new() };
    canvas.label_right(panel.bottom, &format!("{among}before any filter · v hides"), theme.dim);
    let now = chart.settings.sampling.temperature();
    let ids = scores.top(CURVES);
    let hottest: f64 = if now > 2.0 { 10.0 } else { 2.0 };
    let mut plot = panel.inside;
    let key = |(index, &id)| {
        span(
            format!("{} {}  ", if theme.has_colour { "■" } else { MONO_GLYPHS[index] }, spelling.label(id)),
            theme.rank(index + 1).patch(BOLD),
        )
    };
    canvas.spans(plot.take_top(1), ids.iter().enumerate().map(key));
    let mut below = plot.take_bottom(1);
    let side = plot.take_left(5);
    below.take_left(5);
    if plot.lines() < 2 || plot.cells() < 2 {
        return;
    }

    let last = (plot.cells() - 1) as f64;
    let shares = |column: usize| -> Vec<f64> {
        let temperature = (hottest * column as f64 / last).max(f64::MIN_POSITIVE);
        let total: f64 = scores
            .bands()
            .iter()
            .filter(|band| band.gap < 40.0 * temperature)
            .map(|band| band.count * (-band.gap / temperature).exp())
            .sum();
        ids.iter().map(|&id| (-scores.behind(id) / temperature).exp() / total).collect()
    };
    let columns: Vec<Vec<f64>> = (0..plot.cells()).map(shares).collect();
    // Two dots to a cell, one above the other.
    let dots = 2 * plot.lines();
    let dot = |share: f64| ((1.0 - share).max(0.0) * (dots - 1) as f64).round() as usize;
    let marked = (now / hottest * last).round().min(last) as usize;
    for (index, strip) in plot.columns().enumerate() {
        let mut owners = vec![None; dots];
        for curve in (0..ids.len()).rev() {
            let from = dot(columns[index.saturating_sub(1)][curve]);
            let to = dot(columns[index][curve]);
            let stroke = if from < to { from + 1..=to } else { to..=from.saturating_sub(1).max(to) };
            owners[stroke].fill(Some(curve));
        }
        for (cell, pair) in strip.rows().zip(owners.chunks(2)) {
            let ink = |curve: usize| theme.rank(curve + 1);
            match (pair[0], pair[1]) {
                (None, None) => canvas.put(cell, if index == marked { "│" } else { "" }, BOLD),
                (Some(curve), _) | (_, Some(curve)) if !theme.has_colour => {
                    canvas.put(cell, MONO_GLYPHS[curve], Style::new())
                }
                (Some(upper), Some(lower)) => canvas.put(cell, "▀", Style { bg: ink(lower).fg, ..ink(upper) }),
                (Some(upper), None) => canvas.put(cell, "▀", ink(upper)),
                (None, Some(lower)) => canvas.put(cell, "▄", ink(lower)),
            };
        }
    }
    canvas.put_right(side.row(0), "100% ", theme.dim);
    canvas.put_right(side.row(side.lines() - 1), "0% ", theme.dim);
    let label = format!("T {}", format::setting(now));
    let start = marked.min(plot.cells().saturating_sub(label.len() + 1));
    for (column, tick) in
        [(0, 0.0), (plot.cells() / 2, hottest / 2.0), (plot.cells() - hottest.to_string().len(), hottest)]
    {
        if !(start.saturating_sub(2)..start + label.len() + 2).contains(&column) {
            canvas.put(below.skip_columns(column), tick.to_string(), theme.dim);
        }
    }
    canvas.put(
        below.skip_columns(start),
        if start == marked { format!("▲{label}") } else { format!("{label}▲") },
        BOLD,
    );
}
