//! Entering and leaving the terminal's modes, on every way out.

use std::io::{Stdout, stdout};

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

/// The terminal, which is restored when this is dropped. ratatui's terminal inside is never dropped, as it would print
/// a complaint, and panic, if the window had closed.
pub struct Terminal(std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<Stdout>>>);

fn enter() -> std::io::Result<()> {
    enable_raw_mode()?;
    // An old Windows console has no bracketed paste; all else still works there.
    let _ = execute!(stdout(), EnableBracketedPaste);
    execute!(stdout(), EnterAlternateScreen, EnableMouseCapture)
}

/// Leaves each of the terminal's modes. It ignores errors, as the terminal may be gone.
fn leave() {
    let _ = execute!(stdout(), DisableBracketedPaste);
    let _ = execute!(stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = disable_raw_mode();
}

impl Terminal {
    pub fn open() -> std::io::Result<Self> {
        let default_hook = std::panic::take_hook();
        let interface = std::thread::current().id();
        std::panic::set_hook(Box::new(move |panic| {
            // Other threads' panics are caught, and shown inside the interface.
            if std::thread::current().id() == interface {
                leave();
                default_hook(panic);
            }
        }));
        let terminal = Self(std::mem::ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(stdout()))?));
        enter()?;
        Ok(terminal)
    }

    /// Draws a frame. `paint` gives the place of the caret if text is being typed, as an input method opens its window
    /// there.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer) -> Option<Position>) -> std::io::Result<()> {
        let draw = |frame: &mut ratatui::Frame| {
            if let Some(caret) = paint(frame.buffer_mut()) {
                frame.set_cursor_position(caret);
            }
        };
        self.0.draw(draw).map(drop)
    }

    /// Gives the shell its terminal back until the program is continued.
    pub fn suspend(&mut self) -> std::io::Result<()> {
        #[cfg(unix)]
        {
            leave();
            signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
            enter()?;
        }
        // Unlike `clear`, this redraws all without asking the terminal for its cursor.
        let area = self.0.get_frame().area();
        self.0.resize(area)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // After a panic, the hook has restored the terminal. Doing so again would put the cursor back over the message.
        if !std::thread::panicking() {
            leave();
        }
    }
}

/// Calls `stop` on a signal to end or when the terminal closes, and `suspend` on a signal to pause.
/// `redraw` follows a resize, which crossterm's reader misses while it waits after a key that it doesn't know.
#[cfg(unix)]
pub fn watch(
    stop: impl Fn() + Clone + Send + 'static,
    suspend: impl Fn() + Send + 'static,
    redraw: impl Fn() + Send + 'static,
) -> std::io::Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};

    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH])?;
    let on_signal = stop.clone();
    std::thread::spawn(move || {
        for signal in signals.forever() {
            match signal {
                SIGTSTP => suspend(),
                SIGWINCH => redraw(),
                _ => on_signal(),
            }
        }
    });
    // crossterm's reader spins on a hang-up, and SIGHUP may be ignored or never come.
    std::thread::spawn(move || {
        let terminal = stdout();
        let mut watched = [PollFd::new(&terminal, PollFlags::empty())];
        while poll(&mut watched, None) == Err(rustix::io::Errno::INTR) {}
        if watched[0].revents().contains(PollFlags::HUP) {
            stop();
        }
    });
    Ok(())
}

#[cfg(not(unix))]
pub fn watch(_stop: impl Fn(), _suspend: impl Fn(), _redraw: impl Fn()) -> std::io::Result<()> {
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use crate::testing::pty::Pty;

    const ON_PTY: &str = "NEARTIE_TEST_ON_PTY";

    /// Starts one of these tests again on a pty, where it fails, and checks what is left on screen.
    fn assert_restored_after(test: &str) {
        let mut command = portable_pty::CommandBuilder::new(std::env::current_exe().expect("the test binary"));
        command.args(["--nocapture", test]);
        command.env(ON_PTY, "1");
        command.env("RUST_BACKTRACE", "0");
        let mut pty = Pty::start(command);
        assert!(pty.finish() != 0 && pty.is_restored() && pty.text().contains("on purpose"), "{}", pty.text());
        assert!(pty.raw.windows(8).any(|bytes| bytes == b"\x1b[?1049h"));
    }

    #[test]
    fn a_panic_restores_the_terminal_before_its_message() {
        if std::env::var_os(ON_PTY).is_some() {
            let _terminal = super::Terminal::open();
            panic!("on purpose");
        }
        assert_restored_after("a_panic_restores_the_terminal");
    }

    #[test]
    fn an_error_restores_the_terminal_before_its_message() -> std::io::Result<()> {
        if std::env::var_os(ON_PTY).is_some() {
            let _terminal = super::Terminal::open()?;
            return Err(std::io::Error::other("on purpose"));
        }
        assert_restored_after("an_error_restores_the_terminal");
        Ok(())
    }
}
