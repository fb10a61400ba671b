//! The prompt editor. The chart follows its draft.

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
    /// Set while the front end has yet to put `text` into its own field, because the session has changed it.
    opening: Option<Opening>,
    /// Whether the user has changed the text.
    pub is_edited: bool,
    /// Whether the editor still holds the selected example with which the program started. Space then draws.
    pub is_example: bool,
    /// The text as the model would read it, with any warning. It is `None` until there is a tokenizer.
    pub prompt: Option<Result<(Prefix, Option<&'static str>)>>,
    /// A tree that holds only the draft, with the draft's end. The map grows from it while the user types.
    pub tree: Option<(Tree, NodeId)>,
}

/// How a text first stands in a front end's field.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    /// The text is selected, so typing replaces it.
    Selected,
    /// The cursor is at the end, so typing adds to the text.
    CursorAtEnd,
}

/// A chat, with a system message and a reply's start to fill in where it has none.
struct ChatDraft {
    chat: Chat,
    /// The message that is being written.
    index: usize,
    /// Whether the chat came with an empty system message. If it didn't, an empty one is dropped.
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

    /// Opens the editor on the user's last message.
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

    /// A chat's messages, and the index of the one that is being written.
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

    /// The draft's tokens, if the model can read it.
    pub fn prefix(&self) -> Option<&Prefix> {
        self.prompt.as_ref()?.as_ref().ok().map(|(prefix, _)| prefix)
    }

    /// Gives the text once after the session has changed it, for the front end to put into its field.
    pub fn take_opening(&mut self) -> Option<(&str, Opening)> {
        Some((&self.text, self.opening.take()?))
    }

    /// From now on, typing adds to the text.
    pub fn drop_selection(&mut self) {
        self.opening = Some(Opening::CursorAtEnd);
        self.is_example = false;
    }

    /// Takes over what the front end's field holds now.
    pub fn set_text(&mut self, text: String) {
        self.is_example = false;
        self.is_edited |= text != self.text;
        self.text = text;
    }

    /// Goes on to the neighbouring message of a chat.
    pub fn edit_other_message(&mut self, way: Way) {
        let Some(ChatDraft { chat, index, .. }) = &mut self.chat else { return };
        chat.messages[*index].content = std::mem::take(&mut self.text);
        *index = way.around(*index, chat.messages.len());
        self.text.clone_from(&chat.messages[*index].content);
        self.opening = Some(Opening::Selected);
    }
}
