//! Reading text files as editors save them, and writing files whole or not at all.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;

use super::format::count;

/// The text of a file, with `\n` line ends. `-` is standard input.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let read = || {
        if path == Path::new("-") {
            return decode(std::io::stdin().lock(), limit);
        }
        ensure!(!path.is_dir(), "it is a folder, not a file");
        decode(File::open(path)?, limit)
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

fn decode(source: impl Read, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is over the limit of {} MB", count(limit as usize / 1_000_000));
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed && !text.contains('\0'), "it isn't Unicode text; save it as UTF-8");
    Ok(unix_line_ends(&text))
}

pub fn unix_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Replaces `path` in one step, so that a crash or a full disk leaves the old file as it was.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        // A link keeps pointing at the new content, and a device is written to, never replaced.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if target.exists() && !target.is_file() {
            return std::fs::write(target, content);
        }
        let mut file = AtomicWriteFile::open(target)?;
        file.write_all(content)?;
        file.commit()
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// A path typed inside the program, where no shell expands `~/`.
pub fn typed_path(text: &str) -> PathBuf {
    let in_home = text.trim().strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| text.trim().into())
}

/// Tells whether a file has been written since it was last looked at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileVersion {
    modified: Option<SystemTime>,
    length: u64,
}

impl FileVersion {
    /// `None` if there is no ordinary file to lose.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some(Self { modified: file.modified().ok(), length: file.len() })
    }
}
