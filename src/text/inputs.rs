//! Records the files that this process has read, so that no output overwrites one of them.
//!
//! The record is global because that guarantee covers the whole process: prompts, logs, baselines and models are read
//! in many places and on several threads, and every write must be checked against all of those files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

/// The kind of content that a file has, which decides whether the program may overwrite the file after reading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// The file contains a saved exploration or the user's preferences. The program reads such a file in order to write
    /// a newer version in its place, so overwriting it is allowed.
    SavedWork,
    Other,
}

#[derive(Debug, thiserror::Error)]
#[error("the output would replace {}, which this command reads; choose another name", .0.display())]
pub struct ReplacesInput(PathBuf);

/// Locks and returns the record of the files that this process has read. The keys are canonical paths, so that a
/// symbolic link or another spelling of a path counts as the same file.
fn files_read() -> MutexGuard<'static, BTreeMap<PathBuf, Content>> {
    static FILES: Mutex<BTreeMap<PathBuf, Content>> = Mutex::new(BTreeMap::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens a file for reading, and records it as an input so that no output may overwrite it.
pub fn open(path: &Path) -> io::Result<File> {
    protect(path);
    File::open(path)
}

/// Records a file as an input, so that no output may overwrite it. Call this for a file that was read without `open`,
/// or that will be read later.
pub fn protect(path: &Path) {
    if let Ok(path) = path.canonicalize() {
        files_read().entry(path).or_insert(Content::Other);
    }
}

/// Records that an input file is a saved exploration or the preferences, so that a newer version may overwrite it.
pub fn mark_as_saved_work(path: &Path) {
    if let Ok(path) = path.canonicalize() {
        files_read().insert(path, Content::SavedWork);
    }
}

/// Fails if writing this kind of content to `path` would overwrite a file that the program has read. Saved work may
/// replace saved work, and writing to a terminal or a pipe is harmless.
pub fn check_output(path: &Path, content: Content) -> Result<()> {
    let read_as = path.canonicalize().ok().and_then(|path| files_read().get(&path).copied());
    let is_harmless = match read_as {
        None => true,
        Some(Content::SavedWork) => content == Content::SavedWork,
        Some(Content::Other) => !path.is_file(),
    };
    ensure!(is_harmless, ReplacesInput(path.into()));
    Ok(())
}
