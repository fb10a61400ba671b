//! The words whose chance of coming next the user has asked to see, and their most recently computed chances.

use crate::analysis::watch::{Blank, Watch, WordChance, Words};
use crate::sampling::Sampling;
use crate::scorer::Prefix;

#[derive(Default)]
pub struct Watched {
    pub words: Words,
    pub blank: Option<Blank>,
    /// The text on screen, paired with the background job that scores the watched words after it, or with the reason
    /// why no such job can be made. The job is rebuilt only when the text changes.
    pub(super) job: Option<(Prefix, Result<Watch, String>)>,
    /// Whether the watched words are scored after several variants of the prompt, one for each value of the prompt's
    /// `{name}` placeholder, and not after a single text.
    pub(super) fills_blank: bool,
    /// The watched words' chances, with the sampling settings under which they were computed. There is one list for
    /// each scored text, which is the text on screen or a variant of the prompt. A list has the chance of each watched
    /// word after that text.
    pub(super) chances: Option<(Sampling, Vec<Vec<WordChance>>)>,
    /// The watched words' chances for the previous text. They stay on screen until the new chances arrive, so that the
    /// chart's rows don't jump.
    pub(super) earlier: Vec<Vec<WordChance>>,
}

impl Watched {
    /// Returns, for each scored text, the chance of each watched word after that text. Returns `None` until the chances
    /// have been computed.
    pub fn chances(&self) -> Option<&[Vec<WordChance>]> {
        self.chances.as_ref().map(|(_, chances)| &chances[..])
    }

    /// Returns the watched words' chances to display: the current chances if they are ready, and otherwise those for
    /// the previous text.
    pub fn shown_chances(&self) -> &[Vec<WordChance>] {
        self.chances().unwrap_or(&self.earlier)
    }

    /// Returns the texts after which the watched words are scored, in the same order as the lists from `chances`.
    pub fn texts(&self) -> &[Prefix] {
        self.job.as_ref().and_then(|(_, job)| job.as_ref().ok()).map_or(&[], |job| &job.texts)
    }

    /// Returns the reason why the watched words can't be scored after the text on screen, or `None` if there is no
    /// problem.
    pub fn problem(&self) -> Option<&str> {
        self.job.as_ref()?.1.as_ref().err().map(String::as_str)
    }
}
