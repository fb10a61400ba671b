//! The experts that rounding swaps, and the routers' gaps that explain them.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::theme::{BOLD, PLAIN};
use super::timeline::column;
use crate::text::format::{self, percent};
use crate::view::experts::{ExpertsView, RouterGap};

/// The rows that the table needs for its heading, each precision, and the borders.
pub const HEIGHT: usize = 6;

/// Draws the table of swaps, and the routers' gaps above it if there is room.
pub fn draw(canvas: &mut Canvas, mut area: Rect, view: &ExpertsView) {
    let theme = canvas.theme;
    let mut table = area.take_bottom(view.rows.len().max(3) + 1);
    if area.lines() >= 4 {
        gaps(canvas, area.take_top(area.lines() - 1), view);
    }
    let columns = |mut row: Rect| {
        let alone = row.take_right(if row.cells() >= 70 { 17 } else { 0 });
        [row.take_left(6), row.take_right(19), row, alone]
    };
    let [_, chance, swaps, alone] = columns(table.take_top(1));
    canvas.put(swaps, "swapped, against f32", theme.dim);
    canvas.put_right(chance, format!("{}, from {}", view.label, percent(view.chance)), theme.dim);
    canvas.put_right(alone, "│ by swaps alone", theme.dim);
    for (row, trial) in table.rows().zip(&view.rows) {
        let [name, chance, swaps, alone] = columns(row);
        canvas.put(name, trial.precision, BOLD);
        canvas.fit(swaps, &trial.swaps, if trial.count == 0 { PLAIN } else { theme.error });
        canvas.put_right(chance, percent(trial.chance), BOLD);
        if trial.count > 0 {
            canvas.put_right(alone, percent(trial.by_swaps_alone), PLAIN);
        }
    }
}

/// Draws one column for each layer, on a log scale. The closer the router's choice, the taller the column.
fn gaps(canvas: &mut Canvas, mut area: Rect, view: &ExpertsView) {
    let theme = canvas.theme;

    let words = format!("Each layer's choice: the closer, the taller. Closest: {}", format::gap(view.closest_gap));
    canvas.fit(area.take_top(1), words, theme.dim);
    let mut numbers = area.take_bottom(1);
    let width = (area.cells() / view.gaps.len().max(1)).clamp(1, 5);
    for (&RouterGap { closeness, is_swapped }, layer) in view.gaps.iter().zip(1..) {
        let style = if is_swapped { theme.error } else { theme.rank(1) };
        column(canvas, area.take_left(width).take_left(width.max(2) - 1), closeness, style);
        let place = numbers.take_left(width);
        if width >= 3 {
            canvas.put(place, format!("{layer:>2}"), if is_swapped { theme.error } else { theme.dim });
        }
    }
}
