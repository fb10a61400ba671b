//! Manages one model's folder in the local cache of hub downloads. In that folder, `blobs/` stores the files under
//! their hashes, `snapshots/COMMIT/` has links to them under their real names, and `refs/` records the commit of each
//! revision.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hf_hub::{Repo, RepoType};

pub struct Cache {
    pub root: PathBuf,
    pub name: String,
    pub repo: Repo,
}

impl Cache {
    pub fn new(root: &Path, name: &str, revision: &str) -> Self {
        let repo = Repo::with_revision(name.into(), RepoType::Model, revision.into());
        Self { root: root.into(), name: name.into(), repo }
    }

    fn folder(&self) -> PathBuf {
        self.root.join(self.repo.folder_name())
    }

    fn snapshots(&self) -> hf_hub::CacheRepo {
        hf_hub::Cache::new(self.root.clone()).repo(self.repo.clone())
    }

    pub fn snapshot(&self, commit: &str) -> PathBuf {
        self.snapshots().pointer_path(commit)
    }

    /// Returns the git commit that the requested revision, such as `main`, pointed to when the model was last
    /// downloaded. Returns the revision itself if the cache has no record of it.
    pub fn known_commit(&self) -> String {
        let named = fs::read_to_string(self.folder().join("refs").join(self.repo.revision()));
        named.as_deref().map_or(self.repo.revision(), str::trim).into()
    }

    /// Returns the path of the cache folder for the git commit that was last downloaded for the requested revision of
    /// the model. The folder may not exist.
    pub fn known_snapshot(&self) -> PathBuf {
        self.snapshot(&self.known_commit())
    }

    pub fn point_revision_at(&self, commit: &str) -> io::Result<()> {
        if commit == self.repo.revision() { Ok(()) } else { self.snapshots().create_ref(commit) }
    }

    pub fn blob(&self, etag: &str) -> io::Result<PathBuf> {
        let blobs = self.folder().join("blobs");
        fs::create_dir_all(&blobs)?;
        Ok(blobs.join(etag))
    }

    /// Takes the file lock that every program sharing the cache holds while it downloads the file with this ETag. Calls
    /// `on_wait` first if another program has the lock.
    pub fn lock(&self, etag: &str, on_wait: impl FnOnce()) -> io::Result<File> {
        let folder = self.root.join(".locks").join(self.repo.folder_name());
        fs::create_dir_all(&folder)?;
        // The lock file is opened without truncation, because Windows doesn't let a locked file be truncated.
        let lock =
            File::options().write(true).create(true).truncate(false).open(folder.join(format!("{etag}.lock")))?;
        // Any other locking error is ignored, because some network file systems have no locks. If two downloads then
        // corrupt the file, its checksum shows that.
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            on_wait();
            lock.lock()?;
        }
        Ok(lock)
    }

    /// Makes the downloaded file with this ETag available under the name `file`, in the cache's folder for the given
    /// git commit of the model. Any existing file of that name is replaced.
    pub fn link(&self, etag: &str, commit: &str, file: &str) -> io::Result<()> {
        let link = self.snapshot(commit).join(file);
        fs::create_dir_all(link.parent().unwrap_or(&link))?;
        if link.symlink_metadata().is_ok() {
            fs::remove_file(&link)?;
        }
        #[cfg(unix)]
        {
            let target = format!("{}blobs/{etag}", "../".repeat(2 + file.matches('/').count()));
            if std::os::unix::fs::symlink(target, &link).is_ok() {
                return Ok(());
            }
        }
        // Where symbolic links aren't available, as on Windows or a memory stick, the file is moved instead. Hugging
        // Face's Python client does the same.
        fs::rename(self.blob(etag)?, link)
    }
}
