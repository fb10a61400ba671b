//! Handles key presses while the prompt editor has the focus. Printable keys are then typed into the prompt, and don't
//! act as shortcuts.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::App;
use crate::limits;
use crate::session::action::Action;
use crate::session::way::Way;
use crate::session::workspace::pending;
use crate::session::workspace::state::Workspace;
use crate::text::format::count;

/// Handles a key press in the prompt editor. Returns an action if the key is meant for the chart instead, as Space is
/// while the editor still shows the example prompt.
pub fn key(app: &mut App, key: KeyEvent) -> Option<Action> {
    let workspace = &mut app.session.workspace;
    let editor = workspace.draft.as_mut()?;
    match key.code {
        KeyCode::Char(' ') if editor.is_example => {
            leave(workspace);
            return Some(Action::Draw);
        }
        KeyCode::Char('r') if key.modifiers == KeyModifiers::CONTROL => pending::revert_editor(workspace),

        KeyCode::Enter if matches!(editor.prompt, Some(Err(_))) => {}
        KeyCode::Enter => pending::accept_draft(workspace),
        KeyCode::Esc => leave(workspace),
        // In a chat, Tab moves to the previous message and not the next, because the system message at the top is the
        // one that users most often want to edit.
        KeyCode::Tab if editor.is_chat() => editor.edit_other_message(Way::Back),
        KeyCode::BackTab if editor.is_chat() => editor.edit_other_message(Way::Forward),
        KeyCode::Tab => leave(workspace),
        _ => {
            app.field.type_key(key);
            editor.set_text(app.field.text());
            pending::read_draft(workspace);
        }
    }
    None
}

pub fn paste(app: &mut App, pasted: &str) {
    app.keep_in_step();
    let workspace = &mut app.session.workspace;
    let Some(editor) = &mut workspace.draft else { return };
    if app.field.paste(pasted) {
        editor.set_text(app.field.text());
        pending::read_draft(workspace);
    } else {
        workspace.complain(format!(
            "the editor holds at most {} bytes; use --file for a longer prompt",
            count(limits::EDITOR_BYTES)
        ));
    }
}

/// Closes the prompt editor and moves the focus to the chart. Edited text that isn't empty becomes the prompt, unless
/// the model can't read it or reading it would cost a server request. In those two cases, the text is kept for the next
/// time that the editor opens.
pub fn leave(workspace: &mut Workspace) {
    let Some(editor) = &workspace.draft else { return };
    let is_empty = editor.input().text().is_some_and(str::is_empty);
    if !editor.is_edited || is_empty || matches!(editor.prompt, Some(Err(_))) || workspace.capabilities().costs_requests
    {
        pending::leave_editor(workspace);
    } else {
        pending::accept_draft(workspace);
    }
}
