//! Paints what surrounds every screen: the tabs in the header, and the key hints in the footer.

use ratatui::layout::Rect;
use ratatui::text::Span;

use super::canvas::{Canvas, Cut, Target, span};
use super::theme::{PLAIN, REVERSED};
use crate::exploration::ScreenId;
use crate::text::cells;

/// A hint in the footer: the name of a key, and a word or two on what the key does.
pub type KeyHint = (String, &'static str);

/// Paints the header at the top of `area`, with the screens' tabs on the left and `status` on the right. The status
/// moves to a second row if it doesn't fit. Returns the space after the tabs, where `mask_note` may later write that a
/// word is masked.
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

/// Writes "∗ masked" in `row` if the frame shows a word that was masked as obscene. Call this after everything else
/// that could show such a word has been painted.
pub fn mask_note(canvas: &mut Canvas, row: Rect) {
    if canvas.shows_mask() {
        let rest = canvas.put(row, MASK_NOTE, canvas.theme.tie);
        // If the note "∗ masked" has overwritten the start of a long model name in the header, add an ellipsis between
        // the note and the rest of the name.
        if canvas.buffer.cell(rest.as_position()).is_some_and(|cell| !rest.is_empty() && cell.symbol() != " ") {
            canvas.put(rest, " …", PLAIN);
        }
    }
}

pub fn hint_width((key, what): &KeyHint) -> usize {
    cells::width(key) + what.len() + 3
}

/// Paints key hints along `row`, and stops at the first hint that doesn't fit whole.
pub fn key_hints(canvas: &mut Canvas, mut row: Rect, hints: Vec<KeyHint>) {
    for hint in hints {
        if hint_width(&hint) > row.cells() {
            break;
        }
        let (key, what) = hint;
        row = canvas.spans(row, [span(key, canvas.theme.accent), span(format!(" {what}  "), canvas.theme.dim)]);
    }
}
