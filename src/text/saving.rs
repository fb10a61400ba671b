//! Writes files atomically: either whole or not at all. Every file that the program writes for a user goes through this
//! module.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::inputs::{self, Content};

const TEMPORARY_PREFIX: &str = ".neartie-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Writes `bytes` to `path` atomically, so that a crash or a full disk leaves the old file as it was. It fails if that
/// would overwrite one of the program's input files.
pub fn write_whole(path: &Path, content: Content, bytes: &[u8]) -> Result<()> {
    inputs::check_output(path, content)?;
    replace(path, bytes, false).with_context(|| format!("can't write {}", path.display()))
}

/// Writes saved work atomically, as `write_whole` does, to a file that only its owner may read.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    inputs::check_output(path, Content::SavedWork)?;
    replace(path, bytes, true).with_context(|| format!("can't write {}", path.display()))
}

/// On Unix, removes all of other users' permissions on a file or folder. Windows needs no such change, as it keeps each
/// user's data private by default.
pub fn make_private(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = path.metadata()?.permissions().mode();
        if mode & 0o077 != 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(mode & 0o700))?;
        }
    }
    path.metadata().map(drop)
}

fn replace(path: &Path, content: &[u8], is_private: bool) -> io::Result<()> {
    // Resolve symbolic links, so that the file behind a link is replaced and the link stays. A device or a pipe is
    // written to directly, and never replaced.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    if target.exists() && !target.is_file() {
        return fs::write(target, content);
    }
    let folder = target.parent().unwrap_or(&target);
    sweep(folder);
    let mut builder = tempfile::Builder::new();
    let mut temporary =
        builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX).make_in(folder, |path| File::create_new(path))?;
    // Lock the temporary file, so that other neartie processes don't delete it as a leftover from a crashed save. A
    // failure is ignored, as some file systems have no locks.
    let _ = temporary.as_file().try_lock();
    if let Ok(old) = target.metadata() {
        // Keep the old file's permissions. A failure is ignored, as some file systems have no permissions.
        let _ = temporary.as_file().set_permissions(old.permissions());
    }
    if is_private {
        make_private(temporary.path())?;
    }
    temporary.as_file_mut().write_all(content)?;
    temporary.as_file().sync_all()?;
    rename(temporary.path(), &target)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Renames a file, and on Windows retries briefly if access is denied. Windows can't replace a file that another
/// program has open. A virus scanner soon closes the file, but a spreadsheet program doesn't, so the last failure asks
/// the user to close it.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for _ in 0..10 {
        match fs::rename(from, to) {
            Err(error) if cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) => {
                std::thread::sleep(Duration::from_millis(30));
            }
            renamed => return renamed,
        }
    }
    Err(io::Error::other("it is read-only, or another program has it open; close it there"))
}

/// Removes the temporary files that killed processes left in `folder` in the middle of a save. Errors are ignored, as
/// they don't affect the current save.
fn sweep(folder: &Path) {
    let is_ours = |name: &str| name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_ours) && is_abandoned(&entry.path()).unwrap_or(false) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Whether this temporary file was left behind by a save that never finished. That is so if no process holds the file's
/// lock. A file that is empty and under a minute old doesn't count, as its writer may be just about to lock it.
fn is_abandoned(path: &Path) -> io::Result<bool> {
    let file = path.symlink_metadata()?;
    let is_old = file.modified()?.elapsed().is_ok_and(|age| age > Duration::from_secs(60));
    Ok(file.is_file() && (file.len() > 0 || is_old) && File::open(path)?.try_lock().is_ok())
}

/// A file's modification time and length. Comparing two of these shows whether the file was written in between.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileVersion {
    modified: Option<SystemTime>,
    length: u64,
}

impl FileVersion {
    /// Reads the file's current modification time and length. Returns `None` if there is no regular file at `path`, so
    /// that a write there would lose nothing.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some(Self { modified: file.modified().ok(), length: file.len() })
    }
}
