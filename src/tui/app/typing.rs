//! Typing a sentence in Explore makes it the prompt, and takes back what its first letters did as keys.

use std::time::Duration;

use crossterm::event::{KeyCode, KeyEvent};

use super::keymap;
use super::sentence::{KeyRun, LONGEST_PAUSE, is_sentence};
use super::state::App;
use crate::exploration::ScreenId;
use crate::tui::workspace::pending;

/// Sees each key before it acts. True if it has opened the editor, with this key as the last of its text.
pub fn takes(app: &mut App, key: KeyEvent, pause: Duration) -> bool {
    let run = app.key_run.take().filter(|_| pause <= LONGEST_PAUSE);
    let KeyCode::Char(c) = key.code else { return false };
    let has_job = keymap::action(app.screen(), &app.workspace, key.code).is_some();
    // A slider that was nudged twice began no word.
    let run = run.filter(|run| has_job || !run.starts_doubled());
    let is_in_word = c.is_alphabetic() || (run.is_some() && " '’,".contains(c));
    let is_free = app.dialog.is_none() && app.workspace.editor.is_none();
    let Some(mut run) = run.or_else(|| is_free.then(|| begin(app)).flatten()).filter(|_| is_in_word) else {
        return false;
    };
    run.text.push(c);
    // A line that `e` or `s` has opened takes any letter.
    let is_in_line = run.text.starts_with(['e', 's']) && run.text.len() > 1;
    if !(run.is_at_start && is_sentence(&run.text, pause)) && (has_job || is_in_line) {
        let opens_line = matches!(c, 'e' | 's') && run.text.len() > 1 && !is_in_line;
        app.key_run = (!opens_line).then_some(run);
        return false;
    }
    let workspace = &mut app.workspace;
    workspace.moves.stop();
    workspace.controls = workspace.document.return_to(&run.bookmark);
    (workspace.look, workspace.focus, workspace.last_on) = (run.look, run.focus, run.last_on);
    app.dialog = None;
    pending::continue_in_editor(workspace, &pending::prompt(workspace).with_text(run.text));
    true
}

/// `None` where letters are only keys.
fn begin(app: &mut App) -> Option<KeyRun> {
    let workspace = &mut app.workspace;
    let is_for_text = workspace.screen == ScreenId::Explore && workspace.capabilities().reads_text;
    if !is_for_text || app.lesson.is_some() || workspace.shows_pipeline {
        return None;
    }
    let view_state = app.screens.view_state(workspace);
    let document = &mut workspace.document;
    Some(KeyRun {
        text: String::new(),
        is_at_start: document.cursor() == document.prompt_end()
            && document.tree()[document.cursor()].children.is_empty(),
        bookmark: document.bookmark(&workspace.controls, view_state),
        look: workspace.look.clone(),
        focus: workspace.focus,
        last_on: workspace.last_on.clone(),
    })
}
