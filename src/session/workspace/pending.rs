//! Handles new prompts, the prompt editor and opened files. A prompt or a file may have to wait for its model to load
//! before it is shown.

use anyhow::Result;

use super::document::Pending;
use super::editor::Editor;
use super::state::Workspace;
use crate::backend::ModelSpec;
use crate::exploration::tree::{ChosenBy, Edge, Tree};
use crate::exploration::{ASSUMED_TEMPERATURE, Exploration, ScreenId, models_in};
use crate::limits;
use crate::scorer::Input;
use crate::token::TokenId;

pub fn set_prompt(workspace: &mut Workspace, input: Input) {
    set_prompt_for(workspace, input, &workspace.model().clone());
}

pub fn set_prompt_for(workspace: &mut Workspace, input: Input, model: &ModelSpec) {
    workspace.moves.stop();
    workspace.spare(&input);
    let waiting = workspace.document.wait_for(input, model);
    workspace.attempt(waiting);
}

/// Returns the current prompt as the user would type it, as plain text or a chat and not as tokens.
pub fn prompt(workspace: &Workspace) -> Input {
    let document = &workspace.document;
    match (document.chat(), document.waiting_prompt(), workspace.model_info()) {
        (Some(chat), ..) => Input::Chat(chat.clone()),
        (_, Some(Input::Text(text)), _) => Input::Text(text.clone()),
        _ if !document.source().scorer.reads_text() => Input::default(),
        _ if !document.has_text() => Input::Text(String::new()),
        (.., Some(info)) => Input::Text(info.tokenizer.editable(&document.prompt().ids)),
        (.., None) => Input::Text(workspace.vocabulary().text(&document.prompt().ids)),
    }
}

/// Returns the text to put into the editor: the prompt, followed by the reply up to the cursor. The reply is left out
/// if it contains a masked obscene word, because the editor would show that word unmasked.
fn text_to_edit(workspace: &Workspace) -> Input {
    let document = &workspace.document;
    let text = document.tree().prefix(document.cursor());
    let written = workspace.vocabulary().text(&text.ids[text.ids.len() - text.reply_length..]);
    let goes_on = text.reply_length > 0 && text.transcript.is_none() && workspace.mask.apply(&written) == written;
    if goes_on
        && workspace.capabilities().reads_text
        && let Some(info) = workspace.model_info()
        && let Some(whole) = Input::of(&text, &info.tokenizer)
    {
        return whole;
    }
    prompt(workspace)
}

/// Closes the editor, and makes the edited text the current text.
pub fn accept_draft(workspace: &mut Workspace) {
    let Some(editor) = workspace.draft.take() else { return };
    // If the user accepts the unchanged example prompt before the tokenizer has loaded, change nothing. The precomputed
    // chart for that example, which is built into the program, then stays on screen.
    if editor.is_example && editor.prompt.is_none() {
        return;
    }
    let input = editor.input();
    workspace.left_draft.take_if(|(_, draft)| *draft == input);
    let document = &workspace.document;
    let shown = document.tree().prefix(document.cursor());
    let follows_prompt = shown.reply_length > 0 && shown.transcript.is_none();
    match editor.prefix().and_then(|typed| typed.ids.strip_prefix(&shown.ids[..])) {
        // If the user only appended words after a reply, add them to the reply's path instead of making a new prompt.
        // The user can then still step back through the earlier draws.
        Some(added) if follows_prompt => {
            workspace.mask.spare(&workspace.vocabulary().text(added));
            let by_hand = |&token: &TokenId| Edge { how: ChosenBy::Hand, ..Edge::given(token) };
            let cursor = workspace.document.cursor();
            let end =
                added.iter().try_fold(cursor, |node, token| workspace.document.edit_tree().add(node, by_hand(token)));
            if let Some(end) = workspace.attempt(end) {
                workspace.go(end);
            }
        }
        _ => set_prompt(workspace, input),
    }
}

/// Opens the editor on the current text. If the user earlier closed the editor on this prompt with unfinished changes,
/// those changes are restored instead.
pub fn edit_prompt(workspace: &mut Workspace) {
    let prompt = prompt(workspace);
    match workspace.left_draft.clone() {
        Some((left_at, draft)) if left_at == prompt => {
            open_editor(workspace, &draft);
            workspace.inform("This is the draft that you left. Ctrl-R goes back to the prompt.");
        }
        _ => open_editor(workspace, &text_to_edit(workspace)),
    }
}

/// Closes the editor without applying its changes, and keeps the edited text for the next time that the editor opens.
pub fn leave_editor(workspace: &mut Workspace) {
    let Some(editor) = workspace.draft.take() else { return };
    if editor.is_edited && editor.input().text().is_some_and(|text| !text.is_empty()) {
        workspace.left_draft = Some((prompt(workspace), editor.input()));
    }
}

/// Discards the user's unfinished changes, and reopens the editor on the current text.
pub fn revert_editor(workspace: &mut Workspace) {
    workspace.left_draft = None;
    edit_prompt(workspace);
}

pub fn open_editor(workspace: &mut Workspace, input: &Input) {
    workspace.moves.stop();
    if !matches!(workspace.desk.screen, ScreenId::Tree | ScreenId::Compare | ScreenId::Repeat) {
        workspace.desk.screen = ScreenId::Explore;
    }
    workspace.draft = Some(match input {
        Input::Chat(chat) => Editor::of_chat(chat),
        Input::Text(text) if text.len() <= limits::EDITOR_BYTES => Editor::of_text(text),
        _ => Editor::of_text(""),
    });
    read_draft(workspace);
}

/// Opens the editor on `input` with the cursor at the end, so that typing adds to the text.
pub fn continue_in_editor(workspace: &mut Workspace, input: &Input) {
    open_editor(workspace, input);
    if let Some(editor) = &mut workspace.draft {
        editor.drop_selection();
        editor.is_edited = true;
    }
}

/// Tokenises the editor's text.
pub fn read_draft(workspace: &mut Workspace) {
    let Some(editor) = &workspace.draft else { return };
    let draft = editor.input().read(workspace.model_info(), workspace.document.arithmetic());
    // Build the map from the edited text only if scoring is free. On a server, that would cost a request for every
    // letter typed.
    let is_followed = editor.is_edited && !workspace.capabilities().costs_requests;
    if let Some(editor) = &mut workspace.draft {
        editor.prompt = draft;
        let mut tree = Tree::default();
        let end = if is_followed { editor.prefix().and_then(|prompt| tree.add_prompt(prompt).ok()) } else { None };
        editor.tree = end.map(|end| (tree, end));
    }
}

/// Returns the models that must be loaded now. These are the models for the chart, the pinned charts, the Diff screen
/// and any waiting prompt or file, and any model whose vocabulary is still needed to display its paths.
pub fn wanted_models(workspace: &Workspace) -> Vec<&ModelSpec> {
    let document = &workspace.document;
    let mut wanted = match document.pending() {
        Some(Pending::Prompt(Input::Typed(_))) => Vec::new(),
        Some(Pending::File(file, prompt)) => {
            let for_prompt = prompt.as_ref().map(|_| workspace.model());
            models_for(workspace, file).into_iter().map(|(_, now)| now).chain(for_prompt).collect()
        }
        _ => Vec::from_iter(document.source().scorer.model()),
    };
    wanted.extend(document.pins().iter().filter_map(|pin| pin.prefix.source.scorer.model()));
    if workspace.desk.screen == ScreenId::Diff {
        wanted.extend(&workspace.models.versus);
    }
    let roots = document.tree().roots().filter(|root| root.has_prompt()).filter_map(|root| root.source.scorer.model());
    wanted.extend(roots.filter(|model| workspace.models.info(model).is_none() && !workspace.models.has_failed(model)));
    wanted
}

/// Whether any model that is needed now, for example by the chart or a pinned chart, has failed to load.
pub fn has_failed(workspace: &Workspace) -> bool {
    wanted_models(workspace).into_iter().any(|model| workspace.models.has_failed(model))
}

/// Pairs each model that a saved file names with the model to load for it. The file's main model is paired with the
/// model that the program was started with, and every other model is paired with itself.
fn models_for<'a>(workspace: &'a Workspace, file: &'a Exploration) -> Vec<(&'a ModelSpec, &'a ModelSpec)> {
    let pair = |saved: &'a ModelSpec| (saved, if *saved == file.origin.spec { &workspace.models.first } else { saved });
    models_in(&file.tree, &file.pins).into_iter().map(pair).collect()
}

/// Shows the prompt or the saved file that has been waiting for its models, if those models have now loaded.
pub fn show(workspace: &mut Workspace) {
    let models = &workspace.models;
    // A file needn't wait for a secondary model that has failed to load, because only some of the file's paths use that
    // model.
    let is_settled =
        |model| models.info(model).is_some() || (*model != workspace.models.first && models.has_failed(model));
    let can_show = match workspace.document.pending() {
        None => false,
        Some(Pending::Prompt(input)) => matches!(input, Input::Typed(_)) || workspace.model_info().is_some(),
        Some(Pending::File(file, _)) => models_for(workspace, file).into_iter().all(|(_, now)| is_settled(now)),
    };
    match can_show.then(|| workspace.document.take_pending()).flatten() {
        None => {}
        Some(Pending::Prompt(input)) => show_prompt(workspace, input),
        Some(Pending::File(file, prompt)) => {
            let model = workspace.model().clone();
            if let Err(error) = show_file(workspace, *file) {
                workspace.document.set_file(None);
                workspace.complain(error.context("can't open the exploration, which stays untouched"));
            }
            if let Some(prompt) = prompt {
                set_prompt_for(workspace, prompt, &model);
                show(workspace);
            }
        }
    }
}

fn show_prompt(workspace: &mut Workspace, mut input: Input) {
    if let (Input::Chat(chat), Some(Err(error))) = (&input, workspace.model_info().map(|info| info.check_chat())) {
        input = Input::Text(chat.question().into());
        workspace.draft = None;
        workspace.inform(format!("{error}."));
    }
    workspace.spare(&input);
    let Some(read) = input.read(workspace.model_info(), workspace.document.arithmetic()) else { return };
    // If the prompt can't be tokenised or added to the exploration, open it in the editor so that the user can fix it.
    if let Err(error) = read.and_then(|(prompt, warning)| workspace.document.show_prompt(&prompt, warning)) {
        continue_in_editor(workspace, &input);
        workspace.complain(error);
    }
}

fn show_file(workspace: &mut Workspace, mut file: Exploration) -> Result<()> {
    let models: Vec<_> =
        models_for(workspace, &file).into_iter().map(|(saved, now)| (saved.clone(), now.clone())).collect();
    if file.log.is_some_and(|log| log.lacks_temperature) && workspace.sampling().temperature() == 1.0 {
        workspace.inform(ASSUMED_TEMPERATURE);
    }
    for (saved, now) in models {
        if let Some(notice) = workspace.models.info(&now).map_or(Ok(None), |info| file.adopt(&saved, info))? {
            // The opened file was saved with other model weights than those now loaded, so its scores will change.
            // Forget the file's name, so that saving asks before it overwrites the original scores.
            workspace.document.set_file(None);
            workspace.inform(notice);
        }
    }
    for root in file.tree.roots() {
        let prompt = workspace.models.vocabulary(&root.source.scorer).text(&file.tree.prefix(root.prompt_end).ids);
        workspace.mask.spare(&prompt);
    }
    workspace.moves.continued.clear();
    workspace.document.open(file, workspace.controls.settings.clone());
    Ok(())
}
