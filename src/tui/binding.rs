//! Keys with their words. The help and the footer are made from these.

use crossterm::event::KeyCode;

use crate::session::action::Action;
use crate::session::slider::{FOCUS_KEYS, Slider};
use crate::session::way::Way;

/// One line of the help: a few keys, each with what it does.
#[derive(Clone)]
pub struct Binding {
    pub keys: Vec<(KeyCode, Action)>,
    /// The word or two that the footer shows.
    pub short: &'static str,
    pub help: String,
    /// The name of each key's action in the menu. Without names, the menu uses `help`.
    names: Vec<String>,
}

pub fn bind(keys: impl Into<Vec<(KeyCode, Action)>>, short: &'static str, help: impl Into<String>) -> Binding {
    Binding { keys: keys.into(), short, help: help.into(), names: Vec::new() }
}

pub fn nudge(slider: Slider) -> [(KeyCode, Action); 2] {
    let [down, up] = slider.keys().unwrap_or(FOCUS_KEYS);
    [(KeyCode::Char(down), Action::Nudge(slider, Way::Back)), (KeyCode::Char(up), Action::Nudge(slider, Way::Forward))]
}

impl Binding {
    /// Gives the keys as the help and the footer name them, such as `t T`.
    pub fn label(&self) -> String {
        self.keys.iter().filter_map(|&(key, _)| key_name(key)).collect::<Vec<_>>().join(" ")
    }

    pub fn has(&self, action: Action) -> bool {
        self.keys.iter().any(|&(_, bound)| bound == action)
    }

    pub fn named<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Gives the menu's entries: each key's name, what that key does in words, and its action.
    pub fn entries(&self) -> impl Iterator<Item = (String, &str, &Action)> {
        self.keys.iter().enumerate().filter_map(|(index, (key, action))| {
            Some((key_name(*key)?, self.names.get(index).unwrap_or(&self.help).as_str(), action))
        })
    }
}

/// Gives a key's name, or `None` for a second key that goes without saying.
fn key_name(key: KeyCode) -> Option<String> {
    Some(match key {
        KeyCode::BackTab | KeyCode::Delete | KeyCode::Backspace | KeyCode::Char('(' | ')') => return None,
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(c) => c.into(),
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        other => format!("{other:?}"),
    })
}
