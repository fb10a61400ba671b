//! Splits a text with a GGUF file's vocabulary, as llama.cpp does. The tokenizers library can't do that for
//! SentencePiece, whose tokens may share a score, and it would take several times the memory for a large vocabulary.

use std::collections::HashMap;
use std::ops::Range;

use super::TokenId;
use super::merging::merge;
use super::pre_tokenizer::PreTokenizer;

pub struct GgufSplitter {
    /// Each token's id, by its text in the file.
    pub ids: HashMap<Box<str>, TokenId>,
    /// The tokens that are never split or merged, by their first character. The longest come first.
    pub special: HashMap<char, Vec<(String, TokenId)>>,
    pub alphabet: Alphabet,
    pub rule: MergeRule,
    pub unknown: Option<TokenId>,
}

/// How the file's tokens spell a text.
pub enum Alphabet {
    /// Each byte has a character of its own.
    Bytes(Vec<char>),
    /// Characters stand for themselves, and `▁` for a space. One that is no token is spelled with tokens for its bytes.
    Characters,
}

pub enum MergeRule {
    /// SentencePiece merges the neighbours whose joint token scores best.
    ByScore {
        /// For each token, how many others score better.
        ranks: Vec<u32>,
        /// Whether a space goes before the text, and after each special token.
        adds_space: bool,
    },
    /// Byte-pair encoding merges, within each word, the neighbours that come first in its list.
    ByList { ranks: HashMap<(TokenId, TokenId), u32>, pre_tokenizer: PreTokenizer },
}

/// A word in the file's alphabet.
#[derive(Default)]
struct Spelled {
    text: String,
    /// For each character, where it starts in this text, and the bytes that it stands for in the original.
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
    /// Gives each token with its bytes in the text.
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
