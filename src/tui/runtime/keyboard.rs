//! Reads the terminal's events, without those that only look like keys.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::held_keys::HeldKeys;
use super::windows_keys::WindowsKeys;
use crate::tui::app::message::Message;

/// Pasted keys follow each other within this time, and typed ones don't.
const PASTE_GAP: Duration = Duration::from_millis(4);

/// The rest of a sequence follows its ESC within this time, even over a slow line.
const ESCAPE_GAP: Duration = Duration::from_millis(50);

/// How often the reading thread checks whether it is to stop. On Unix, a signal wakes it instead.
const LOOK_UP: Duration = if cfg!(unix) { Duration::from_secs(3600) } else { Duration::from_millis(100) };

/// Reads on a thread of its own until it is dropped. What is typed after that is for the next reader.
pub struct Keyboard {
    is_stopping: Arc<AtomicBool>,
    /// A channel that closes when the thread ends.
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
        // The reader takes this for a resize, and wakes.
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

/// Reads on after `ESC [` came as two keys. An arrow becomes itself, and a mouse report or any other sequence nothing.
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

/// A terminal's answer about its colours that comes after the wait for it, such as `ESC ] 11;rgb:ffff/ffff/ffff BEL`.
/// crossterm reads it as Alt-], one key for each character, and Ctrl-G or Alt-\.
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
