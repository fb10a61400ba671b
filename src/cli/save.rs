//! Writes output files, such as those of `--save` and `export`. The user is asked about replacing an existing file
//! before the work starts, so that a refusal wastes no work, and is asked again if the file changes during the work.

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
    /// Checks that the file named by `--save` may be written, and returns it, or `None` without that flag. `models` are
    /// the models that the command is about to load, whose files must not be overwritten.
    pub fn confirm(args: &SaveArgs, models: &[ModelSpec]) -> Result<Option<Self>> {
        args.save.as_deref().map(|path| Self::at(path, Content::SavedWork, args.force, models)).transpose()
    }

    /// Checks that a report file, such as an audit's JUnit file, may be written to `path`. Users write such a report to
    /// the same path again and again, so an existing file is replaced without asking if it is empty, or if it is an
    /// earlier report to which nothing has been added. An earlier report is recognised by the text `start` near its
    /// beginning and the text `end` at its end.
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
        // Refuse to overwrite one of the command's input files. This check comes before the error that suggests
        // `--force`, because that flag doesn't allow overwriting an input.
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

    /// Asks the user whether to replace the file, and fails unless they agree. It doesn't ask with `--force`, or if the
    /// file is missing or unchanged since it was last checked. Returns a `FileVersion` that identifies the file's
    /// present state on disk, which is the state that may now be overwritten.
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
