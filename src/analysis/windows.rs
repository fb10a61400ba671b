//! Reading a text that is longer than the context. Each window starts with the last quarter of the one before.

use std::ops::Range;

use super::passage::Passage;
use crate::model::ModelInfo;
use crate::scorer::{Engine, OUTPUTS_A_PASS, Owner, Prefix, Source};
use crate::text::format::count;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Windows {
    /// In tokens.
    pub length: usize,
    /// Whether the text's first token is the model's start token, which every window then has first.
    keeps_start: bool,
    /// How many the text takes.
    pub count: usize,
}

impl Windows {
    /// For the positions up to `last`.
    pub fn new(passage: &Passage, last: usize, models: &[&ModelInfo]) -> Self {
        let length = models.iter().map(|model| model.context).min().unwrap_or_default().max(1);
        let keeps_start = models.iter().any(|model| model.tokenizer.is_start(passage.ids[0]));
        let windows = Self { length, keeps_start, count: 1 };
        Self { count: windows.start(last) / windows.stride() + 1, ..windows }
    }

    fn stride(self) -> usize {
        self.length - self.length / 4
    }

    /// Of the window in which this position is scored.
    fn start(self, position: usize) -> usize {
        position.saturating_sub(self.length).next_multiple_of(self.stride())
    }

    /// What the model reads before this position.
    pub fn before(self, passage: &Passage, position: usize, source: &Source) -> Prefix {
        let start = self.start(position);
        if start == 0 {
            return passage.before(position, source);
        }
        let mut ids = passage.ids[start..position].to_vec();
        if self.keeps_start {
            ids[0] = passage.ids[0];
        }
        let reply_length = position.saturating_sub(passage.prompt_length).min(ids.len());
        Prefix { source: source.clone(), ids: ids.into(), reply_length, transcript: None }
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

/// Keeps one window in the cache, and frees it when the next one starts.
#[derive(Clone, Debug, Default)]
pub(super) struct Lease(Option<(usize, Owner)>);

impl Lease {
    /// `None` for a text in one window, whose cache others may share.
    pub fn owner(&mut self, windows: Windows, position: usize, engine: &mut Engine) -> Option<Owner> {
        let start = windows.start(position);
        if windows.count > 1 && self.0.is_none_or(|(leased, _)| leased != start) {
            self.release(engine);
            self.0 = Some((start, engine.new_owner()));
        }
        self.0.map(|(_, owner)| owner)
    }

    pub fn release(&mut self, engine: &mut Engine) {
        engine.release(self.0.take().map(|(_, owner)| owner).as_slice());
    }
}
