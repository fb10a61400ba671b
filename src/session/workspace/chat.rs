//! Converts a plain prompt into a chat and back, and starts the user's next message in a chat.

use super::pending;
use super::state::Workspace;
use crate::scorer::Input;
use crate::token::{Chat, ChatMessage, USER};

/// Returns the current prompt as a chat. A plain prompt becomes the user's message, and a chat is returned unchanged.
pub fn as_chat(workspace: &Workspace) -> Input {
    match pending::prompt(workspace) {
        Input::Text(text) => Input::Chat(Chat::asking(&text)),
        other => other,
    }
}

pub fn toggle(workspace: &mut Workspace) {
    let other = workspace.document.chat().map(|chat| Input::Text(chat.question().into()));
    pending::set_prompt(workspace, other.unwrap_or_else(|| as_chat(workspace)));
}

/// Opens the editor on a new, empty message from the user. The model's reply up to the cursor becomes the message
/// before it.
pub fn write_next_message(workspace: &mut Workspace) {
    let text = workspace.document.tree().prefix(workspace.document.cursor());
    let Some(transcript) = &text.transcript else { return };
    let reply = workspace.vocabulary().text(text.ids.get(transcript.length..).unwrap_or_default());
    let mut chat = transcript.chat.clone().continued(&reply);
    if chat.reply_start().is_none() {
        return workspace.inform("There is no reply yet. Space draws one, token by token.");
    }
    chat.messages.push(ChatMessage::new(USER, ""));
    pending::open_editor(workspace, &Input::Chat(chat));
}
