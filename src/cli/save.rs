//! `--save` and `export`: asks before the work starts, so that none is wasted, and again if the file changes meanwhile.

use std::fs;
use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::flags::SaveArgs;
use crate::backend::ModelSpec;
use crate::exploration::Exploration;
use crate::limits;
use crate::session::workspace::document::OpenFile;
use crate::text::inputs::{self, Content};
use crate::text::printable;
use crate::text::saving::{self, FileVersion};

pub struct SaveTarget {
    pub file: OpenFile,
    content: Content,
    force: bool,
}

impl SaveTarget {
    /// The target of `--save`, if there is one. `models` are those that the command is about to load.
    pub fn confirm(args: &SaveArgs, models: &[ModelSpec]) -> Result<Option<Self>> {
        args.save.as_deref().map(|path| Self::at(path, Content::SavedWork, args.force, models)).transpose()
    }

    /// For a report that is written anew at every run. An empty file is replaced without asking, and so is an earlier
    /// such report to which nothing has been added. That has one mark near its start and the other at its end.
    pub fn for_report(path: &Path, [start, end]: [&str; 2], force: bool, models: &[ModelSpec]) -> Result<Self> {
        let is_report = |text: &str| text.find(start).is_some_and(|at| at < 80) && text.trim_end().ends_with(end);
        let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= limits::JSON_BYTES);
        let is_no_loss = is_small && fs::read_to_string(path).is_ok_and(|text| text.is_empty() || is_report(&text));
        Self::at(path, Content::Other, force || is_no_loss, models)
    }

    pub fn at(path: &Path, content: Content, force: bool, models: &[ModelSpec]) -> Result<Self> {
        if path.exists() {
            models.iter().for_each(ModelSpec::protect_files);
        }
        // An input is refused before anything advises --force, which wouldn't help.
        inputs::check_output(path, content)?;
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        ensure!(
            folder.is_dir() && !path.is_dir(),
            "can't save {}: name a file in a folder that exists",
            path.display()
        );
        let mut target = Self { file: OpenFile { path: path.into(), version: None }, content, force };
        target.file.version = target.ask_to_replace("exists")?;
        Ok(target)
    }

    pub fn save(&self, exploration: &Exploration) -> Result<()> {
        self.write(
            exploration.to_json().with_context(|| format!("can't save {}", self.file.path.display()))?.as_bytes(),
        )
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.ask_to_replace("has changed on disk")?;
        saving::write_whole(&self.file.path, self.content, bytes)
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
