//! `--save`: asks before the work starts, so that none is wasted, and again if the file changes meanwhile.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, ensure};

use super::flags::SaveArgs;
use crate::exploration::Exploration;
use crate::text::printable;
use crate::text::saving::FileVersion;
use crate::tui::OpenFile;

pub struct SaveTarget {
    pub file: OpenFile,
    force: bool,
}

impl SaveTarget {
    /// `None` without `--save`.
    pub fn confirm(args: &SaveArgs) -> Result<Option<Self>> {
        let Some(path) = &args.save else { return Ok(None) };
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(
            folder.is_dir() && !path.is_dir(),
            "can't save {}: name a file in a folder that exists",
            path.display()
        );
        let mut target = Self { file: OpenFile { path: path.clone(), version: None }, force: args.force };
        target.file.version = target.ask_to_replace("exists")?;
        Ok(Some(target))
    }

    pub fn write(&self, exploration: &Exploration) -> Result<()> {
        self.ask_to_replace("has changed on disk")?;
        exploration.save(&self.file.path)
    }

    /// Gives the version that may now be replaced.
    fn ask_to_replace(&self, why: &str) -> Result<Option<FileVersion>> {
        let found = FileVersion::of(&self.file.path);
        if self.force || found.is_none() || found == self.file.version {
            return Ok(found);
        }
        let name = printable(&self.file.path.display().to_string());
        let mut answer = String::new();
        if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
            eprint!("The file {why}. Replace {name}? [y/N] ");
            std::io::stdin().read_line(&mut answer)?;
        }
        let is_yes = answer.trim().to_lowercase().starts_with('y');
        ensure!(is_yes, "{name} {why}; choose another name, or add --force to replace it");
        Ok(found)
    }
}
