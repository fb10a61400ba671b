//! The user's preferences, which are kept in a file between starts of the program. Losing them does no harm, so a
//! failure to read or write the file isn't reported.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::exploration::autosave;
use crate::limits;
use crate::text::inputs::{self, Content};
use crate::text::{fields, files, saving};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub details: bool,
    /// The index of the step at which the user left each lesson, keyed by the lesson's title.
    pub lessons: BTreeMap<String, usize>,
}

impl Preferences {
    pub fn read() -> Self {
        let read = || fields::from_json(&files::read_text(&Self::path()?, limits::LESSON_BYTES)?);
        read().unwrap_or_default()
    }

    pub fn change(change: impl FnOnce(&mut Self)) {
        let mut all = Self::read();
        change(&mut all);
        all.lessons.retain(|_, step| *step > 0);
        let write = || -> Result<()> {
            autosave::create_folder()?;
            inputs::mark_as_saved_work(&Self::path()?);
            saving::write_whole(&Self::path()?, Content::SavedWork, &serde_json::to_vec(&all)?)
        };
        let _ = write();
    }

    fn path() -> Result<PathBuf> {
        Ok(autosave::folder()?.join("preferences"))
    }
}
