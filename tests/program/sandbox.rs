//! A folder of its own for each test, with a tiny model in `tiny`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Output};

use portable_pty::CommandBuilder;
use serde_json::Value;

use crate::pty::Pty;
use crate::tiny::Tiny;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_neartie");

pub struct Sandbox {
    folder: tempfile::TempDir,
    env: BTreeMap<OsString, OsString>,
}

/// Arguments are separated by spaces, except within single quotes.
fn arguments(line: &str) -> Vec<&str> {
    let part = |(index, part)| if index % 2 == 1 { vec![part] } else { str::split_whitespace(part).collect() };
    line.split('\'').enumerate().flat_map(part).collect()
}

impl Sandbox {
    /// With the details on, as for someone who has pressed `.` before.
    pub fn new() -> Self {
        let sandbox = Self::first_start();
        sandbox.write("state/neartie/preferences", r#"{"details":true}"#);
        sandbox
    }

    pub fn first_start() -> Self {
        let mut sandbox = Self { folder: tempfile::tempdir().unwrap(), env: std::env::vars_os().collect() };
        Tiny::gpt2().write(&sandbox.path("tiny"));
        let state = sandbox.path("state");
        sandbox.set("XDG_STATE_HOME", &state).set("LOCALAPPDATA", &state).unset("NO_COLOR");
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.env.insert(name.into(), value.into());
        self
    }

    pub fn unset(&mut self, prefix: &str) -> &mut Self {
        self.env.retain(|name, _| !name.to_string_lossy().starts_with(prefix));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn other_program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().envs(&self.env);
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.other_program(PROGRAM);
        command.args(arguments(line));
        command
    }

    pub fn pty_command(&self, line: &str) -> CommandBuilder {
        let mut command = CommandBuilder::new(PROGRAM);
        command.args(arguments(line));
        command.cwd(self.folder.path());
        command.env_clear();
        self.env.iter().for_each(|(name, value)| command.env(name, value));
        command
    }

    pub fn pty(&self, line: &str) -> Pty {
        Pty::start(self.pty_command(line))
    }

    /// Standard output and standard error, neither of which may hold a control.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> [String; 2] {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(code), "{line}\n{stderr}");
        assert!(!stdout.chars().chain(stderr.chars()).any(|c| c.is_control() && c != '\n'), "{stdout:?} {stderr:?}");
        [stdout, stderr]
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let [stdout, _] = self.exits(0, line);
        stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// What a call prints that exits with 1.
    #[track_caller]
    pub fn failing_json(&self, line: &str) -> Value {
        let [stdout, _] = self.exits(1, &format!("{line} --json"));
        serde_json::from_str(&stdout).unwrap()
    }

    #[track_caller]
    pub fn says(&self, code: i32, line: &str, words: &str) {
        let [_, stderr] = self.exits(code, line);
        assert!(stderr.contains(words), "{line}: no {words:?} in {stderr}");
    }
}

/// A connection's own port: nothing listens there, and no other test can take it while the rest is held.
pub fn closed_port() -> (SocketAddr, (TcpListener, TcpStream)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connection = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (connection.local_addr().unwrap(), (listener, connection))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The text after the prompt in the Tree's JSON, by the first way at each fork.
pub fn first_path(tree: &Value) -> String {
    let follows = |row: &&Value| row["parent_row"].as_u64().map(|parent| parent + 1) == row["row"].as_u64();
    list(&tree["branches"])[1..].iter().take_while(follows).map(|row| row["text"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_near(seen: &Value, expected: f64, tolerance: f64) {
    assert!((seen.as_f64().unwrap() - expected).abs() <= tolerance, "{seen} isn't within {tolerance} of {expected}");
}
