//! The `:` menu, which finds any action by name. It is made from the key bindings.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use strum::VariantArray;

use super::keymap::{self, MENU_ONLY};
use crate::exploration::ScreenId;
use crate::tui::input::action::Action;
use crate::tui::input::binding::Binding;
use crate::tui::screens::all::Screens;
use crate::tui::workspace::state::Workspace;

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub key: String,
    pub action: Action,
    /// The screen that it belongs to, if that isn't the one shown.
    pub screen: Option<ScreenId>,
    /// Found by, but not shown.
    other_words: &'static str,
}

pub struct Palette {
    entries: Vec<Entry>,
    pub query: String,
    pub selected: usize,
}

impl Palette {
    pub fn new(screens: &Screens, workspace: &Workspace) -> Self {
        let shown = workspace.screen;
        let keyless = |(action, name): (Action, &str)| Entry {
            name: name.into(),
            key: String::new(),
            action,
            screen: None,
            other_words: "",
        };
        let mut entries: Vec<Entry> = MENU_ONLY.map(keyless).into();
        let mut add = |bindings: Vec<Binding>, screen: Option<ScreenId>| {
            let owner = screen.map(|screen| format!("{screen:?}: ")).unwrap_or_default();
            for binding in &bindings {
                entries.extend(binding.entries().map(|(key, name, &action)| Entry {
                    name: format!("{owner}{name}"),
                    key,
                    action,
                    screen,
                    other_words: binding.short,
                }));
            }
        };
        add(keymap::bindings(screens.get(shown)), None);
        // Two screens are opened by their questions alone.
        let can_show = |other| {
            !matches!(other, ScreenId::Explain | ScreenId::Diff)
                && Action::Show(other).check(screens.get(shown), workspace).is_ok()
        };
        for &other in ScreenId::VARIANTS.iter().filter(|&&other| other != shown && can_show(other)) {
            add(screens.get(other).bindings(), Some(other));
        }
        entries.extend(
            keymap::additions().map(|addition| Entry { other_words: "sampler stage loop", ..keyless(addition) }),
        );
        entries.retain(|entry| entry.action.check(screens.get(entry.screen.unwrap_or(shown)), workspace).is_ok());
        Self { entries, query: String::new(), selected: 0 }
    }

    /// Those that hold every word typed. Names that start with it come first.
    pub fn matches(&self) -> Vec<&Entry> {
        let query = self.query.to_lowercase();
        let holds_all = |entry: &&Entry| {
            let words = format!("{} {}", entry.name, entry.other_words).to_lowercase();
            query.split_whitespace().all(|word| words.contains(word))
        };
        let mut matches: Vec<&Entry> = self.entries.iter().filter(holds_all).collect();
        matches.sort_by_key(|entry| !entry.name.to_lowercase().starts_with(query.trim()));
        matches
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        let count = self.matches().len().max(1);
        let selected = std::mem::take(&mut self.selected);
        match key.code {
            KeyCode::Up => self.selected = (selected + count - 1) % count,
            KeyCode::Down | KeyCode::Tab => self.selected = (selected + 1) % count,
            KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => self.query.clear(),
            KeyCode::Char(c) if self.query.len() < 100 => self.query.push(c),
            KeyCode::Backspace => _ = self.query.pop(),
            _ => self.selected = selected,
        }
    }
}
