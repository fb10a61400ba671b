//! Reads the terminal's input events, and filters out fragments of escape sequences that would be mistaken for key
//! presses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::held_keys::HeldKeys;
use super::windows_keys::WindowsKeys;
use crate::tui::app::message::Message;

/// On Windows, key events that follow each other within this time are read as one batch, which may be a paste. Typed
/// keys come further apart.
const PASTE_GAP: Duration = Duration::from_millis(4);

/// How long to wait after an ESC byte for the rest of an escape sequence. It is long enough even for a slow connection.
const ESCAPE_GAP: Duration = Duration::from_millis(50);

/// How often the keyboard thread checks whether it should stop. On Unix the interval is very long, because a signal
/// wakes the thread instead.
const LOOK_UP: Duration = if cfg!(unix) { Duration::from_secs(3600) } else { Duration::from_millis(100) };

/// Reads the terminal's input on a background thread until this value is dropped. Anything typed after that is left for
/// the next reader, such as the shell.
pub struct Keyboard {
    is_stopping: Arc<AtomicBool>,
    /// A channel that closes when the keyboard thread ends, so that `drop` can wait for it.
    ended: Receiver<()>,
}

impl Keyboard {
    /// Starts the reading thread. `on_loss` is called if the terminal goes away.
    pub fn start(tell: impl Fn(Message) + Send + 'static, on_loss: impl FnOnce() + Send + 'static) -> Self {
        let (alive, ended) = channel();
        let is_stopping = Arc::new(AtomicBool::new(false));
        let watched = is_stopping.clone();
        std::thread::spawn(move || {
            if read(tell, &watched).is_err() {
                on_loss();
            }
            drop(alive);
        });
        Self { is_stopping, ended }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        // Wake the keyboard thread with SIGWINCH, which it reads as a resize of the window, so that it sees the stop
        // flag.
        #[cfg(unix)]
        let _ = signal_hook::low_level::raise(signal_hook::consts::SIGWINCH);
        let _ = self.ended.recv_timeout(Duration::from_millis(500));
    }
}

fn read(tell: impl Fn(Message), is_stopping: &AtomicBool) -> std::io::Result<()> {
    let mut held_keys = HeldKeys::default();
    let mut windows_keys = WindowsKeys::default();
    let mut late_answer = LateAnswer::default();

    while !is_stopping.load(Ordering::SeqCst) {
        if !crossterm::event::poll(LOOK_UP)? {
            continue;
        }
        let mut events = vec![crossterm::event::read()?];
        if events[0] == Event::Key(KeyCode::Esc.into()) && crossterm::event::poll(ESCAPE_GAP)? {
            events.push(crossterm::event::read()?);
            if events[1] == Event::Key(KeyCode::Char('[').into()) {
                events = torn_sequence(events)?;
            }
        }
        if cfg!(windows) {
            while crossterm::event::poll(PASTE_GAP)? {
                events.push(crossterm::event::read()?);
            }
            events = windows_keys.read(events);
        }
        for event in events {
            match event {
                Event::Key(key) if late_answer.takes(key) => {}
                Event::Key(key) => tell(Message::Event(Event::Key(held_keys.mark(key, Instant::now())))),
                other => tell(Message::Event(other)),
            }
        }
    }
    Ok(())
}

/// Reads the rest of an escape sequence whose start, `ESC [`, arrived as two separate key presses. An arrow key's
/// sequence is returned as that key, and any other sequence, such as a mouse report, is dropped. If the keys don't form
/// a sequence, they are returned unchanged.
fn torn_sequence(mut events: Vec<Event>) -> std::io::Result<Vec<Event>> {
    while crossterm::event::poll(ESCAPE_GAP)? {
        let event = crossterm::event::read()?;
        let last = event.as_key_event().and_then(|key| key.code.as_char());
        events.push(event);
        let arrow = match last {
            Some('0'..='?') => continue,
            Some('A') => KeyCode::Up,
            Some('B') => KeyCode::Down,
            Some('C') => KeyCode::Right,
            Some('D') => KeyCode::Left,
            Some('@'..='~') => return Ok(Vec::new()),
            _ => break,
        };
        return Ok(vec![Event::Key(arrow.into())]);
    }
    Ok(events)
}

/// Recognises the terminal's response to the query about its colours, if that arrives after the query has timed out, so
/// that it isn't handled as typing. A response looks like `ESC ] 11;rgb:ffff/ffff/ffff BEL`, and crossterm reads it as
/// `Alt-]`, one key for each character, and then `Ctrl-G` or `Alt-\`.
#[derive(Default)]
struct LateAnswer {
    so_far: Option<String>,
}

impl LateAnswer {
    fn takes(&mut self, key: KeyEvent) -> bool {
        let so_far = self.so_far.take();
        let KeyCode::Char(c) = key.code else { return false };
        if c == ']' && key.modifiers == KeyModifiers::ALT {
            self.so_far = Some(String::new());
            return true;
        }
        let Some(mut text) = so_far else { return false };
        if matches!((c, key.modifiers), ('g', KeyModifiers::CONTROL) | ('\\', KeyModifiers::ALT)) {
            return true;
        }
        text.push(c);
        let goes_on =
            ["10;", "11;"].iter().any(|start| start.starts_with(&text) || text.starts_with(start)) && text.len() < 40;
        self.so_far = goes_on.then_some(text);
        goes_on
    }
}
