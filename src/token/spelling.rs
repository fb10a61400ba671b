//! Tokens as the screen shows them: safe for a terminal, and masked if that is wanted.

use std::sync::Arc;

use super::{TokenId, Transcript, Vocabulary};
use crate::text::mask::Masker;

/// No word is spelled with more.
pub const TOKENS_A_WORD: usize = 16;

#[derive(Clone)]
pub struct Spelling {
    pub vocabulary: Arc<Vocabulary>,
    pub mask: Masker,
    /// The end of the text that the tokens follow, whose last word or phrase they may finish.
    before: String,
}

impl Spelling {
    pub fn new(vocabulary: Arc<Vocabulary>, mask: impl Into<Masker>) -> Self {
        Self { vocabulary, mask: mask.into(), before: String::new() }
    }

    /// For tokens that follow this text, and so may finish its last word.
    pub fn after(&self, text: &[TokenId]) -> Self {
        let end = self.vocabulary.pieces(&text[text.len().saturating_sub(TOKENS_A_WORD)..]).concat();
        Self { before: if self.vocabulary.is_spaced() { String::new() } else { end }, ..self.clone() }
    }

    /// One token on its own, with its spaces showing.
    pub fn label(&self, id: TokenId) -> String {
        let mut label = [self.vocabulary.label(id)];
        self.mask.apply_to_pieces(&self.before, &mut label);
        label.concat()
    }

    /// A label for use in a sentence, where bare punctuation or a bare word would pass for a part of that.
    pub fn mention(&self, id: TokenId) -> String {
        let label = self.label(id);
        let is_bare =
            |c: char| (c.is_ascii_punctuation() && c != '<') || (c.is_alphanumeric() && !self.vocabulary.is_spaced());
        if label.starts_with(is_bare) { format!("“{label}”") } else { label }
    }

    /// A text from its start, on one line. A chat has its speakers' names in place of the template.
    pub fn line(&self, ids: &[TokenId], transcript: Option<&Transcript>) -> String {
        let mut pieces = self.pieces(ids);
        let Some(transcript) = transcript else { return pieces.concat() };
        transcript.fold(0, &mut pieces);
        pieces.concat().trim_start().into()
    }

    /// Running text, one piece a token.
    pub fn pieces(&self, ids: &[TokenId]) -> Vec<String> {
        let mut pieces = self.vocabulary.pieces(ids);
        self.mask.apply_to_pieces(&self.before, &mut pieces);
        pieces
    }
}
