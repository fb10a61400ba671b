//! Shows where rounding makes a mixture-of-experts model choose different experts, and how close the choice of experts
//! was in each layer.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::theme::{BOLD, PLAIN};
use super::timeline::column;
use crate::text::format::{self, percent};
use crate::view::experts::{ExpertsView, RouterGap};

/// The number of rows that the table of changed experts needs: a heading, a row for each precision that is compared
/// with f32, and two borders.
pub const HEIGHT: usize = 6;

/// Paints a table of the experts that each precision chooses differently from f32. If there is space, bars above the
/// table show how close each layer's choice of experts was.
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

/// Paints a vertical bar for each layer of a mixture-of-experts model, on a log scale. The nearer the layer came to
/// choosing a different expert, the taller its bar.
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
