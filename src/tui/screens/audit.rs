//! The keys and layout of the Audit screen, which lists the audited prompts with the worst first, above a summary of
//! the results.

use crossterm::event::KeyCode::Char;
use ratatui::layout::Rect;

use super::screen::{TerminalScreen, Ui};
use crate::session::action::Action;
use crate::text::cells;
use crate::tui::binding::{Binding, bind};
use crate::tui::widgets::canvas::{Canvas, Cut, Panel};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::PLAIN;
use crate::tui::widgets::{confusion, fields, findings};
use crate::view::audit::AuditView;
use crate::view::audit::rows::AuditRow;

pub const SCREEN: TerminalScreen =
    TerminalScreen { keys, footer: &[Action::Select(1), Action::Open, Action::ReadPrompts, Action::Save], draw };

fn keys() -> Vec<Binding> {
    vec![
        bind([(Char('i'), Action::ReadPrompts)], "your file", "audit a file of prompts"),
        bind([(Char('C'), Action::CheckTheRest)], "check", "check the unchecked prompts"),
    ]
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let (workspace, screen) = (ui.workspace, &ui.screens.audit);
    let selected = screen.selected();
    // Build only the rows of the audit that could be visible with the current selection.
    let wanted = selected.saturating_sub(area.lines())..selected.max(area.lines()) + 1;
    let view = screen.audit(workspace).map(|audit| AuditView::of(audit, wanted, Some(selected), &workspace.spelling()));
    let count = view.as_ref().map_or(0, |view| view.checked);
    match &view {
        Some(view) if !view.fields.is_empty() => fields::draw(canvas, &mut area, &view.fields),
        _ if area.lines() < 14 => {}
        Some(AuditView { confusion: Some(table), .. }) if confusion::fits(table, area) => {
            confusion::draw(canvas, &mut area, table)
        }
        // In the plain view, leave out the histogram if that makes space to show the whole list of prompts.
        _ if canvas.is_plain() && (area.lines().saturating_sub(10)..area.lines() - 4).contains(&count) => {}
        Some(view) => findings::histogram(canvas, area.take_bottom((area.lines() / 4).max(5)), &view.histogram),
        None => {}
    }
    let order = if screen.has_expected() { "Wrong answers first" } else { "The most fragile first" };
    let mut panel = canvas.panel(area, &format!("{order}: {}", cells::head(&screen.name().unwrap_or_default(), 24)));
    let Some(view) = view else { return };
    if let Some(row) = view.rows.iter().find(|row| row.place == selected) {
        draw_selected(canvas, &mut panel, row);
    }
    if let Some(remark) = screen.footnote(workspace) {
        canvas.fit(panel.inside.take_bottom(1), remark.text, canvas.theme.tone(remark.tone));
    }
    findings::list(canvas, panel, &view, selected);
}

/// Paints the details of the selected audit row: its template above the list of prompts, and its answer and the chance
/// of each label below the list.
fn draw_selected(canvas: &mut Canvas, panel: &mut Panel, row: &AuditRow) {
    if let Some((template, reply_start)) = &row.wording {
        let mut wording = Flow::of(template, canvas.theme.fork);
        if let Some(start) = reply_start {
            wording.push(format!("  {start}"), canvas.theme.accent);
        }
        wording.draw(canvas, panel.inside.take_top(wording.wrap(panel.inside.cells(), false).len().min(2)));
    }
    if let Some(other) = row.other_replies.first() {
        canvas.fit(panel.inside.take_bottom(1), other, canvas.theme.tie);
    }
    if let Some(answered) = &row.answered {
        canvas.fit(panel.inside.take_bottom(1), answered, PLAIN);
    }
    if let Some(chances) = &row.label_chances {
        canvas.label_right(panel.bottom, chances, PLAIN);
    }
}
