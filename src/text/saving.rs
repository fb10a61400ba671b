//! Writing files whole or not at all. Every file that the program writes for a user goes through here.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::inputs::{self, Content};

const TEMPORARY_PREFIX: &str = ".neartie-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Replaces `path` in one step, so that a crash or a full disk leaves the old file as it was.
/// A file that the program has read is refused.
pub fn write_whole(path: &Path, content: Content, bytes: &[u8]) -> Result<()> {
    inputs::check_output(path, content)?;
    replace(path, bytes, false).with_context(|| format!("can't write {}", path.display()))
}

/// Like `write_whole`, for saved work that only its owner may read.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    inputs::check_output(path, Content::SavedWork)?;
    replace(path, bytes, true).with_context(|| format!("can't write {}", path.display()))
}

/// Takes all rights on a file or folder from other users. Windows keeps each user's data private by itself.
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
    // A link keeps pointing at the new content, and a device is written to, never replaced.
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    if target.exists() && !target.is_file() {
        return fs::write(target, content);
    }
    let folder = target.parent().unwrap_or(&target);
    sweep(folder);
    let mut builder = tempfile::Builder::new();
    let mut temporary =
        builder.prefix(TEMPORARY_PREFIX).suffix(TEMPORARY_SUFFIX).make_in(folder, |path| File::create_new(path))?;
    // The lock tells other programs that this file is in use. Some file systems have none.
    let _ = temporary.as_file().try_lock();
    if let Ok(old) = target.metadata() {
        // Nor do all have permissions.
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

/// Windows can't replace a file that another program has open. A virus scanner soon lets go, and a spreadsheet doesn't.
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

/// Removes the temporary files of saves that were killed. A failure here doesn't matter to the save.
fn sweep(folder: &Path) {
    let is_ours = |name: &str| name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_ours) && is_abandoned(&entry.path()).unwrap_or(false) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A file that is new and empty may be just about to be locked.
fn is_abandoned(path: &Path) -> io::Result<bool> {
    let file = path.symlink_metadata()?;
    let is_old = file.modified()?.elapsed().is_ok_and(|age| age > Duration::from_secs(60));
    Ok(file.is_file() && (file.len() > 0 || is_old) && File::open(path)?.try_lock().is_ok())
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
