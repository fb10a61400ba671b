//! The prompt editor. The chart follows its draft.

use anyhow::{Result, ensure};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use crate::exploration::Draft;
use crate::exploration::tree::{NodeId, Tree};
use crate::limits;
use crate::scorer::{Input, Prefix};
use crate::text::format;
use crate::token::{ASSISTANT, Chat, ChatMessage};
use crate::tui::widgets::editor::EditorView;

pub struct Editor {
    pub area: TextArea<'static>,
    chat: Option<ChatDraft>,
    /// Whether anything has been written in it.
    pub is_edited: bool,
    /// Whether it still holds the selected example with which the program started. Space then draws.
    pub is_example: bool,
    /// The text as the model would read it, with any warning; `None` until there is a tokenizer.
    pub draft: Option<Result<(Prefix, Option<&'static str>)>>,
    /// A tree that holds only the draft, with the draft's end. The map grows from it while the user types.
    pub draft_tree: Option<(Tree, NodeId)>,
}

/// A chat, with a system message and a reply's start to fill in where it has none.
struct ChatDraft {
    chat: Chat,
    /// The message that is in the text area.
    index: usize,
    /// An empty system message is dropped, unless the chat came with one.
    keeps_empty_system: bool,
}

/// The text starts selected, so that typing replaces it.
fn text_area(text: &str) -> TextArea<'static> {
    let mut area = TextArea::from(text.split('\n'));
    area.set_hard_tab_indent(true);
    area.move_cursor(CursorMove::Bottom);
    area.move_cursor(CursorMove::End);
    if !text.is_empty() {
        area.select_all();
    }
    area
}

impl Editor {
    pub fn of_text(text: &str) -> Self {
        Self { area: text_area(text), chat: None, is_edited: false, is_example: false, draft: None, draft_tree: None }
    }

    /// On the user's last message.
    pub fn of_chat(chat: &Chat) -> Self {
        let keeps_empty_system = chat.system() == Some("");
        let mut chat = chat.clone().with_system(chat.system().unwrap_or_default());
        if chat.reply_start().is_none() {
            chat.messages.push(ChatMessage::new(ASSISTANT, ""));
        }
        let index = chat.question_index().unwrap_or(0);
        let area = text_area(&chat.messages[index].content);
        Self {
            area,
            chat: Some(ChatDraft { chat, index, keeps_empty_system }),
            is_edited: false,
            is_example: false,
            draft: None,
            draft_tree: None,
        }
    }

    pub fn is_chat(&self) -> bool {
        self.chat.is_some()
    }

    pub fn input(&self) -> Input {
        self.written().into()
    }

    pub fn written(&self) -> Draft {
        let Some(ChatDraft { chat, index, keeps_empty_system }) = &self.chat else { return Draft::Text(self.text()) };
        let mut chat = chat.clone();
        chat.messages[*index].content = self.text();
        if chat.reply_start() == Some("") {
            chat.messages.pop();
        }
        if chat.system() == Some("") && !keeps_empty_system {
            chat.messages.remove(0);
        }
        Draft::Chat(chat)
    }

    pub fn view(&self) -> EditorView<'_> {
        EditorView {
            area: &self.area,
            messages: self.chat.as_ref().map(|draft| (&draft.chat.messages[..], draft.index)),
        }
    }

    /// Tab goes upwards, as the system message is the one most often wanted.
    fn edit_other_message(&mut self, upwards: bool) {
        let text = self.text();
        let Some(ChatDraft { chat, index, .. }) = &mut self.chat else { return };
        chat.messages[*index].content = text;
        *index = (*index + if upwards { chat.messages.len() - 1 } else { 1 }) % chat.messages.len();
        self.area = text_area(&chat.messages[*index].content);
    }

    fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// The draft's tokens, if the model can read it.
    pub fn prefix(&self) -> Option<&Prefix> {
        self.draft.as_ref()?.as_ref().ok().map(|(prefix, _)| prefix)
    }

    /// From now on, typing adds to the text.
    pub fn drop_selection(&mut self) {
        self.area.cancel_selection();
        self.is_example = false;
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        self.is_example = false;
        let control = key.modifiers == KeyModifiers::CONTROL;
        let before = self.written();
        match key.code {
            KeyCode::Tab | KeyCode::BackTab if self.is_chat() => self.edit_other_message(key.code == KeyCode::Tab),
            KeyCode::Char('j') if control => self.area.insert_newline(),
            KeyCode::Char('u') if control => _ = self.area.clear(),
            KeyCode::Left | KeyCode::Right | KeyCode::Up | KeyCode::Down | KeyCode::Home | KeyCode::End => {
                self.area.cancel_selection();
                self.area.input(KeyEvent { modifiers: key.modifiers - KeyModifiers::SHIFT, ..key });
            }
            // AltGr, as Windows reports it.
            KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
                self.area.insert_char(c)
            }
            _ => _ = self.area.input(key),
        }
        self.is_edited |= self.written() != before;
    }

    pub fn paste(&mut self, pasted: &str) -> Result<()> {
        ensure!(
            self.text().len() + pasted.len() <= limits::EDITOR_BYTES,
            "the editor takes {} bytes; use --file for a longer prompt",
            format::count(limits::EDITOR_BYTES)
        );
        self.is_example = false;
        self.is_edited |= self.area.insert_str(pasted);
        Ok(())
    }
}
