//! What surrounds every screen: the tabs, and the keys in the footer.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Canvas, Cut, Target, span};
use super::theme::{PLAIN, REVERSED};
use crate::exploration::ScreenId;
use crate::text::cells;

/// A key, and what it does.
pub type KeyHint = (String, &'static str);

/// Draws the tabs, and on the right where the figures come from, which gets a second row if it needs one. Gives the
/// room after the tabs, for `mask_note`.
pub fn header(
    canvas: &mut Canvas,
    area: &mut Rect,
    tabs: &[(&str, ScreenId)],
    shown: ScreenId,
    status: Vec<Span>,
) -> Rect {
    let mut row = area.take_top(1);
    for &(name, screen) in tabs {
        let name = format!(" {name} ");
        let tab = row.take_left(name.len());
        canvas.put(tab, name, if screen == shown { canvas.theme.accent.patch(REVERSED) } else { canvas.theme.dim });
        canvas.target(tab, Target::Screen(screen));
    }
    let after_tabs = row;
    if status.iter().map(Span::width).sum::<usize>() >= row.cells() {
        row = area.take_top(1);
    }
    canvas.spans_right(row, status);
    after_tabs
}

const MASK_NOTE: &str = " ∗ masked";

/// Adds a note if a word was masked. Call this once all else has been drawn.
pub fn mask_note(canvas: &mut Canvas, row: Rect) {
    if canvas.shows_mask() {
        let rest = canvas.put(row, MASK_NOTE, canvas.theme.tie);
        // The note may have run into a long model name.
        if canvas.buffer.cell(rest.as_position()).is_some_and(|cell| !rest.is_empty() && cell.symbol() != " ") {
            canvas.put(rest, " …", PLAIN);
        }
    }
}

pub fn hint_width((key, what): &KeyHint) -> usize {
    cells::width(key) + what.len() + 3
}

/// Draws as many of the hints as fit whole.
pub fn key_hints(canvas: &mut Canvas, mut row: Rect, hints: Vec<KeyHint>) {
    for hint in hints {
        if hint_width(&hint) > row.cells() {
            break;
        }
        let (key, what) = hint;
        row = canvas.spans(row, [span(key, canvas.theme.accent), span(format!(" {what}  "), canvas.theme.dim)]);
    }
}
