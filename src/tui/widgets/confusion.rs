//! Paints an audit's confusion matrix, which counts, for each expected label, how often the model gave each label.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::theme::{BOLD, PLAIN};
use crate::text::cells;
use crate::text::format::count;
use crate::view::audit::ConfusionView;

const NARROWEST_COLUMN: usize = 8;
const WIDEST_COLUMN: usize = 16;

fn height(table: &ConfusionView) -> usize {
    table.rows.len() + 3
}

/// Counts the table's columns, including the one for the expected label.
fn columns(table: &ConfusionView) -> usize {
    table.rows[0].1.len() + 1
}

pub fn fits(table: &ConfusionView, area: Rect) -> bool {
    height(table) <= area.lines() / 2 && columns(table) * NARROWEST_COLUMN + 4 <= area.cells()
}

/// Paints the confusion matrix at the bottom of `area`, and shrinks `area` by the rows used.
pub fn draw(canvas: &mut Canvas, area: &mut Rect, table: &ConfusionView) {
    let theme = canvas.theme;

    let mut inside = canvas.panel(area.take_bottom(height(table)), &table.title).inside;
    let width = (inside.cells() / columns(table)).min(WIDEST_COLUMN);
    let name = |label: &str| cells::head(label, width - 1);
    let mut top = inside.take_top(1);
    canvas.put(top.take_left(width), if table.rows[0].0.is_some() { "expected" } else { "" }, theme.dim);
    for label in &table.given {
        canvas.put_right(top.take_left(width), name(label), theme.dim);
    }
    for (index, ((expected, counts), mut row)) in table.rows.iter().zip(inside.rows()).enumerate() {
        canvas.put(row.take_left(width), name(expected.as_deref().unwrap_or("replies")), BOLD);
        for (given, &times) in counts.iter().enumerate() {
            let style = match (times, expected) {
                (0, _) => theme.dim,
                (_, Some(_)) if given == index => BOLD,
                (_, None) if given + 1 < table.given.len() => PLAIN,
                _ => theme.error,
            };
            canvas.put_right(row.take_left(width), count(times), style);
        }
    }
}
