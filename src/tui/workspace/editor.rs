//! The prompt editor. The chart follows its draft.

use anyhow::{Result, ensure};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{CursorMove, TextArea};

use crate::limits;
use crate::scorer::Prefix;
use crate::text::format;

pub struct Editor {
    pub area: TextArea<'static>,
    /// The text as the model would read it, with any warning; `None` until there is a tokenizer.
    pub draft: Option<Result<(Prefix, Option<&'static str>)>>,
}

impl Editor {
    /// The text starts selected, so that typing replaces it.
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::from(text.split('\n'));
        area.set_hard_tab_indent(true);
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        if !text.is_empty() {
            area.select_all();
        }
        Self { area, draft: None }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// The draft's tokens, if the model can read it.
    pub fn prefix(&self) -> Option<&Prefix> {
        self.draft.as_ref()?.as_ref().ok().map(|(prefix, _)| prefix)
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        let control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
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
    }

    pub fn paste(&mut self, pasted: &str) -> Result<()> {
        ensure!(
            self.text().len() + pasted.len() <= limits::EDITOR_BYTES,
            "the editor takes {} bytes; use --file for a longer prompt",
            format::count(limits::EDITOR_BYTES)
        );
        self.area.insert_str(pasted);
        Ok(())
    }
}
