//! What a stage may know besides the scores.

use super::Sampling;
use crate::token::{TokenId, Vocabulary};

pub struct Context<'a> {
    pub sampling: &'a Sampling,
    /// The text that the scores follow.
    pub ids: &'a [TokenId],
    /// How many of those came after the prompt.
    pub reply_length: usize,
    /// The start of the reply, if the prompt ends with one.
    pub reply_start: &'a str,
    pub vocabulary: &'a Vocabulary,
    /// In [0, 1). At T = 0 it chooses among the tokens that tie exactly for first place; 0 is the lowest id.
    pub coin: f64,
}

impl Context<'_> {
    pub(super) fn reply(&self) -> &[TokenId] {
        &self.ids[self.ids.len() - self.reply_length..]
    }

    /// The end of `text` that the penalties count.
    pub(super) fn in_window<'t>(&self, text: &'t [TokenId]) -> &'t [TokenId] {
        &text[text.len().saturating_sub(self.sampling.window.unwrap_or(usize::MAX))..]
    }
}
