//! The best tokens' probabilities against temperature, before any filter.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::plot;
use super::theme::BOLD;
use crate::text::format;
use crate::token::Spelling;
use crate::view::chart::Chart;

/// From this width on, the curves stand beside the bars.
pub const BESIDE: usize = 130;

pub fn draw(canvas: &mut Canvas, area: Rect, chart: Option<&Chart>, spelling: &Spelling) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Probability against temperature");
    let Some(chart) = chart else { return };
    let scores = chart.distribution.ranking();
    let among = scores.unseen().map(|unseen| format!("among the top {}, ", unseen.after)).unwrap_or_default();
    canvas.label_right(panel.bottom, &format!("{among}before any filter · v hides"), theme.dim);
    let now = chart.settings.sampling.temperature();
    // Further curves lie on top of each other.
    let ids = scores.top(if canvas.is_plain() { 3 } else { plot::MOST_CURVES });
    let hottest: f64 = if now > 2.0 { 10.0 } else { 2.0 };
    let mut plot = panel.inside;
    plot::key(canvas, plot.take_top(1), ids, spelling);
    let mut below = plot.take_bottom(1);
    let side = plot.take_left(5);
    below.take_left(5);
    if plot.lines() < 2 || plot.cells() < 2 {
        return;
    }

    let last = (plot.cells() - 1) as f64;
    let temperatures: Vec<f64> =
        (0..plot.cells()).map(|column| (hottest * column as f64 / last).max(f64::MIN_POSITIVE)).collect();
    let shares = |(temperature, total): (&f64, f64)| {
        ids.iter().map(|&id| (-scores.behind(id) / temperature).exp() / total).collect()
    };
    let columns: Vec<Vec<f64>> = temperatures.iter().zip(scores.total_weights(&temperatures)).map(shares).collect();
    let marked = (now / hottest * last).round().min(last) as usize;
    plot::draw(canvas, plot, &columns, Some(marked));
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
