//! Reading a text that is longer than the context. Each window starts with the last quarter of the one before.

use std::ops::Range;

use super::passage::Passage;
use crate::backend::ModelInfo;
use crate::scorer::{OUTPUTS_A_PASS, Prefix};
use crate::text::format::count;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    /// The length of each window, in tokens.
    pub length: usize,
    /// Whether the text's first token is the model's start token, which every window then has first.
    keeps_start: bool,
    /// How many windows the text takes.
    pub count: usize,
}

impl Windows {
    /// The one window of a text that is known to fit the context.
    pub(super) const ONE: Self = Self { length: usize::MAX / 2, keeps_start: false, count: 1 };

    /// The windows that cover the positions up to `last`.
    pub fn new(passage: &Passage, last: usize, models: &[&ModelInfo]) -> Self {
        let length = models.iter().map(|model| model.context).min().unwrap_or_default().max(1);
        let keeps_start = models.iter().any(|model| model.tokenizer.is_start(passage.ids[0]));
        let windows = Self { length, keeps_start, count: 1 };
        Self { count: windows.start(last) / windows.stride() + 1, ..windows }
    }

    fn stride(self) -> usize {
        self.length - self.length / 4
    }

    /// Where the window starts in which this position is scored.
    pub(super) fn start(self, position: usize) -> usize {
        position.saturating_sub(self.length).next_multiple_of(self.stride())
    }

    /// What the model reads before this position.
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

    /// The first of these positions that one pass can score.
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
