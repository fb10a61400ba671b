//! Splits a text that is longer than the model's context into overlapping windows, which are scored one at a time. Each
//! window starts with the last quarter of the window before it.

use std::ops::Range;

use super::passage::Passage;
use crate::backend::ModelInfo;
use crate::scorer::{OUTPUTS_A_PASS, Prefix};
use crate::text::format::count;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    /// The length in tokens of each window, which is the part of a long text that the model reads at once.
    pub length: usize,
    /// Whether the text begins with the model's start-of-text token. A long text is scored in overlapping,
    /// context-sized windows. If this is true, every later window also begins with that token, in place of its own
    /// first token.
    keeps_start: bool,
    /// How many context-sized windows are needed to cover the text.
    pub count: usize,
}

impl Windows {
    /// The way to divide a text that is known to fit the model's context: the whole text is scored as a single window,
    /// of unlimited length.
    pub(super) const ONE: Self = Self { length: usize::MAX / 2, keeps_start: false, count: 1 };

    /// Divides the text `passage` into the overlapping windows that are needed to score it up to position `last`. Each
    /// window is as long as the smallest context among `models`.
    pub fn new(passage: &Passage, last: usize, models: &[&ModelInfo]) -> Self {
        let length = models.iter().map(|model| model.context).min().unwrap_or_default().max(1);
        let keeps_start = models.iter().any(|model| model.tokenizer.is_start(passage.ids[0]));
        let windows = Self { length, keeps_start, count: 1 };
        Self { count: windows.start(last) / windows.stride() + 1, ..windows }
    }

    fn stride(self) -> usize {
        self.length - self.length / 4
    }

    /// Returns the index of the first token of the window (the context-sized part of the text) in which this position
    /// is scored.
    pub(super) fn start(self, position: usize) -> usize {
        position.saturating_sub(self.length).next_multiple_of(self.stride())
    }

    /// Returns the part of `text` that the model reads in order to score this position. A long text is divided into
    /// overlapping, context-sized windows, and the part runs from the start of the position's window up to the
    /// position.
    pub fn before(self, text: &Prefix, position: usize) -> Prefix {
        let whole = text.cut(position);
        let start = self.start(position);
        if start == 0 {
            let transcript = whole.transcript.filter(|transcript| transcript.length <= position);
            return Prefix { transcript, ..whole };
        }
        let mut ids = text.ids[start..position].to_vec();
        if self.keeps_start {
            ids[0] = text.ids[0];
        }
        Prefix { reply_length: whole.reply_length.min(ids.len()), ids: ids.into(), transcript: None, ..whole }
    }

    /// Returns as many of the first positions in `due` as can be scored in one forward pass, without crossing into the
    /// next context-sized window of the text.
    pub(super) fn next_pass(self, due: Range<usize>) -> Range<usize> {
        due.start..due.end.min(due.start + OUTPUTS_A_PASS).min(self.start(due.start) + self.length + 1)
    }

    pub fn in_words(self) -> Option<String> {
        (self.count > 1).then(|| {
            format!(
                "The text is longer than the context, so it was read in {} windows of {} tokens, which overlap by a quarter.",
                count(self.count),
                count(self.length)
            )
        })
    }
}
