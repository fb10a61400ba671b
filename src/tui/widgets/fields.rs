//! Paints the summary of an audit whose answers are JSON objects: for each field, how many replies had the right value.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::theme::{BOLD, PLAIN};
use crate::text::cells;
use crate::text::format::{count, counted};
use crate::view::audit::FieldRow;

const NAME_CELLS: usize = 18;
const FIGURES_CELLS: usize = 30;

/// Paints a bar for each JSON field's share of right answers at the bottom of `area`, and shrinks `area` by the rows
/// used. If not all the fields fit, those with the most wrong answers are shown.
pub fn draw(canvas: &mut Canvas, area: &mut Rect, fields: &[FieldRow]) {
    let mut fields: Vec<&FieldRow> = fields.iter().collect();
    let theme = canvas.theme;
    let rows = fields.len().min((area.lines() / 2).saturating_sub(2).max(1));
    let panel = canvas.panel(area.take_bottom(rows + 2), "Right answers, field by field");
    if rows < fields.len() {
        fields.sort_by_key(|field| std::cmp::Reverse(field.count - field.right));
        canvas.label(panel.bottom, &counted(fields.len() - rows, "more field"), theme.accent);
    }
    for (mut row, field) in panel.inside.rows().zip(&fields) {
        canvas.fit(row.take_left(NAME_CELLS), &field.name, BOLD);
        let figures = row.take_right(FIGURES_CELLS);
        let bar = cells::bar(field.right as f64 / field.count as f64 * row.cells() as f64, '▇');
        let rest = canvas.put(row, bar, theme.accent);
        canvas.put(rest, "░".repeat(rest.cells()), theme.faint);
        let rest = canvas.put(figures, format!("  {} of {} right", count(field.right), count(field.count)), PLAIN);
        if let fragile @ 1.. = field.fragile {
            canvas.put(rest, format!(", {} fragile", count(fragile)), theme.tie);
        }
    }
}
