//! Puts the terminal into raw, full-screen mode, and restores it however the program exits or is suspended.

use std::io::{Stdout, stdout};

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

/// The terminal in full-screen mode, which is restored when this value is dropped. The ratatui `Terminal` inside is
/// never dropped, as its destructor would print an error, and panic, if the window had closed.
pub struct Terminal(std::mem::ManuallyDrop<ratatui::Terminal<CrosstermBackend<Stdout>>>);

fn enter() -> std::io::Result<()> {
    enable_raw_mode()?;
    // Ignore a failure here: an old Windows console has no bracketed paste, but everything else works there.
    let _ = execute!(stdout(), EnableBracketedPaste);
    execute!(stdout(), EnterAlternateScreen, EnableMouseCapture)
}

/// Restores the terminal by turning off each mode that `enter` turned on. Errors are ignored, as the terminal may have
/// gone.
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
            // Restore the terminal and print the panic only on the interface's own thread. Panics on other threads are
            // caught, and shown as errors inside the interface.
            if std::thread::current().id() == interface {
                leave();
                default_hook(panic);
            }
        }));
        let terminal = Self(std::mem::ManuallyDrop::new(ratatui::Terminal::new(CrosstermBackend::new(stdout()))?));
        enter()?;
        Ok(terminal)
    }

    /// Renders a frame by calling `paint`, which returns the caret's position if text is being typed. The terminal's
    /// cursor is moved there, because an input method (IME) opens its window at the cursor.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer) -> Option<Position>) -> std::io::Result<()> {
        let draw = |frame: &mut ratatui::Frame| {
            if let Some(caret) = paint(frame.buffer_mut()) {
                frame.set_cursor_position(caret);
            }
        };
        self.0.draw(draw).map(drop)
    }

    /// Suspends the program, as Ctrl-Z does, and hands the terminal back to the shell until the program is resumed. On
    /// systems other than Unix, this only repaints the screen.
    pub fn suspend(&mut self) -> std::io::Result<()> {
        #[cfg(unix)]
        {
            leave();
            signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
            enter()?;
        }
        // Force a full repaint by resizing to the same size. Unlike `clear`, this doesn't have to ask the terminal
        // where its cursor is.
        let area = self.0.get_frame().area();
        self.0.resize(area)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // After a panic, the panic hook has already restored the terminal. Doing so again would move the cursor back
        // over the panic's message.
        if !std::thread::panicking() {
            leave();
        }
    }
}

/// Starts threads that watch for signals. They call `stop` on a signal to terminate or when the terminal closes,
/// `suspend` on SIGTSTP, and `redraw` when the window is resized. Resizes are watched here because crossterm misses
/// them while it waits for more input after a key that it doesn't recognise.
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
    // Detect a closed terminal by polling it. crossterm's reader loops forever after a hang-up, and SIGHUP may be
    // ignored or never be sent.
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

    /// Runs the named test in a child process on a pseudo-terminal, where it fails on purpose. Then checks that the
    /// terminal was restored, and that the failure's message is still on screen.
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
