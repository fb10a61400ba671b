//! Splits a text into tokens with a GGUF file's vocabulary, as llama.cpp does. The `tokenizers` crate isn't used for
//! this. It can't reproduce llama.cpp for SentencePiece vocabularies, where tokens may have equal merge priorities, and
//! it would take several times the memory for a large vocabulary.

use std::collections::HashMap;
use std::ops::Range;

use super::TokenId;
use super::merging::merge;
use super::pre_tokenizer::PreTokenizer;

pub struct GgufSplitter {
    /// Each token's id, by its text in the file.
    pub ids: HashMap<Box<str>, TokenId>,
    /// The special tokens, which are matched whole and never split or merged. They are grouped by their first
    /// character, with the longest first in each group.
    pub special: HashMap<char, Vec<(String, TokenId)>>,
    pub alphabet: Alphabet,
    pub rule: MergeRule,
    pub unknown: Option<TokenId>,
}

/// The way in which the tokens in a GGUF file encode the characters of a text.
pub enum Alphabet {
    /// In this alphabet, each byte of the text is written as one stand-in character. The list gives that character for
    /// each of the 256 byte values.
    Bytes(Vec<char>),
    /// In this alphabet, each character of the text is written as itself, except that a space is `▁`. A character that
    /// has no token is encoded with one token for each of its bytes.
    Characters,
}

pub enum MergeRule {
    /// The tokenising rule of SentencePiece, which repeatedly merges the two neighbouring pieces of text that form the
    /// token with the highest priority. The GGUF file calls this priority the token's score, but it is unrelated to
    /// logits.
    ByScore {
        /// For each token id, the number of tokens that have a higher priority when pieces of text are merged into
        /// tokens. The pieces that form the token with the lowest number are merged first.
        ranks: Vec<u32>,
        /// Whether the tokenizer adds a space before the text, and after each special token.
        adds_space: bool,
    },
    /// The rule of byte-pair encoding. Within each word, it repeatedly merges the two neighbouring pieces whose pair
    /// comes earliest in the file's list of merges.
    ByList { ranks: HashMap<(TokenId, TokenId), u32>, pre_tokenizer: PreTokenizer },
}

/// A word that has been rewritten in the characters that the GGUF file's tokens use (see `Alphabet`), ready for
/// merging.
#[derive(Default)]
struct Spelled {
    text: String,
    /// For each character of `text`, its byte offset in `text`, and the range of bytes that it stands for in the
    /// original input.
    symbols: Vec<(usize, Range<usize>)>,
}

impl Spelled {
    fn push(&mut self, symbol: char, origin: Range<usize>) {
        self.symbols.push((self.text.len(), origin));
        self.text.push(symbol);
    }

    fn piece(&self, symbols: Range<usize>) -> &str {
        let end = self.symbols.get(symbols.end).map_or(self.text.len(), |(start, _)| *start);
        &self.text[self.symbols[symbols.start].0..end]
    }
}

impl GgufSplitter {
    /// Splits `text` into tokens, and returns each token's id with its range of bytes in `text`.
    pub fn split(&self, text: &str) -> Vec<(TokenId, Range<usize>)> {
        let mut tokens = Vec::new();
        let (mut start, mut at) = (0, 0);
        while let Some(c) = text[at..].chars().next() {
            match self.special.get(&c).into_iter().flatten().find(|(special, _)| text[at..].starts_with(special)) {
                Some((special, id)) => {
                    self.split_plain(text, start..at, &mut tokens);
                    tokens.push((*id, at..at + special.len()));
                    at += special.len();
                    start = at;
                }
                None => at += c.len_utf8(),
            }
        }
        self.split_plain(text, start..at, &mut tokens);
        tokens
    }

    /// Splits a part of the text that has no special token.
    fn split_plain(&self, text: &str, part: Range<usize>, tokens: &mut Vec<(TokenId, Range<usize>)>) {
        if part.is_empty() {
            return;
        }
        match &self.rule {
            MergeRule::ByScore { ranks, adds_space } => {
                let word = self.spell(text, part, *adds_space);
                let rank = |start, _, end| Some(ranks[self.id(word.piece(start..end))? as usize]);
                self.name_pieces(&word, merge(word.symbols.len(), &rank), tokens);
            }
            MergeRule::ByList { ranks, pre_tokenizer } => {
                for bytes in pre_tokenizer.words(text, part) {
                    let word = self.spell(text, bytes.clone(), false);
                    let rank = |start, middle, end| {
                        ranks.get(&(self.id(word.piece(start..middle))?, self.id(word.piece(middle..end))?)).copied()
                    };
                    match self.id(&word.text) {
                        Some(id) if pre_tokenizer.takes_whole(&word.text) => tokens.push((id, bytes)),
                        _ => self.name_pieces(&word, merge(word.symbols.len(), &rank), tokens),
                    }
                }
            }
        }
    }

    fn id(&self, token: &str) -> Option<TokenId> {
        self.ids.get(token).copied()
    }

    fn spell(&self, text: &str, part: Range<usize>, adds_space: bool) -> Spelled {
        let mut spelled = Spelled::default();
        if adds_space {
            spelled.push('▁', part.start..part.start);
        }
        for (at, c) in text[part.clone()].char_indices() {
            let origin = part.start + at..part.start + at + c.len_utf8();
            match &self.alphabet {
                Alphabet::Characters => spelled.push(if c == ' ' { '▁' } else { c }, origin),
                Alphabet::Bytes(symbols) => {
                    for byte in text[origin.clone()].bytes() {
                        spelled.push(symbols[usize::from(byte)], origin.clone());
                    }
                }
            }
        }
        spelled
    }

    fn name_pieces(&self, word: &Spelled, pieces: Vec<Range<usize>>, tokens: &mut Vec<(TokenId, Range<usize>)>) {
        for symbols in pieces {
            let origin = word.symbols[symbols.start].1.start..word.symbols[symbols.end - 1].1.end;
            let piece = word.piece(symbols);
            if let Some(id) = self.id(piece) {
                tokens.push((id, origin));
            } else if let Alphabet::Characters = self.alphabet {
                let of_byte = |byte| self.id(&format!("<0x{byte:02X}>")).or(self.unknown);
                tokens.extend(piece.bytes().filter_map(of_byte).map(|id| (id, origin.clone())));
            }
        }
    }
}
