//! Converts a Windows console's input to the form that other terminals send: key presses without releases, and a paste
//! as a single event.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

/// The accents of dead keys, which modify the next letter. Windows reports a dead key as a release of one of these
/// characters, with no press, and that release must not be typed.
const ACCENTS: &str = "^`~'\"´¨";
/// The smallest number of keys that count as a paste when they arrive together. A fast typist can press two keys at
/// once, and sometimes three.
const SHORTEST_PASTE: usize = 4;

#[derive(Default)]
pub struct WindowsKeys {
    /// The characters whose keys have been pressed and not yet released.
    pressed: Vec<char>,
}

impl WindowsKeys {
    /// Converts a batch of Windows console events that arrived almost at once into key presses, or into a single paste
    /// event.
    pub fn read(&mut self, burst: Vec<Event>) -> Vec<Event> {
        let plain = |event| match event {
            Event::Key(key) => self.press(key).map(Event::Key),
            other => Some(other),
        };
        let events: Vec<Event> = burst.into_iter().filter_map(plain).collect();
        as_paste(&events).map_or(events, |text| vec![Event::Paste(text)])
    }

    fn press(&mut self, key: KeyEvent) -> Option<KeyEvent> {
        let KeyCode::Char(c) = key.code else { return Some(key).filter(|key| !key.is_release()) };
        if !key.is_release() {
            self.pressed.retain(|&down| down != c);
            self.pressed.push(c);
            // Windows reports AltGr as Ctrl+Alt, so drop those modifiers to type the character. With an ASCII letter or
            // digit, the user really did press Ctrl and Alt.
            let is_alt_gr =
                key.modifiers.contains(KeyModifiers::CONTROL | KeyModifiers::ALT) && !c.is_ascii_alphanumeric();
            return Some(if is_alt_gr { key.code.into() } else { key });
        }
        // Match this release to an earlier press, and drop it. If Shift was released first, the two may name different
        // characters, so fall back to the oldest press.
        if !self.pressed.is_empty() {
            self.pressed.remove(self.pressed.iter().position(|&down| down == c).unwrap_or(0));
            return None;
        }
        // This release had no press. A character entered with Alt and the number pad arrives like that, and should be
        // typed. Dead keys and the letters of shortcuts that Windows handled, such as Win+P, also do, and are dropped.
        (!c.is_ascii_alphanumeric() && c != ' ' && !ACCENTS.contains(c)).then(|| key.code.into())
    }
}

/// Returns the text of these key presses if they look like a paste: too many at once for typing, and not all the same
/// key, as a held key's would be. Otherwise returns `None`.
fn as_paste(presses: &[Event]) -> Option<String> {
    let character = |event: &Event| match event.as_key_event()?.code {
        KeyCode::Char(c) => Some(c),
        KeyCode::Enter => Some('\n'),
        KeyCode::Tab => Some('\t'),
        _ => None,
    };
    let text: Vec<char> = presses.iter().map(character).collect::<Option<_>>()?;
    (text.len() >= SHORTEST_PASTE && text.iter().any(|&c| c != text[0])).then(|| text.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use crossterm::event::KeyEventKind::{self, Press, Release};

    use super::*;

    fn key(c: char, kind: KeyEventKind) -> Event {
        let code = if c == '\n' { KeyCode::Enter } else { KeyCode::Char(c) };
        Event::Key(KeyEvent::new_with_kind(code, KeyModifiers::NONE, kind))
    }

    fn typed(text: &str) -> Vec<Event> {
        text.chars().flat_map(|c| [key(c, Press), key(c, Release)]).collect()
    }

    fn presses(text: &str) -> Vec<Event> {
        text.chars().map(|c| key(c, Press)).collect()
    }

    fn read(burst: Vec<Event>) -> Vec<Event> {
        WindowsKeys::default().read(burst)
    }

    #[test]
    fn several_lines_are_a_paste_and_quick_keys_or_a_held_one_are_not() {
        let pasted = [typed("one\nquit "), vec![key('é', Release)]].concat();
        assert_eq!(read(pasted), [Event::Paste("one\nquit é".into())]);
        for keys in ["t", "\n", "tk", "tk ", "tttttt"] {
            assert_eq!(read(typed(keys)), presses(keys));
        }
    }

    #[test]
    fn an_alt_code_is_typed_and_no_other_release_is() {
        assert_eq!(read(vec![key('é', Release)]), presses("é"));
        assert_eq!(read(vec![key('É', Press), key('é', Release)]), presses("É"));
        assert_eq!(read(['\n', 'p', '^'].map(|c| key(c, Release)).into()), []);
    }

    #[test]
    fn alt_gr_gives_its_character() {
        let chord = |c| Event::Key(KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL | KeyModifiers::ALT));
        assert_eq!(read(vec![chord('|'), chord('€')]), presses("|€"));
        assert_eq!(read(vec![chord('q')]), [chord('q')]);
    }
}
