//! Paints two bar graphs of how repetitive and how surprising the runs are at each value of a setting. If the user has
//! written a continuation to compare with the runs, its repetition and surprise are shown as a line across the bars.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::theme::{BOLD, PLAIN};
use super::timeline;
use crate::text::format::{UNKNOWN, decimal};
use crate::view::sweep::{SweepView, SweptFigure, SweptValue};

pub fn draw(canvas: &mut Canvas, mut area: Rect, view: &SweepView) {
    let mut left = area.take_left(area.cells() / 2);
    left.take_right(2);
    plot(canvas, left, view, &view.repetition, canvas.theme.tie.not_bold());
    plot(canvas, area, view, &view.surprise, canvas.theme.bar[0]);
}

fn plot(canvas: &mut Canvas, mut area: Rect, view: &SweepView, measure: &SweptFigure, ink: Style) {
    let theme = canvas.theme;
    let values = view.values;
    let yours = measure.yours;
    canvas.put(area.take_top(1), measure.title, BOLD);
    let rest = canvas.put(area.take_bottom(1), view.setting, theme.dim);
    if let Some(yours) = yours {
        canvas.spans_right(rest, vec![span(format!("╌ yours {} ", decimal(yours, measure.decimals)), theme.drawn)]);
    }
    let ticks = area.take_bottom(1);
    let pitch = (area.cells() / values.len()).clamp(1, 8);
    let cell = |area: Rect, index: usize| area.skip_columns(index * pitch).take_left((pitch - 1).max(1));
    let nearest =
        (0..values.len()).min_by(|&a, &b| (values[a] - view.now).abs().total_cmp(&(values[b] - view.now).abs()));
    let every = if pitch >= 5 { 1 } else { 4_usize.div_ceil(pitch).max(2) };
    for index in (0..values.len()).step_by(every) {
        let style = if Some(index) == nearest && values[index] == view.now { theme.accent } else { PLAIN };
        canvas.put(ticks.skip_columns(index * pitch), values[index].to_string(), style);
    }

    let top = measure.top;
    // Keep the top row free for the number that is printed above the tallest bar.
    let whole = area;
    area.take_top(1);
    let Some(last_row) = area.lines().checked_sub(1) else { return };
    let rows_up = |figure: f64| figure / top * area.lines() as f64;
    for (index, &reading) in measure.readings.iter().enumerate() {
        let SweptValue::Known(figure) = reading else {
            // Show a placeholder for a value that is pending or unknown, since an empty column would look like zero.
            canvas.put(
                cell(area, index).row(last_row),
                if matches!(reading, SweptValue::Pending) { "…" } else { UNKNOWN },
                theme.dim,
            );
            continue;
        };
        timeline::column(canvas, cell(area, index), figure / top, ink);
        let above = area.lines().saturating_sub(rows_up(figure).ceil() as usize);
        let label = [measure.decimals, 0]
            .map(|decimals| decimal(figure, decimals))
            .into_iter()
            .find(|label| label.len() < pitch);
        canvas.put(cell(whole, index).row(above), label.unwrap_or_default(), PLAIN);
    }
    if let Some(yours) = yours {
        let row = area.row(last_row.saturating_sub(rows_up(yours) as usize)).take_left(pitch * values.len());
        for gap in row.columns().filter(|gap| canvas.buffer[gap.as_position()].symbol() == " ").collect::<Vec<_>>() {
            canvas.put(gap, "╌", theme.drawn);
        }
    }
}
