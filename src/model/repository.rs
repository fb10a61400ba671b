//! The `Repository` trait, which gets a model's files in the same way from a user's folder, from the cache of
//! downloads, or from the hub.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::IgnoredAny;

use super::{gguf, safetensors};
use crate::limits;
use crate::text::files;

pub trait Repository {
    /// Returns the local path of one of the model's files, after downloading it if necessary. Returns `None` if the
    /// model has no such file.
    fn get(&self, file: &str) -> Result<Option<PathBuf>>;

    /// Returns a file's size in bytes without downloading the file, or `None` if the model has no such file.
    fn size(&self, file: &str) -> Result<Option<u64>> {
        Ok(self.get(file)?.map(std::fs::metadata).transpose()?.map(|found| found.len()))
    }

    /// Lists the names of the model's files, for use in an error message. The list may be incomplete or empty.
    fn list(&self) -> Vec<String>;
}

/// A local folder that the user has given as the model.
pub struct Folder<'a>(pub &'a Path);

impl Repository for Folder<'_> {
    fn get(&self, file: &str) -> Result<Option<PathBuf>> {
        let path = self.0.join(file);
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let mut start = Vec::new();
        let read = std::fs::File::open(&path).and_then(|file| file.take(64).read_to_end(&mut start));
        read.with_context(|| format!("can't read {}", path.display()))?;
        ensure!(
            !start.starts_with(b"version https://git-lfs"),
            "{file} is only a git-lfs pointer; run git lfs pull in the folder, or give --model the hub name"
        );
        Ok(Some(path))
    }

    /// Lists the files in the folder and in its direct subfolders, because training tools often save a model in a
    /// subfolder.
    fn list(&self) -> Vec<String> {
        let names = files::below(self.0, 2).into_iter().map(|path| path.to_string_lossy().replace('\\', "/"));
        let mut all: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        all.sort();
        all
    }
}

/// The folder in the cache of hub downloads that has the files of one git commit of a model. Another program may have
/// left those files incomplete or damaged.
pub struct Snapshot<'a>(pub &'a Path);

#[derive(Debug, thiserror::Error)]
#[error("{0} is damaged")]
pub struct Damaged(pub String);

impl Repository for Snapshot<'_> {
    fn get(&self, file: &str) -> Result<Option<PathBuf>> {
        let path = self.0.join(file);
        if !path.try_exists().with_context(|| format!("can't read {}", path.display()))? {
            return Ok(None);
        }
        ensure!(is_whole(&path, file)?, Damaged(file.into()));
        Ok(Some(path))
    }

    fn list(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Whether the file at `path` is well formed for a model file named `file`, and so isn't truncated or a saved error
/// page. A file that can't be read gives an error and not `false`, because nothing is known of its content.
pub fn is_whole(path: &Path, file: &str) -> Result<bool> {
    let has_form = || {
        if file.ends_with(".safetensors") {
            return safetensors::header(path).map(|_| true);
        }
        if gguf::locate::has_ending(file) {
            return Ok(gguf::is_whole(path));
        }
        let text = files::read_text(path, limits::JSON_BYTES)?;
        let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(&text);
        Ok(match file {
            "config.json" => keys?.contains_key("model_type"),
            "tokenizer.json" => keys?.contains_key("model"),
            "model.safetensors.index.json" => keys?.contains_key("weight_map"),
            _ => keys.is_ok() || !file.ends_with(".json"),
        })
    };
    match has_form() {
        Err(error) => match error.downcast::<io::Error>() {
            Ok(error) => Err(error).context(format!("can't read {}, which stays untouched", path.display())),
            Err(_) => Ok(false),
        },
        has_form => has_form,
    }
}
