//! Detects when a key is being held down. Most terminals send its repeats as ordinary presses, so only their timing
//! shows the difference.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind};

/// The longest interval between two presses that still count as repeats of a held key. Keyboards repeat 10 to 60 times
/// a second, which is faster than a person keeps tapping.
const SLOWEST_REPEAT: Duration = Duration::from_millis(110);
/// Presses that are closer together than this don't count as repeats of a held key. They come from a script, or were
/// delayed and then arrived together.
const BURST: Duration = Duration::from_millis(8);
const REPEATS_TO_BE_SURE: usize = 3;

#[derive(Default)]
pub struct HeldKeys {
    last: Option<(KeyCode, Instant)>,
    repeats: usize,
}

impl HeldKeys {
    /// Returns the key event, with its kind changed to `Repeat` if the timing of recent presses shows that the key is
    /// being held down.
    pub fn mark(&mut self, key: KeyEvent, now: Instant) -> KeyEvent {
        match self.last.replace((key.code, now)) {
            Some((code, then))
                if code == key.code && key.kind != KeyEventKind::Release && now - then <= SLOWEST_REPEAT =>
            {
                self.repeats += usize::from(now - then >= BURST);
            }
            _ => self.repeats = 0,
        }
        if self.repeats >= REPEATS_TO_BE_SURE { KeyEvent { kind: KeyEventKind::Repeat, ..key } } else { key }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_steady_stream_of_one_key_is_held() {
        let repeats = |keys: &str, milliseconds: u64| {
            let mut held = HeldKeys::default();
            let mut now = Instant::now();
            let is_repeat = |&c: &char| {
                now += Duration::from_millis(milliseconds);
                held.mark(KeyCode::Char(c).into(), now).kind == KeyEventKind::Repeat
            };
            keys.chars().filter(is_repeat).count()
        };
        assert_eq!(repeats("aaaaaaaa", 33), 5);
        assert_eq!([repeats("aaaaaaaa", 0), repeats("aaaaaaaa", 150), repeats("aaabaaab", 33)], [0; 3]);
    }
}
