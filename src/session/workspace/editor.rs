//! The state of the prompt editor. While the user types, the chart shows what would follow the edited text.

use anyhow::Result;

use crate::exploration::Draft;
use crate::exploration::tree::{NodeId, Tree};
use crate::scorer::{Input, Prefix};
use crate::session::way::Way;
use crate::token::{ASSISTANT, Chat, ChatMessage};

pub struct Editor {
    /// The text that is being written: the whole prompt, or one message of a chat.
    text: String,
    chat: Option<ChatDraft>,
    /// Whether the user interface should show `text` selected in its input field, or with the caret at the end. This is
    /// `Some` from when the program changes `text` until the user interface has copied it into the field.
    opening: Option<Opening>,
    /// Whether the user has changed the text.
    pub is_edited: bool,
    /// Whether the editor still contains the example prompt that the program started with, selected and unchanged. In
    /// that state the Space key draws a token instead of typing a space.
    pub is_example: bool,
    /// The edited text as tokens, with any warning, or the error from tokenising it. It is `None` until the model's
    /// tokenizer has loaded.
    pub prompt: Option<Result<(Prefix, Option<&'static str>)>>,
    /// A temporary tree of paths that contains only the edited prompt, and the node of that prompt's last token. The
    /// map is built from this tree while the user types.
    pub tree: Option<(Tree, NodeId)>,
}

/// How the prompt editor's text is presented when it is first put into the user interface's input field.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    /// The prompt editor opens with its text selected, so typing replaces the text.
    Selected,
    /// The prompt editor opens with the caret at the end, so typing adds to the text.
    CursorAtEnd,
}

/// A chat that is being edited. If the chat has no system message, or no final assistant message with opening words for
/// the model's reply, an empty message of that kind is added for the user to fill in.
struct ChatDraft {
    chat: Chat,
    /// The index in `chat.messages` of the message that is being edited.
    index: usize,
    /// Whether the original chat had an empty system message. If it didn't, a system message that the user leaves empty
    /// is removed from the result.
    keeps_empty_system: bool,
}

impl Editor {
    pub fn of_text(text: &str) -> Self {
        Self {
            text: text.into(),
            chat: None,
            opening: Some(Opening::Selected),
            is_edited: false,
            is_example: false,
            prompt: None,
            tree: None,
        }
    }

    /// Creates an editor for a chat, starting on the user's last message.
    pub fn of_chat(chat: &Chat) -> Self {
        let keeps_empty_system = chat.system() == Some("");
        let mut chat = chat.clone().with_system(chat.system().unwrap_or_default());
        if chat.reply_start().is_none() {
            chat.messages.push(ChatMessage::new(ASSISTANT, ""));
        }
        let index = chat.question_index().unwrap_or(0);
        let editor = Self::of_text(&chat.messages[index].content);
        Self { chat: Some(ChatDraft { chat, index, keeps_empty_system }), ..editor }
    }

    pub fn is_chat(&self) -> bool {
        self.chat.is_some()
    }

    /// Returns the chat's messages and the index of the message that is being edited, or `None` if the prompt isn't a
    /// chat.
    pub fn messages(&self) -> Option<(&[ChatMessage], usize)> {
        self.chat.as_ref().map(|draft| (&draft.chat.messages[..], draft.index))
    }

    pub fn input(&self) -> Input {
        self.written().into()
    }

    pub fn written(&self) -> Draft {
        let Some(ChatDraft { chat, index, keeps_empty_system }) = &self.chat else {
            return Draft::Text(self.text.clone());
        };
        let mut chat = chat.clone();
        chat.messages[*index].content.clone_from(&self.text);
        if chat.reply_start() == Some("") {
            chat.messages.pop();
        }
        if chat.system() == Some("") && !keeps_empty_system {
            chat.messages.remove(0);
        }
        Draft::Chat(chat)
    }

    /// Returns the edited text as tokens, or `None` if tokenising failed or the tokenizer hasn't loaded.
    pub fn prefix(&self) -> Option<&Prefix> {
        self.prompt.as_ref()?.as_ref().ok().map(|(prefix, _)| prefix)
    }

    /// If the program, and not the user's typing, has changed the prompt editor's text, returns that text and whether
    /// to show it selected. The user interface puts the text into its input field. Each change is returned only once.
    pub fn take_opening(&mut self) -> Option<(&str, Opening)> {
        Some((&self.text, self.opening.take()?))
    }

    /// Deselects the editor's text and puts the cursor at its end, so that typing adds to the text instead of replacing
    /// it.
    pub fn drop_selection(&mut self) {
        self.opening = Some(Opening::CursorAtEnd);
        self.is_example = false;
    }

    /// Replaces the prompt editor's text with the current contents of the user interface's input field.
    pub fn set_text(&mut self, text: String) {
        self.is_example = false;
        self.is_edited |= text != self.text;
        self.text = text;
    }

    /// Switches to editing the chat's previous or next message, depending on `way`, and wraps around at the ends.
    pub fn edit_other_message(&mut self, way: Way) {
        let Some(ChatDraft { chat, index, .. }) = &mut self.chat else { return };
        chat.messages[*index].content = std::mem::take(&mut self.text);
        *index = way.around(*index, chat.messages.len());
        self.text.clone_from(&chat.messages[*index].content);
        self.opening = Some(Opening::Selected);
    }
}
