//! The words that the user watches, and their chances as they were last worked out.

use crate::analysis::watch::{Blank, Watch, WordChance, Words};
use crate::sampling::Sampling;
use crate::scorer::Prefix;

#[derive(Default)]
pub struct Watched {
    pub words: Words,
    pub blank: Option<Blank>,
    /// The text on screen with its job, or with the reason why there can be none. The job is made once for each text.
    pub(super) job: Option<(Prefix, Result<Watch, String>)>,
    /// Whether `job` is for the prompts that fill the blank.
    pub(super) fills_blank: bool,
    /// Each word's chance after each of the job's texts, with the sampling that those chances hold for.
    pub(super) chances: Option<(Sampling, Vec<Vec<WordChance>>)>,
    /// What was shown before, which keeps the chart's rows in place until the next results come.
    pub(super) earlier: Vec<Vec<WordChance>>,
}

impl Watched {
    /// Gives each word's chance after each text, or `None` until they have been worked out.
    pub fn chances(&self) -> Option<&[Vec<WordChance>]> {
        self.chances.as_ref().map(|(_, chances)| &chances[..])
    }

    /// Gives the chances, or while those are on their way, the ones that were shown before.
    pub fn shown_chances(&self) -> &[Vec<WordChance>] {
        self.chances().unwrap_or(&self.earlier)
    }

    /// The texts that the chances are for.
    pub fn texts(&self) -> &[Prefix] {
        self.job.as_ref().and_then(|(_, job)| job.as_ref().ok()).map_or(&[], |job| &job.texts)
    }

    /// Why the words can't be watched after the text on screen.
    pub fn problem(&self) -> Option<&str> {
        self.job.as_ref()?.1.as_ref().err().map(String::as_str)
    }
}
