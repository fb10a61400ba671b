//! Saves the user's work automatically. Each start of the program gets its own file, which is created when the user
//! first changes their work.

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

use super::Exploration;
use crate::text::saving;

/// An automatic save is deleted once this many newer saves exist that are at least as large. Many small saves from
/// quick experiments therefore can't cause a larger piece of work to be deleted.
const KEPT: usize = 100;

pub fn folder() -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("there is no home folder for automatic saves")?;
    // Windows has no standard folder for a program's state, so the cache folder is used there. On Windows that is the
    // local application data folder, which isn't synchronised to other machines.
    Ok(folders.state_dir().unwrap_or_else(|| folders.cache_dir()).join("neartie"))
}

/// Creates the folder for automatic saves, and returns its path. The folder is made private to the user, because the
/// saves contain their prompts.
pub fn create_folder() -> Result<PathBuf> {
    let folder = folder()?;
    let created = std::fs::create_dir_all(&folder).and_then(|()| saving::make_private(&folder));
    created.with_context(|| format!("can't create {}", folder.display()))?;
    Ok(folder)
}

/// Returns the paths of all automatic saves, with the most recently modified first.
fn all() -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder()?).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| {
        entry.file_name().to_str().is_some_and(|name| name.starts_with("autosave-") && name.ends_with(".json"))
    });
    let mut saves: Vec<(SystemTime, PathBuf)> =
        ours.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    saves.sort();
    Ok(saves.into_iter().rev().map(|(_, path)| path).collect())
}

pub fn latest() -> Result<PathBuf> {
    all()?.into_iter().next().context("there is no saved work to resume; name a file, or start with neartie alone")
}

pub struct Autosave {
    name: String,
}

impl Autosave {
    pub fn new() -> Self {
        let started = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        Self { name: format!("autosave-{started}-{}.json", std::process::id()) }
    }

    pub fn save(&self, exploration: &Exploration) -> Result<()> {
        saving::write_private(&create_folder()?.join(&self.name), exploration.to_json()?.as_bytes())?;
        let saves = all()?;
        let sizes: Vec<u64> = saves.iter().map(|path| path.metadata().map_or(0, |file| file.len())).collect();
        for (index, path) in saves.iter().enumerate() {
            let newer_and_as_large = sizes[..index].iter().filter(|&&newer| newer >= sizes[index]).count();
            // Errors are ignored, because another running copy of neartie may have removed this file in the meantime.
            let _ = if newer_and_as_large >= KEPT { std::fs::remove_file(path) } else { saving::make_private(path) };
        }
        Ok(())
    }
}
