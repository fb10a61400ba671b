//! Key bindings, each with its description. The help and the footer's key hints are built from them.

use crossterm::event::KeyCode;

use crate::session::action::Action;
use crate::session::slider::{FOCUS_KEYS, Slider};
use crate::session::way::Way;

/// A group of related keys, each with its action. The group takes one line in the help.
#[derive(Clone)]
pub struct Binding {
    pub keys: Vec<(KeyCode, Action)>,
    /// The word or two that describe this binding in the footer.
    pub short: &'static str,
    pub help: String,
    /// The name of each key's action in the `:` menu, in the order of `keys`. For a key without a name, the menu uses
    /// `help`.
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
    /// Returns the names of this binding's keys as the help and the footer show them, such as `t T`.
    pub fn label(&self) -> String {
        self.keys.iter().filter_map(|&(key, _)| key_name(key)).collect::<Vec<_>>().join(" ")
    }

    pub fn has(&self, action: Action) -> bool {
        self.keys.iter().any(|&(_, bound)| bound == action)
    }

    pub fn named<S: Into<String>>(self, names: impl IntoIterator<Item = S>) -> Self {
        Self { names: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Returns this binding's entries for the `:` menu. Each entry is a key's name, a description and the action.
    pub fn entries(&self) -> impl Iterator<Item = (String, &str, &Action)> {
        self.keys.iter().enumerate().filter_map(|(index, (key, action))| {
            Some((key_name(*key)?, self.names.get(index).unwrap_or(&self.help).as_str(), action))
        })
    }
}

/// Returns the name under which a key is shown, or `None` for an alternative key that the help doesn't list, such as
/// Backspace for ←.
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
