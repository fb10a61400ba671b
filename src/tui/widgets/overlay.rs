//! Paints the help and the menus, which appear on top of the current screen.

use ratatui::layout::{Constraint, Rect};

use super::canvas::{Canvas, Cut};
use super::line::TypedText;
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::text::one_line;
use crate::tui::binding::Binding;

const HELP_COLUMN: usize = 38;

pub struct MenuItem {
    pub name: String,
    pub note: String,
}

fn centred(area: Rect, width: usize, height: usize) -> Rect {
    area.centered(Constraint::Length(width as u16), Constraint::Length(height as u16))
}

/// Returns the numbers of columns and of rows in which the help lists this many key bindings, in an area of this width.
fn help_shape(width: u16, bindings: usize) -> (usize, usize) {
    let columns = if usize::from(width) >= 2 * HELP_COLUMN + 4 { 2 } else { 1 };
    (columns, bindings.div_ceil(columns))
}

/// Returns how many rows of the help don't fit in an area of this size, which is how far the help can scroll.
pub fn hidden_help_rows(width: u16, height: u16, bindings: usize) -> usize {
    (help_shape(width, bindings).1 + 2).saturating_sub(height.into())
}

pub fn help(canvas: &mut Canvas, area: Rect, bindings: &[Binding], scroll: usize, about: Option<&str>) {
    let theme = canvas.theme;
    let (columns, rows) = help_shape(area.width, bindings.len());
    let panel =
        canvas.overlay(centred(area, columns * HELP_COLUMN + 4, rows + 2 + 2 * usize::from(about.is_some())), "Keys");
    canvas.fit(panel.inside.row(rows + 1), about.unwrap_or_default(), theme.tie);
    let note = if hidden_help_rows(area.width, area.height, bindings.len()) > 0 {
        "↑ ↓ for more"
    } else {
        "␣ a space   ↵ a new line   ◄ the drawn token   ┃ the model's own share"
    };
    canvas.label(panel.bottom, note, theme.dim);
    for (index, binding) in bindings.iter().enumerate() {
        let Some(row) = (index % rows).checked_sub(scroll) else { continue };
        let mut row = panel.inside.row(row).skip_columns(index / rows * HELP_COLUMN).take_left(HELP_COLUMN);
        canvas.put(row.take_left(10), binding.label(), theme.accent);
        canvas.fit(row, &binding.help, PLAIN);
    }
}

pub fn menu(canvas: &mut Canvas, area: Rect, title: &str, items: &[MenuItem], selected: usize) {
    let mut inside = canvas.overlay(centred(area, 76, 2 * items.len() + 2), title).inside;
    for (index, item) in items.iter().enumerate().skip((selected + 1).saturating_sub(inside.lines() / 2)) {
        let rest = canvas.put(inside.take_top(1), if index == selected { "► " } else { "  " }, BOLD);
        canvas.fit(rest, one_line(&item.name), if index == selected { REVERSED } else { BOLD });
        canvas.fit(inside.take_top(1).skip_columns(4), &item.note, canvas.theme.dim);
    }
}

/// Paints the `:` menu: the search query, and the actions that match it, each with its key.
pub fn palette(canvas: &mut Canvas, area: Rect, query: &TypedText, items: &[MenuItem], selected: usize) {
    let theme = canvas.theme;
    let mut inside = canvas.overlay(centred(area, 66, 18), "Find an action").inside;
    let row = canvas.put(inside.take_top(2).row(0), ": ", theme.accent);
    query.draw(canvas, row);
    if items.is_empty() {
        canvas.put(inside, "No action has those words.", theme.dim);
    }
    let first = (selected + 1).saturating_sub(inside.lines());
    for (mut row, (index, item)) in inside.rows().zip(items.iter().enumerate().skip(first)) {
        canvas.put(row.take_left(2), if index == selected { "►" } else { "" }, BOLD);
        canvas.put_right(row.take_right(7), &item.note, theme.accent);
        canvas.fit(row, &item.name, if index == selected { REVERSED } else { PLAIN });
    }
}
