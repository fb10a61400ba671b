//! Plots how the top tokens' probabilities change with the temperature, before any filter is applied.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::plot;
use super::theme::BOLD;
use crate::text::format;
use crate::view::curves::CurvesView;

/// The smallest window width, in cells, at which the detailed view shows the plot of probability against temperature
/// beside the chart by default.
pub const BESIDE: usize = 130;

/// Paints the plot of probability against temperature in a box. `view` computes the curves, given the number of tokens
/// to plot and the number of points on each curve.
pub fn draw(canvas: &mut Canvas, area: Rect, view: impl FnOnce(usize, usize) -> CurvesView) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Probability against temperature");
    let mut plot = panel.inside;
    let CurvesView { names, points, hottest, now, note } =
        view(plot::curve_count(canvas), plot.cells().saturating_sub(5));
    canvas.label_right(panel.bottom, &format!("{note} · v hides"), theme.dim);
    plot::key(canvas, plot.take_top(1), &names);
    let mut below = plot.take_bottom(1);
    let side = plot.take_left(5);
    below.take_left(5);
    if plot.lines() < 2 || plot.cells() < 2 {
        return;
    }

    let last = (plot.cells() - 1) as f64;
    let columns: Vec<Vec<f64>> = points.into_iter().map(|(_, chances)| chances).collect();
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
