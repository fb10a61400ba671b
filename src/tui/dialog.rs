//! Whatever takes the keys for a while: the editor, a line to type in, a menu, a question, the help.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::{App, Effect, Write};
use super::editor::Editor;
use super::export::ExportKind;
use super::slider::Slider;
use crate::exploration::Input;
use crate::lesson::{self, Lesson};
use crate::limits;
use crate::scorer::{List, Typed};
use crate::text::{files, format};

const LONGEST_LINE: usize = 1000;

pub enum Dialog {
    Editor(Box<Editor>),
    Line { purpose: Purpose, text: String },
    Menu { title: &'static str, items: Vec<Item>, selected: usize },
    Replace(Write),
    Help { scroll: usize },
}

pub enum Purpose {
    Value(Slider),
    /// With the ranks that match.
    Find(Vec<usize>),
    /// With the list that is being edited.
    Scores(List),
    Save,
    Export(ExportKind),
}

pub struct Item {
    pub name: String,
    pub note: String,
    choice: Choice,
}

enum Choice {
    Prompt(String),
    Lesson(Lesson),
    Export(ExportKind),
}

impl App {
    pub(super) fn ask(&mut self, purpose: Purpose, text: &str) {
        self.playing = false;
        self.dialog = Some(Dialog::Line { purpose, text: text.into() });
    }

    pub(super) fn ask_to_save(&mut self) {
        let name = self.work.file.as_ref().map_or("exploration.json".into(), |path| path.display().to_string());
        self.ask(Purpose::Save, &name);
    }

    fn offer(&mut self, title: &'static str, items: impl Iterator<Item = Item>) {
        self.playing = false;
        self.dialog = Some(Dialog::Menu { title, items: items.collect(), selected: 0 });
    }

    pub(super) fn offer_examples(&mut self) {
        let item = |example: lesson::Example| Item {
            name: example.prompt.clone(),
            note: example.shows,
            choice: Choice::Prompt(example.prompt),
        };
        self.offer("Example prompts", lesson::examples().into_iter().map(item));
    }

    pub fn offer_lessons(&mut self) {
        let item = |lesson: Lesson| Item {
            name: lesson.title.clone(),
            note: lesson.summary.clone(),
            choice: Choice::Lesson(lesson),
        };
        self.offer("Lessons", Lesson::built_in().into_iter().map(item));
    }

    pub(super) fn offer_exports(&mut self) {
        let item = |(kind, name, note): (ExportKind, &str, &str)| Item {
            name: name.into(),
            note: note.into(),
            choice: Choice::Export(kind),
        };
        let kinds = [
            (ExportKind::DarkSvg, "SVG, dark", "this view as a picture"),
            (ExportKind::LightSvg, "SVG, light", "this view as a picture, for white slides"),
            (ExportKind::Csv, "CSV", "this view's data as a table"),
            (ExportKind::Json, "JSON", "this view's data, with every setting"),
        ];
        self.offer("Export", kinds.into_iter().map(item));
    }

    pub(super) fn paste(&mut self, pasted: &str) {
        let pasted = files::unix_line_ends(pasted);
        if self.dialog.is_none() {
            self.edit();
        }
        match &mut self.dialog {
            Some(Dialog::Editor(editor)) if editor.text().len() + pasted.len() > limits::EDITOR_BYTES => {
                self.complain(format!(
                    "the editor takes {} bytes; use --file for a longer prompt",
                    format::count(limits::EDITOR_BYTES)
                ));
            }
            Some(Dialog::Editor(editor)) => {
                editor.area.insert_str(pasted);
                self.read_draft();
            }
            Some(Dialog::Line { text, .. }) => {
                text.extend(pasted.trim_end_matches('\n').chars().take(LONGEST_LINE.saturating_sub(text.len())));
                self.find();
            }
            _ => {}
        }
    }

    /// The dialog has been taken out of the state; whatever keeps it open puts it back.
    pub(super) fn dialog_key(&mut self, dialog: Dialog, key: KeyEvent) {
        match (dialog, key.code) {
            (_, KeyCode::Esc) => {}
            (Dialog::Editor(editor), _) => self.editor_key(editor, key),
            (Dialog::Line { purpose, text }, KeyCode::Enter) => self.submit(purpose, text),
            (Dialog::Line { purpose, text }, _) => self.line_key(purpose, text, key),
            (Dialog::Menu { mut items, selected, .. }, KeyCode::Enter | KeyCode::Right) => {
                match items.swap_remove(selected).choice {
                    Choice::Prompt(text) => self.set_prompt(Input::Text(text)),
                    Choice::Lesson(lesson) => self.start_lesson(lesson),
                    Choice::Export(kind) => {
                        self.ask(Purpose::Export(kind), &format!("neartie-{}.{}", self.screen.name(), kind.ending()))
                    }
                }
            }
            (Dialog::Menu { .. }, KeyCode::Char('q')) => {}
            (Dialog::Menu { title, items, selected }, code) => {
                let by = match code {
                    KeyCode::Up => items.len() - 1,
                    code => usize::from(matches!(code, KeyCode::Down | KeyCode::Tab)),
                };
                self.dialog = Some(Dialog::Menu { title, selected: (selected + by) % items.len(), items });
            }
            (Dialog::Replace(write), KeyCode::Char('y' | 'Y')) => {
                self.effects.push(Effect::Write(Write { may_replace: true, ..write }))
            }
            (Dialog::Replace(_), _) => self.inform("Nothing was written."),
            (Dialog::Help { scroll }, KeyCode::Up) => {
                self.dialog = Some(Dialog::Help { scroll: scroll.saturating_sub(1) })
            }
            (Dialog::Help { scroll }, KeyCode::Down) => {
                self.dialog =
                    Some(Dialog::Help { scroll: (scroll + 1).min(super::widgets::overlay::hidden_help_rows(self)) });
            }
            (Dialog::Help { .. }, _) => {}
        }
    }

    fn line_key(&mut self, purpose: Purpose, mut text: String, key: KeyEvent) {
        let before = text.len();
        match (key.code, &purpose, &mut self.chart) {
            (KeyCode::Char('u'), ..) if key.modifiers == KeyModifiers::CONTROL => text.clear(),
            (KeyCode::Char(c), ..) if key.modifiers != KeyModifiers::CONTROL && before < LONGEST_LINE => text.push(c),
            (KeyCode::Backspace, ..) => _ = text.pop(),
            (KeyCode::Up | KeyCode::Down, Purpose::Find(ranks), Some(chart)) if !ranks.is_empty() => {
                let index = ranks.iter().position(|&rank| rank == chart.selected).unwrap_or(0);
                chart.selected =
                    ranks[(index + if key.code == KeyCode::Down { 1 } else { ranks.len() - 1 }) % ranks.len()];
            }
            _ => {}
        }
        let has_changed = text.len() != before;
        self.dialog = Some(Dialog::Line { purpose, text });
        if has_changed {
            self.find();
        }
    }

    /// Whole words come before parts of words, and each kind in the model's order.
    fn find(&mut self) {
        let vocabulary = self.vocabulary();
        let (Some(Dialog::Line { purpose: Purpose::Find(ranks), text }), Some(chart)) =
            (&mut self.dialog, &mut self.chart)
        else {
            return;
        };
        let typed = text.replace('␣', " ").replace("\\n", "\n").replace('↵', "\n");
        let (word, folded) = (typed.trim(), typed.to_lowercase());
        let closeness = |&id: &u32| match vocabulary.token_text(id) {
            token if token == typed || (word == typed && token.trim_start_matches(' ') == word) => Some(0),
            token if token.trim().eq_ignore_ascii_case(word) && !word.is_empty() => Some(1),
            token => (token.len() >= folded.len() && token.to_lowercase().contains(&folded)).then_some(2),
        };
        let ranked = chart.scores().top(if typed.is_empty() { 0 } else { usize::MAX });
        let mut matches: Vec<(u8, usize)> =
            ranked.iter().zip(1..).filter_map(|(id, rank)| Some((closeness(id)?, rank))).collect();
        matches.sort_unstable();
        *ranks = matches.into_iter().map(|(_, rank)| rank).collect();
        if let Some(&best) = ranks.first() {
            (chart.selected, chart.scroll) = (best, 0);
        }
    }

    fn submit(&mut self, purpose: Purpose, text: String) {
        let mut path = files::typed_path(&text);
        let content = match &purpose {
            Purpose::Find(_) => return,
            _ if text.trim().is_empty() => return,
            Purpose::Value(slider) => {
                if let Err(form) = slider.type_in(&mut self.setup, &text) {
                    self.complain(form);
                    self.ask(purpose, "");
                }
                return;
            }
            Purpose::Scores(old) => {
                let list = if let List::Logits(_) = old { List::Logits } else { List::Probs }(text.clone());
                return match Typed::try_from(list) {
                    Ok(typed) => self.set_prompt(Input::Typed(typed.into())),
                    Err(form) => {
                        self.complain(form);
                        self.ask(purpose, &text);
                    }
                };
            }
            Purpose::Save => match self.work.exploration(self.settings(), self.view_state()) {
                Some(exploration) => exploration.to_json(),
                None => return self.inform("There is nothing to save yet."),
            },
            Purpose::Export(kind)
                if path.extension().is_some_and(|ending| !ending.eq_ignore_ascii_case(kind.ending())) =>
            {
                self.complain(format!("this format's name must end in .{}", kind.ending()));
                return self.ask(purpose, &text);
            }
            Purpose::Export(kind) => {
                if path.extension().is_none() {
                    path.set_extension(kind.ending());
                }
                self.export(*kind)
            }
        };
        let Some(content) = self.attempt(content) else { return };
        let is_exploration = matches!(purpose, Purpose::Save);
        let may_replace = is_exploration && self.work.file.as_ref() == Some(&path);
        self.effects.push(Effect::Write(Write { path, content, is_exploration, may_replace }));
    }
}
