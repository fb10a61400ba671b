//! A program on a real pseudo-terminal. Callers wait for what is on screen, never for a time.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Pty {
    pub child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// All that the program wrote.
    pub raw: Vec<u8>,
    /// What the terminal says when it is asked for its colours.
    pub is_light: bool,
}

fn size(columns: u16, rows: u16) -> PtySize {
    PtySize { cols: columns, rows, ..PtySize::default() }
}

impl Pty {
    pub fn start(mut command: CommandBuilder) -> Self {
        command.env("TERM", "xterm-256color");
        let pair = native_pty_system().openpty(size(80, 24)).expect("a pty");
        let child = pair.slave.spawn_command(command).expect("the program starts");
        let mut reader = pair.master.try_clone_reader().expect("a reader");
        let keys = pair.master.take_writer().expect("a writer");
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut chunk = [0; 1 << 16];
            while reader.read(&mut chunk).is_ok_and(|read| read > 0 && sender.send(chunk[..read].to_vec()).is_ok()) {}
        });
        Self {
            child,
            master: pair.master,
            keys,
            output,
            parser: vt100::Parser::new(24, 80, 0),
            raw: Vec::new(),
            is_light: false,
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn text(&self) -> String {
        self.screen().rows(0, self.screen().size().1).collect::<Vec<_>>().join("\n")
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).expect("the pty is open");
        self
    }

    /// False once the program has closed the terminal.
    fn read(&mut self, deadline: Instant) -> bool {
        let Ok(chunk) = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) else {
            return false;
        };
        self.parser.process(&chunk);
        // The question may be split between chunks, or have more after it.
        const QUESTION: &[u8] = b"\x1b[c";
        let unseen = self.raw.len().saturating_sub(QUESTION.len() - 1);
        self.raw.extend(&chunk);
        if self.raw[unseen..].windows(QUESTION.len()).any(|bytes| bytes == QUESTION) {
            let (ink, paper) = if self.is_light { ("00/00/00", "ff/ff/ff") } else { ("ff/ff/ff", "00/00/00") };
            self.send(&format!("\x1b]10;rgb:{ink}\x07\x1b]11;rgb:{paper}\x07\x1b[?1;2c"));
        }
        true
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !holds(self) {
            assert!(self.read(deadline), "never saw {what}:\n{}", self.text());
        }
        self
    }

    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |pty| pty.text().contains(text))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.master.resize(size(columns, rows)).expect("the pty is open");
        // Frames for the old size may still be on their way, and the parser needs room for them.
        self.parser.screen_mut().set_size(rows.max(24), columns.max(80));
        self
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().expect("a process")
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        let sent = std::process::Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]).status();
        assert!(sent.is_ok_and(|status| status.success()));
        self
    }

    /// Whether every mode is as a shell expects it.
    pub fn is_restored(&self) -> bool {
        let screen = self.screen();
        #[cfg(unix)]
        let is_cooked =
            self.master.get_termios().is_none_or(|modes| format!("{:?}", modes.local_flags).contains("ICANON"));
        #[cfg(not(unix))]
        let is_cooked = true;
        let has_mouse = screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None;
        is_cooked && !screen.alternate_screen() && !screen.bracketed_paste() && !screen.hide_cursor() && !has_mouse
    }

    /// Reads to the end, and gives the exit code.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline) {}
        assert!(Instant::now() < deadline, "the program didn't end:\n{}", self.text());
        self.child.wait().expect("an exit status").exit_code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
