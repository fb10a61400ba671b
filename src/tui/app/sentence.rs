//! Tells a sentence from commands. Many letters are keys, and each does its job at once; what follows may show that it was a word's.

use std::time::Duration;

use crate::sampling::Sampling;
use crate::tui::input::slider::Slider;
use crate::tui::workspace::history::Bookmark;
use crate::tui::workspace::state::Look;

/// After a longer pause, a key starts afresh.
pub const LONGEST_PAUSE: Duration = Duration::from_millis(2000);
/// Quicker than anyone reads a dialog that has just opened, and slower than a script.
const TYPING: std::ops::Range<Duration> = Duration::from_millis(8)..Duration::from_millis(450);
const SLIDER_KEYS: &str = "tkpm";

/// The characters since the last pause, and how things stood before them.
pub struct KeyRun {
    pub text: String,
    /// Whether it began at a prompt that nothing follows yet, where a sentence is likeliest.
    pub is_at_start: bool,
    pub bookmark: Bookmark,
    pub look: Look,
    pub focus: Slider,
    pub last_on: Sampling,
}

impl KeyRun {
    pub fn starts_doubled(&self) -> bool {
        matches!(self.text.as_bytes(), [first, second, ..] if first.is_ascii() && first.eq_ignore_ascii_case(second))
    }
}

/// Whether these keys, all of which have a job, are the start of a sentence. `pause` came before the last.
pub fn is_sentence(keys: &str, pause: Duration) -> bool {
    let is_slider = |c: char| SLIDER_KEYS.contains(c.to_ascii_lowercase());
    let keys: Vec<char> = keys.chars().collect();
    match keys[..] {
        // These open a line to type in, which takes what comes after a look at it.
        ['e' | 's', second] => second.is_lowercase() && TYPING.contains(&pause),
        ['s', .., last] => last == ' ',
        ['e', ..] => false,
        [first, second, ..] if first.eq_ignore_ascii_case(&second) => false,
        [.., 'a' | 'e' | 'o'] if keys.len() > 1 => true,
        ['a' | 'o' | 'E', _, ..] => true,
        // An undo may follow any key, and come before a slider.
        [.., 'u' | 'U', last] => !is_slider(last) && !last.eq_ignore_ascii_case(&'u'),
        [.., 'u', _, ' '] => true,
        [first, second, ..] => first.is_uppercase() && second.is_lowercase() && !is_slider(second) && second != 'u',
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_told_from_sliders_draws_and_undo() {
        let is_any = |keys: &str| (1..=keys.len()).any(|end| is_sentence(&keys[..end], Duration::from_millis(600)));
        for word in ["To", "Pa", "Mr", "a c", "once", "Tues", "Put ", "Ev", "La", "gre", "so ", "under"] {
            assert!(is_any(word), "{word}");
        }
        for keys in ["t", "tttT", "Tt", "Tk", "tkp", "t  ", "r d", "Tu", "tut", "uuU", "ttte", "enew", "sreport"] {
            assert!(!is_any(keys), "{keys}");
        }
    }
}
