//! Turns tokens into text for display. The text is safe to print in a terminal, and offensive words are masked if the
//! user wants that.

use std::sync::Arc;

use super::{TokenId, Transcript, Vocabulary};
use crate::text::mask::Masker;

/// The most tokens that one word is assumed to take. Code that needs the last word of a text looks back this many
/// tokens.
pub const TOKENS_A_WORD: usize = 16;

#[derive(Clone)]
pub struct Spelling {
    pub vocabulary: Arc<Vocabulary>,
    pub mask: Masker,
    /// The end of the text that comes before the tokens to be displayed. The mask needs it, because those tokens may
    /// complete a masked word or phrase that starts there.
    before: String,
}

impl Spelling {
    pub fn new(vocabulary: Arc<Vocabulary>, mask: impl Into<Masker>) -> Self {
        Self { vocabulary, mask: mask.into(), before: String::new() }
    }

    /// Returns a copy of this `Spelling`, which turns tokens into display text, for tokens that follow `text`. The copy
    /// also masks an obscene word that starts in `text` and ends in those tokens.
    pub fn after(&self, text: &[TokenId]) -> Self {
        let end = self.vocabulary.pieces(&text[text.len().saturating_sub(TOKENS_A_WORD)..]).concat();
        Self { before: if self.vocabulary.is_spaced() { String::new() } else { end }, ..self.clone() }
    }

    /// Returns the text for displaying one token on its own, with each space shown as `␣` and the mask applied.
    pub fn label(&self, id: TokenId) -> String {
        let mut label = [self.vocabulary.label(id)];
        self.mask.apply_to_pieces(&self.before, &mut label);
        label.concat()
    }

    /// Returns the token's display text for use inside a sentence. It is put in quotation marks if it starts with
    /// punctuation, a letter or a digit that could be mistaken for a part of that sentence.
    pub fn mention(&self, id: TokenId) -> String {
        let label = self.label(id);
        let is_bare =
            |c: char| (c.is_ascii_punctuation() && c != '<') || (c.is_alphanumeric() && !self.vocabulary.is_spaced());
        if label.starts_with(is_bare) { format!("“{label}”") } else { label }
    }

    /// Returns the tokens `ids` as one line of text for display. They must start at the beginning of the prompt. In a
    /// chat, the tokens that the chat template added are replaced by the speakers' roles, such as "user".
    pub fn line(&self, ids: &[TokenId], transcript: Option<&Transcript>) -> String {
        let mut pieces = self.pieces(ids);
        let Some(transcript) = transcript else { return pieces.concat() };
        transcript.fold(0, &mut pieces);
        pieces.concat().trim_start().into()
    }

    /// Returns one string for each token, with the mask applied. Joined together, the strings form the text as it is
    /// displayed.
    pub fn pieces(&self, ids: &[TokenId]) -> Vec<String> {
        let mut pieces = self.vocabulary.pieces(ids);
        self.mask.apply_to_pieces(&self.before, &mut pieces);
        pieces
    }
}
