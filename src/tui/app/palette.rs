//! The `:` menu, in which the user searches for any action by name. Most of its entries are built from the key
//! bindings.

use crossterm::event::{KeyCode, KeyEvent};
use strum::VariantArray;

use super::keymap::{self, MENU_ONLY};
use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::workspace::state::Workspace;
use crate::tui::binding::Binding;
use crate::tui::screens;
use crate::tui::widgets::line::TypedText;

#[derive(Clone)]
pub struct NamedAction {
    pub name: String,
    pub key: String,
    pub action: Action,
    /// The screen to switch to before this action is carried out, or `None` if the action works on the current screen.
    pub screen: Option<ScreenId>,
    /// Extra words by which a search finds this entry. The menu doesn't show them.
    other_words: &'static str,
}

pub struct Palette {
    entries: Vec<NamedAction>,
    pub query: TypedText,
    pub selected: usize,
}

impl Palette {
    pub fn new(workspace: &Workspace) -> Self {
        let shown = workspace.desk.screen;
        let keyless = |(action, name): (Action, &str)| NamedAction {
            name: name.into(),
            key: String::new(),
            action,
            screen: None,
            other_words: "",
        };
        let mut entries: Vec<NamedAction> = MENU_ONLY.map(keyless).into();
        let mut add = |bindings: Vec<Binding>, screen: Option<ScreenId>| {
            let owner = screen.map(|screen| format!("{screen:?}: ")).unwrap_or_default();
            for binding in &bindings {
                entries.extend(binding.entries().map(|(key, name, &action)| NamedAction {
                    name: format!("{owner}{name}"),
                    key,
                    action,
                    screen,
                    other_words: binding.short,
                }));
            }
        };
        add(keymap::bindings(shown), None);
        // The Explain, Diff and Room screens each need some input before they open, so their actions aren't offered
        // from other screens.
        let can_show = |other| {
            !matches!(other, ScreenId::Explain | ScreenId::Diff | ScreenId::Room)
                && Action::Show(other).check(shown, workspace).is_ok()
        };
        for &other in ScreenId::VARIANTS.iter().filter(|&&other| other != shown && can_show(other)) {
            add((screens::of(other).keys)(), Some(other));
        }
        entries.extend(
            keymap::additions().map(|addition| NamedAction { other_words: "sampler stage loop", ..keyless(addition) }),
        );
        entries.retain(|entry| entry.action.check(entry.screen.unwrap_or(shown), workspace).is_ok());
        Self { entries, query: TypedText::new("", false), selected: 0 }
    }

    /// Returns the menu entries that contain every word of the query. Entries whose names start with the query come
    /// first.
    pub fn matches(&self) -> Vec<&NamedAction> {
        let query = self.query.text().to_lowercase();
        let holds_all = |entry: &&NamedAction| {
            let words = format!("{} {}", entry.name, entry.other_words).to_lowercase();
            query.split_whitespace().all(|word| words.contains(word))
        };
        let mut matches: Vec<&NamedAction> = self.entries.iter().filter(holds_all).collect();
        matches.sort_by_key(|entry| !entry.name.to_lowercase().starts_with(query.trim()));
        matches
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        let count = self.matches().len().max(1);
        let selected = std::mem::take(&mut self.selected);
        match key.code {
            KeyCode::Up => self.selected = (selected + count - 1) % count,
            KeyCode::Down | KeyCode::Tab => self.selected = (selected + 1) % count,
            _ => self.query.type_key(key),
        }
    }
}
