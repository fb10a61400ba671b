//! An editable text field. Every input in the interface uses it, so the editing keys are the same everywhere.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui_textarea::{CursorMove, TextArea};

use super::canvas::{Canvas, Cut, Target, span};
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::limits;
use crate::text::{cells, one_line};

pub struct TypedText {
    area: TextArea<'static>,
}

impl TypedText {
    /// Makes a text field that holds `text`, with the caret at the end. With `is_selected`, the text starts out
    /// selected, so typing replaces it.
    pub fn new(text: &str, is_selected: bool) -> Self {
        let mut area = TextArea::from(text.split('\n'));
        area.set_hard_tab_indent(true);
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        if is_selected && !text.is_empty() {
            area.select_all();
        }
        Self { area }
    }

    pub fn area(&self) -> &TextArea<'static> {
        &self.area
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_selected(&self) -> bool {
        self.area.is_selecting()
    }

    pub fn drop_selection(&mut self) {
        self.area.cancel_selection();
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        let is_control = key.modifiers == KeyModifiers::CONTROL;
        match key.code {
            KeyCode::Char('j') if is_control => self.area.insert_newline(),
            KeyCode::Char('u') if is_control => _ = self.area.clear(),
            KeyCode::Left | KeyCode::Right | KeyCode::Up | KeyCode::Down | KeyCode::Home | KeyCode::End => {
                self.area.cancel_selection();
                self.area.input(KeyEvent { modifiers: key.modifiers - KeyModifiers::SHIFT, ..key });
            }
            // Windows reports AltGr as Ctrl+Alt, so type the character, and don't treat the key as a shortcut.
            KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) => {
                self.area.insert_char(c)
            }
            _ => _ = self.area.input(key),
        }
    }

    /// Inserts `pasted` at the caret. Returns false, and inserts nothing, if the text would become longer than
    /// `limits::EDITOR_BYTES`.
    pub fn paste(&mut self, pasted: &str) -> bool {
        let fits = self.text().len() + pasted.len() <= limits::EDITOR_BYTES;
        if fits {
            self.area.insert_str(pasted);
        }
        fits
    }

    /// Paints the field's text on one row, shortened so that the caret is visible, and returns the unused part of the
    /// row.
    pub fn draw(&self, canvas: &mut Canvas, row: Rect) -> Rect {
        let (cursor, lines) = (self.area.cursor(), self.area.lines());
        let earlier: usize = lines[..cursor.0].iter().map(|line| line.chars().count() + 1).sum();
        let text = self.text();
        let (before, after) =
            text.split_at(text.char_indices().nth(earlier + cursor.1).map_or(text.len(), |(at, _)| at));
        let style = if self.is_selected() { REVERSED } else { BOLD };
        let after = cells::head(&one_line(after), row.cells() / 2);
        let before = cells::tail(&one_line(before), row.cells().saturating_sub(cells::width(&after) + 3));
        let row = canvas.put(row, before, style);
        canvas.target(row, Target::Caret);
        canvas.spans(row, [span("▌", BOLD), span(after, style), span("  ", PLAIN)])
    }
}
