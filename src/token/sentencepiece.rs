//! SentencePiece as llama.cpp does it: the neighbours whose joint token scores best are merged first, from the left.
//! A list of merges can't say that, as tokens may share a score.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use super::TokenId;

pub struct SentencePiece {
    /// Each token's id, by its text with `▁` for a space. With it, its place among the scores, the best last.
    pub tokens: HashMap<String, (TokenId, usize)>,
    /// Those that are never split or merged, the longest first.
    pub special: Vec<(String, TokenId)>,
    /// Whether a space goes before the text, and after each special token.
    pub adds_space: bool,
    pub unknown: Option<TokenId>,
}

impl SentencePiece {
    /// Each token with its bytes in the text.
    pub fn split(&self, text: &str) -> Vec<(TokenId, Range<usize>)> {
        let mut tokens = Vec::new();
        let (mut start, mut at) = (0, 0);
        while let Some(c) = text[at..].chars().next() {
            match self.special.iter().find(|(special, _)| special.starts_with(c) && text[at..].starts_with(special)) {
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

    fn split_plain(&self, text: &str, range: Range<usize>, tokens: &mut Vec<(TokenId, Range<usize>)>) {
        let added = (self.adds_space && !range.is_empty()).then_some((range.start, ' '));
        let own = text[range.clone()].char_indices().map(|(at, c)| (range.start + at, c));
        // For each character and for the end: where it is in the spelled text, and in the given one.
        let mut places = Vec::new();
        let mut spelled = String::new();
        for (at, c) in added.into_iter().chain(own) {
            places.push((spelled.len(), at));
            spelled.push(if c == ' ' { '▁' } else { c });
        }
        places.push((spelled.len(), range.end));
        let piece = |first: usize, end: usize| &spelled[places[first].0..places[end].0];
        let ends = self.merge(places.len() - 1, piece);
        let mut first = 0;
        while let Some(&end) = ends.get(first) {
            let bytes = places[first].1..places[end].1;
            match self.tokens.get(piece(first, end)) {
                Some(&(id, _)) => tokens.push((id, bytes)),
                None => {
                    let of_byte =
                        |byte| self.tokens.get(&format!("<0x{byte:02X}>")).map(|&(id, _)| id).or(self.unknown);
                    tokens.extend(piece(first, end).bytes().filter_map(of_byte).map(|id| (id, bytes.clone())));
                }
            }
            first = end;
        }
    }

    /// For each character that starts a piece, the one after that piece.
    fn merge<'a>(&self, count: usize, piece: impl Fn(usize, usize) -> &'a str) -> Vec<usize> {
        let mut ends: Vec<usize> = (1..=count).collect();
        let mut before: Vec<Option<usize>> = (0..count).map(|index| index.checked_sub(1)).collect();
        let mut is_merged = vec![false; count];
        let pair = |ends: &[usize], left: usize| {
            let end = *ends.get(ends[left])?;
            self.tokens.get(piece(left, end)).map(|&(_, score)| (score, Reverse(left), end))
        };
        let mut pairs: BinaryHeap<_> = (0..count).filter_map(|left| pair(&ends, left)).collect();
        while let Some((_, Reverse(left), end)) = pairs.pop() {
            // Either side may have grown since.
            if is_merged[left] || ends.get(ends[left]) != Some(&end) {
                continue;
            }
            is_merged[ends[left]] = true;
            ends[left] = end;
            before.get_mut(end).into_iter().for_each(|before| *before = Some(left));
            pairs.extend([before[left], Some(left)].into_iter().flatten().filter_map(|left| pair(&ends, left)));
        }
        ends
    }
}
