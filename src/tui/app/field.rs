//! The keys while the text has the focus. Every printable one types.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::input::action::Action;
use crate::tui::workspace::pending;
use crate::tui::workspace::state::Workspace;

/// Gives an action for the chart, if the key is meant for that.
pub fn key(workspace: &mut Workspace, key: KeyEvent) -> Option<Action> {
    let editor = workspace.editor.as_mut()?;
    match key.code {
        KeyCode::Char(' ') if editor.is_example => {
            leave(workspace);
            return Some(Action::Draw);
        }
        KeyCode::Char('r') if key.modifiers == KeyModifiers::CONTROL => pending::revert_editor(workspace),
        KeyCode::Enter if editor.is_example && editor.draft.is_none() => leave(workspace),
        KeyCode::Enter if matches!(editor.draft, Some(Err(_))) => {}
        KeyCode::Enter => pending::accept_draft(workspace),
        KeyCode::Esc => leave(workspace),
        // In a chat, Tab goes to the other messages.
        KeyCode::Tab if !editor.is_chat() => leave(workspace),
        _ => {
            editor.type_key(key);
            pending::read_draft(workspace);
        }
    }
    None
}

/// Moves the focus to the chart, which keeps what was typed. A text that the model can't read, or that would cost a
/// request, is only put aside until the text has the focus again.
pub fn leave(workspace: &mut Workspace) {
    let Some(editor) = &workspace.editor else { return };
    let is_empty = editor.input().text().is_some_and(str::is_empty);
    if !editor.is_edited || is_empty || matches!(editor.draft, Some(Err(_))) || workspace.capabilities().costs_requests
    {
        pending::leave_editor(workspace);
    } else {
        pending::accept_draft(workspace);
    }
}
