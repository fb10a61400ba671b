//! The information that a sampling stage can use besides the scores, such as the settings and the text so far.

use super::Sampling;
use crate::token::{TokenId, Vocabulary};

pub struct Context<'a> {
    pub sampling: &'a Sampling,
    /// The tokens of the whole text so far, both prompt and reply. The scores are for the token that comes next.
    pub ids: &'a [TokenId],
    /// The number of tokens at the end of `ids` that came after the prompt.
    pub reply_length: usize,
    /// The opening words of the reply, if the user has written them for the model to continue, so that they form the
    /// end of the prompt. Otherwise it is empty.
    pub reply_start: &'a str,
    pub vocabulary: &'a Vocabulary,
    /// A number in [0, 1) that chooses among the tokens that tie exactly for first place at temperature 0. A value of 0
    /// chooses the token with the lowest id.
    pub coin: f64,
}

impl Context<'_> {
    pub(super) fn reply(&self) -> &[TokenId] {
        &self.ids[self.ids.len() - self.reply_length..]
    }

    /// Returns the tokens at the end of `text` that the penalties look at. The setting `window` gives their number, and
    /// without that setting all of `text` is returned.
    pub(super) fn in_window<'t>(&self, text: &'t [TokenId]) -> &'t [TokenId] {
        &text[text.len().saturating_sub(self.sampling.window.unwrap_or(usize::MAX))..]
    }
}
