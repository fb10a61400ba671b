//! Paints a table with a row for each value of the prompt's blank, and a column for each watched word. Each entry shows
//! that word's chance as a number and a bar.

use ratatui::layout::Rect;

use super::axis::Axis;
use super::canvas::{Canvas, Cut};
use super::plain_bars::{self, MARGIN};
use super::theme::{BOLD, PLAIN};
use crate::text::cells;
use crate::view::watched::{WordTable, figure};

/// Paints the table of each watched word's chance for each value of the prompt's blank. `first` is the index of the
/// first row to show, if not all the rows fit.
pub fn draw(canvas: &mut Canvas, area: Rect, table: &WordTable, first: usize) {
    let theme = canvas.theme;
    let mut area = area.skip_columns(MARGIN);
    let widest = table.rows.iter().map(|(value, _)| value).chain([&table.corner]).map(|name| cells::width(name)).max();
    let name_width = widest.unwrap_or(0).min(area.cells() / 4) + 2;
    let cell_width = area.cells().saturating_sub(name_width) / table.words.len().max(1);
    let figures = table.rows.iter().flat_map(|(_, chances)| chances).map(|&chance| cells::width(&figure(chance)));
    let figure_width = figures.max().unwrap_or(0);

    let mut headings = area.take_top(1);
    canvas.fit(headings.take_left(name_width), &table.corner, theme.dim);
    for (index, word) in table.words.iter().enumerate() {
        canvas.fit(headings.take_left(cell_width), word, theme.rank(index + 1).patch(BOLD));
    }
    let pitch = plain_bars::pitch(area, table.rows.len());
    let room = if table.rows.len() > area.lines() { area.lines().saturating_sub(1) } else { table.rows.len() };
    for (value, chances) in table.rows.iter().skip(first.min(table.rows.len() - room)).take(room) {
        let mut line = area.take_top(pitch).row(0);
        canvas.fit(line.take_left(name_width).take_left(name_width - 1), value, BOLD);
        for (index, &chance) in chances.iter().enumerate() {
            let mut cell = line.take_left(cell_width).take_left(cell_width.saturating_sub(1));
            canvas.put_right(cell.take_left(figure_width), figure(chance), PLAIN);
            Axis { end: table.axis, is_log: false }.bar(canvas, cell.skip_columns(1), chance, theme.rank(index + 1));
        }
    }
    if room < table.rows.len() {
        canvas.put(area, format!("↑ ↓ {} more", table.rows.len() - room), theme.accent);
    }
}
