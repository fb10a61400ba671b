//! New prompts and opened files, which may have to wait for the model.

use std::sync::Arc;

use super::document::Pending;
use super::editor::Editor;
use super::state::Workspace;
use crate::exploration::{Exploration, Input, ModelIdentity, ScreenId};
use crate::limits;
use crate::model::ModelInfo;

pub fn set_prompt(workspace: &mut Workspace, input: Input) {
    workspace.moves.stop();
    let waiting = workspace.document.wait_for(input);
    workspace.document.is_changed |= workspace.attempt(waiting).is_some();
}

/// Opens the editor on the present prompt.
pub fn edit_prompt(workspace: &mut Workspace) {
    let document = &workspace.document;
    let text = match (document.waiting_text(), workspace.model.tokenizer()) {
        (Some(text), _) => text.into(),
        _ if !document.has_text() => String::new(),
        (None, Some(tokenizer)) => tokenizer.editable(&document.prompt().ids),
        (None, None) => workspace.vocabulary().text(&document.prompt().ids),
    };
    open_editor(workspace, &text);
}

fn open_editor(workspace: &mut Workspace, text: &str) {
    workspace.moves.stop();
    workspace.screen = ScreenId::Explore;
    workspace.editor = Some(Editor::new(text));
    read_draft(workspace);
}

/// Tokenises the editor's text.
pub fn read_draft(workspace: &mut Workspace) {
    if let Some(editor) = &mut workspace.editor {
        editor.draft = Input::Text(editor.text()).read(workspace.model.tokenizer(), workspace.document.arithmetic());
    }
}

/// Shows what waits, if it can be shown now.
pub fn show(workspace: &mut Workspace) {
    if workspace.model.info().is_none() && workspace.document.needs_model() {
        return;
    }
    match workspace.document.pending.take() {
        None => {}
        Some(Pending::Prompt(input)) => show_prompt(workspace, &input),
        Some(Pending::File(file, prompt)) => {
            show_file(workspace, *file);
            if let Some(prompt) = prompt {
                set_prompt(workspace, prompt);
                show(workspace);
            }
        }
    }
}

fn show_prompt(workspace: &mut Workspace, input: &Input) {
    let document = &mut workspace.document;
    let Some(read) = input.read(workspace.model.tokenizer(), document.arithmetic()) else { return };
    match read.and_then(|(prompt, warning)| Ok((document.tree.add_prompt(&prompt)?, warning))) {
        Ok((end, warning)) => {
            document.go(end);
            document.warning = warning.map(|warning| (end, warning));
        }
        // A prompt that the model can't read goes into the editor, to be mended.
        Err(error) => {
            match input {
                Input::Text(text) if text.len() <= limits::EDITOR_BYTES => open_editor(workspace, text),
                _ => open_editor(workspace, ""),
            }
            if let Some(editor) = &mut workspace.editor {
                editor.area.cancel_selection();
            }
            workspace.complain(error);
        }
    }
}

fn show_file(workspace: &mut Workspace, mut file: Exploration) {
    let adopt = |info: &Arc<ModelInfo>| file.adopt(ModelIdentity::new(&workspace.setup.spec, Some(info)), info);
    match workspace.model.info().map_or(Ok(None), adopt) {
        Ok(notice) => {
            let document = &mut workspace.document;
            document.tree = file.tree;
            document.cursor = file.cursor;
            document.origin = file.origin;
            document.pins = file.pins;
            document.as_opened = Some((workspace.setup.settings, file.cursor));
            if let Some(notice) = notice {
                // Figures from other weights would overwrite the file's own, so a save asks first.
                document.file = None;
                workspace.inform(notice);
            }
        }
        Err(error) => {
            workspace.document.file = None;
            workspace.complain(error.context("can't open the exploration, which stays untouched"));
        }
    }
}
