//! The prompt editor. The chart follows its draft.

use anyhow::Result;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use super::app::App;
use super::dialog::{Dialog, Purpose};
use super::work::Pending;
use crate::exploration::{Input, ScreenId};
use crate::limits;
use crate::scorer::{List, Prefix};

pub struct Editor {
    pub area: TextArea<'static>,
    /// The text as the model would read it; `None` until there is a tokenizer.
    pub draft: Option<Result<(Prefix, Option<&'static str>)>>,
}

impl Editor {
    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }
}

impl App {
    pub(super) fn edit(&mut self) {
        if let Some(typed) = self.work.source().scorer.typed_scores().cloned() {
            let (List::Logits(text) | List::Probs(text)) = &typed.list;
            return self.ask(Purpose::Scores(typed.list.clone()), text);
        }
        let text = match (&self.work.pending, self.model_info()) {
            (Some(Pending::Prompt(Input::Text(text))), _) => text.clone(),
            _ if !self.work.has_text() => String::new(),
            (_, Some(info)) => info.tokenizer.editable(&self.work.prompt().ids),
            (_, None) => self.vocabulary().text(&self.work.prompt().ids),
        };
        self.open_editor(&text);
    }

    fn open_editor(&mut self, text: &str) {
        self.halt();
        let mut area = TextArea::from(text.split('\n'));
        area.set_hard_tab_indent(true);
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        (self.screen, self.dialog) = (ScreenId::Explore, Some(Dialog::Editor(Box::new(Editor { area, draft: None }))));
        self.read_draft();
    }

    /// A prompt that the model can't read goes into the editor, to be mended.
    pub(super) fn reject_prompt(&mut self, input: &Input, error: &anyhow::Error) {
        match input {
            Input::Text(text) if text.len() <= limits::EDITOR_BYTES => self.open_editor(text),
            _ => self.open_editor(""),
        }
        self.complain(error);
    }

    pub(super) fn read_draft(&mut self) {
        let (info, arithmetic) = (self.model_info().cloned(), self.work.arithmetic());
        if let Some(Dialog::Editor(editor)) = &mut self.dialog {
            editor.draft = Input::Text(editor.text()).read(info.as_ref().map(|info| &info.tokenizer), arithmetic);
        }
    }

    pub(super) fn editor_key(&mut self, mut editor: Box<Editor>, key: KeyEvent) {
        let control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
            KeyCode::Enter if !matches!(editor.draft, Some(Err(_))) => {
                return self.set_prompt(Input::Text(editor.text()));
            }
            KeyCode::Enter => {}
            KeyCode::Char('j') if control => editor.area.insert_newline(),
            KeyCode::Char('u') if control => _ = editor.area.clear(),
            // AltGr, as Windows reports it.
            KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
                editor.area.insert_char(c)
            }
            _ => _ = editor.area.input(key),
        }
        self.dialog = Some(Dialog::Editor(editor));
        self.read_draft();
    }
}
