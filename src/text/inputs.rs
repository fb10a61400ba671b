//! The files that this run of the program has read. No output may replace one of them.
//!
//! The list is global because the promise is about the whole process: prompts, logs, baselines and models are read in
//! many places and on several threads, and every write has to know of all of them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

/// What a file holds, as far as that decides whether it may be replaced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// An exploration or the preferences. The program reads these in order to write a newer version in their place.
    SavedWork,
    Other,
}

#[derive(Debug, thiserror::Error)]
#[error("the output would replace {}, which this command reads; choose another name", .0.display())]
pub struct ReplacesInput(PathBuf);

/// Each file by its canonical path, so that a link or another spelling of the name is the same file.
fn files_read() -> MutexGuard<'static, BTreeMap<PathBuf, Content>> {
    static FILES: Mutex<BTreeMap<PathBuf, Content>> = Mutex::new(BTreeMap::new());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens a file for reading, and protects it from every output.
pub fn open(path: &Path) -> io::Result<File> {
    protect(path);
    File::open(path)
}

/// Protects a file that has been read in another way, or that will be read later.
pub fn protect(path: &Path) {
    if let Ok(path) = path.canonicalize() {
        files_read().entry(path).or_insert(Content::Other);
    }
}

/// Notes that a file which was read has turned out to be saved work, so that newer saved work may replace it.
pub fn mark_as_saved_work(path: &Path) {
    if let Ok(path) = path.canonicalize() {
        files_read().insert(path, Content::SavedWork);
    }
}

/// Fails if writing this content to the path would destroy an input. A terminal or a pipe can't be destroyed.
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
