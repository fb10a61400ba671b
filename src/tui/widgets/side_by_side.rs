//! Paints the charts that the user has pinned for comparison beside the current chart, all on the same scale. Tokens
//! with the same bytes share a row.

use ratatui::layout::Rect;

use super::axis::Axis;
use super::canvas::{Canvas, Cut, Target};
use super::flow::Flow;
use super::plain_bars::{self, MARGIN};
use super::theme::{BOLD, PLAIN};
use crate::text::format::percent;
use crate::view::chart_rows::{NEAR_TIE, Row, RowKind};
use crate::view::pins::{PinCell, PinsView};

/// Paints several charts side by side, with the current chart last. `view` builds their rows, given the number of rows
/// that fit.
pub fn draw(
    canvas: &mut Canvas,
    mut area: Rect,
    headings: &[String],
    view: impl FnOnce(usize) -> PinsView,
    is_log: bool,
) {
    let theme = canvas.theme;

    let mut left = area.take_left(MARGIN + 12);
    let width = area.cells().saturating_sub(1) / headings.len();
    let mut areas: Vec<Rect> = headings.iter().map(|_| area.take_left(width).skip_columns(1)).collect();
    let headings: Vec<Flow> = headings
        .iter()
        .enumerate()
        .map(|(index, heading)| Flow::of(heading, theme.rank(index + 1).patch(BOLD)))
        .collect();
    let heading_rows =
        headings.iter().map(|heading| heading.wrap(width.max(3) - 2, false).len()).max().unwrap_or(1).min(2);
    left.take_top(heading_rows);
    for (heading, area) in headings.iter().zip(&mut areas) {
        heading.draw(canvas, area.take_top(heading_rows).take_left(width.saturating_sub(2)));
    }

    let PinsView { columns, rows, axis } = view(left.lines().saturating_sub(1));
    let axis = Axis { end: axis, is_log };
    // If any chart has a note, reserve space for notes in every chart, because bars on the same scale need areas of the
    // same width.
    let has_note = |cell: &PinCell| matches!(cell, PinCell::Token(Row { note: Some(_), .. }));
    let note_cells = if rows.iter().flat_map(|row| &row.cells).any(has_note) { 12 } else { 0 };
    let pitch = plain_bars::pitch(left, rows.len() + 1);
    for (number, row) in rows.iter().enumerate() {
        let line = left.row(number * pitch);
        canvas.fit(line.skip_columns(MARGIN), &row.label, BOLD);
        for (index, shown) in row.cells.iter().enumerate() {
            let mut cell = areas[index].row(number * pitch);
            let token = match shown {
                PinCell::Token(token) => token,
                PinCell::Absent(why) => {
                    canvas.fit(cell.skip_columns(1), why, theme.dim);
                    continue;
                }
            };
            canvas.put(
                cell.take_right(note_cells).skip_columns(1),
                token.note.as_deref().unwrap_or_default(),
                theme.dim,
            );
            canvas.put_right(
                cell.take_left(6),
                percent(token.chance),
                if token.chance > 0.0 { BOLD } else { theme.dim },
            );
            let bar = cell.skip_columns(1);
            axis.bar(canvas, bar, token.chance, theme.rank(index + 1));
            // The words that say that a token was cut or is in a near-tie go after its bar. If "near-tie" doesn't fit
            // there, `≈` is shown before the bar instead.
            let after = bar.skip_columns(
                (axis.along(token.chance) * bar.cells() as f64).ceil() as usize + usize::from(token.chance > 0.0),
            );
            match token.cut_remark() {
                Some(words) => _ = canvas.fit(after, words, theme.dim),
                None if token.is_tied && after.cells() >= NEAR_TIE.len() => _ = canvas.put(after, NEAR_TIE, theme.tie),
                None if token.is_tied => _ = canvas.put(cell, "≈", theme.tie),
                None => {}
            }
            if index + 1 == columns.len()
                && let RowKind::Token { rank, .. } = token.kind
            {
                canvas.target(line.union(cell), Target::Rank(rank));
                canvas.put(line.skip_columns(1), if token.is_selected { "►" } else { "" }, BOLD);
            }
        }
    }
    for (column, area) in columns.iter().zip(areas) {
        canvas.put(area, column.lack.unwrap_or_default(), theme.dim);
        if let Some(rest) = column.rest {
            canvas.put(left.row(rows.len() * pitch).skip_columns(MARGIN), "all others", theme.dim);
            let mut cell = area.row(rows.len() * pitch);
            canvas.put_right(cell.take_left(6), percent(rest), PLAIN);
            cell.take_right(note_cells);
            plain_bars::draw_rest_bar(canvas, cell.skip_columns(1), axis, rest);
        }
    }
}
