//! The help and the menus, over the view.

use ratatui::layout::{Constraint, Rect};

use crate::text::one_line;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut};
use crate::tui::dialog::{Dialog, Item};
use crate::tui::keymap;
use crate::tui::theme::{BOLD, PLAIN, REVERSED};

const HELP_COLUMN: usize = 38;

pub fn draw(canvas: &mut Canvas, app: &App, area: Rect) {
    match &app.dialog {
        Some(Dialog::Help { scroll }) => help(canvas, app, area, *scroll),
        Some(Dialog::Menu { title, items, selected }) => menu(canvas, area, title, items, *selected),
        _ => {}
    }
}

fn centred(area: Rect, width: usize, height: usize) -> Rect {
    area.centered(Constraint::Length(width as u16), Constraint::Length(height as u16))
}

/// Columns and rows.
fn help_shape(app: &App) -> (usize, usize) {
    let columns = if usize::from(app.size.0) >= 2 * HELP_COLUMN + 4 { 2 } else { 1 };
    (columns, keymap::bindings(app.screen).count().div_ceil(columns))
}

pub fn hidden_help_rows(app: &App) -> usize {
    (help_shape(app).1 + 3).saturating_sub(app.size.1.into())
}

fn help(canvas: &mut Canvas, app: &App, area: Rect, scroll: usize) {
    let (theme, (columns, rows)) = (canvas.theme, help_shape(app));
    let panel = canvas.panel_in(centred(area, columns * HELP_COLUMN + 4, rows + 2), "Keys", theme.accent);
    let note = if hidden_help_rows(app) > 0 {
        "↑ ↓ for more"
    } else {
        "␣ a space   ↵ a new line   ◄ the draw's pick   ┃ the model's own share"
    };
    canvas.label(panel.bottom, note, theme.dim);
    for (index, binding) in keymap::bindings(app.screen).enumerate() {
        let Some(row) = (index % rows).checked_sub(scroll) else { continue };
        let mut row = panel.inside.row(row).skip_columns(index / rows * HELP_COLUMN).take_left(HELP_COLUMN);
        canvas.put(row.take_left(10), binding.label(), theme.accent);
        canvas.fit(row, binding.help, PLAIN);
    }
}

fn menu(canvas: &mut Canvas, area: Rect, title: &str, items: &[Item], selected: usize) {
    let mut inside = canvas.panel_in(centred(area, 76, 2 * items.len() + 2), title, canvas.theme.accent).inside;
    for (index, item) in items.iter().enumerate().skip((selected + 1).saturating_sub(inside.lines() / 2)) {
        let rest = canvas.put(inside.take_top(1), if index == selected { "► " } else { "  " }, BOLD);
        canvas.fit(rest, one_line(&item.name), if index == selected { REVERSED } else { BOLD });
        canvas.fit(inside.take_top(1).skip_columns(4), &item.note, canvas.theme.dim);
    }
}
