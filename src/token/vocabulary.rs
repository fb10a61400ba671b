//! The bytes of every token.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::Xxh3;

use super::trie::Trie;
use super::{Learned, TokenId, is_end_token};
use crate::text::{joins_previous, readable, visible};

#[derive(Debug, Default)]
pub struct Vocabulary {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Tokens that only the tokenizer's config declares. A cache may lack that file, so the hash leaves them out.
    declared: BTreeMap<TokenId, String>,
    /// Special tokens that end a run, and are no part of its text.
    end_tokens: Vec<TokenId>,
    /// Ordinary tokens that end a run too, such as a full stop.
    text_stops: Vec<TokenId>,
    /// Typed-in names bring no spaces of their own.
    spaced: bool,
    /// A server has these in place of all the above.
    learned: Option<Arc<Learned>>,
    /// Every id, sorted by its bytes.
    sorted: OnceLock<Vec<TokenId>>,
    trie: Trie,
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        (self.hash(), &self.end_tokens, &self.text_stops) == (other.hash(), &other.end_tokens, &other.text_stops)
    }
}

impl Vocabulary {
    pub fn new<T: AsRef<[u8]>>(tokens: impl IntoIterator<Item = T>, end_tokens: Vec<TokenId>) -> Self {
        let mut vocabulary = Self { end_tokens, ..Self::default() };
        for token in tokens {
            vocabulary.bytes.extend_from_slice(token.as_ref());
            vocabulary.ends.push(vocabulary.bytes.len());
        }
        vocabulary
    }

    pub fn also_stopping_at(self, text_stops: Vec<TokenId>) -> Self {
        Self { text_stops, ..self }
    }

    pub fn also_naming(self, declared: BTreeMap<TokenId, String>) -> Self {
        Self { declared, ..self }
    }

    pub fn of_names(names: &[&str]) -> Self {
        Self { spaced: true, ..Self::new(names, Vec::new()) }
    }

    pub fn of_server(learned: Arc<Learned>) -> Self {
        Self { learned: Some(learned), ..Self::default() }
    }

    pub fn learned(&self) -> Option<&Arc<Learned>> {
        self.learned.as_ref()
    }

    pub fn contains(&self, id: TokenId) -> bool {
        self.learned.as_ref().map_or((id as usize) < self.len(), |learned| learned.bytes(id).is_some())
    }

    /// How many ids both vocabularies have, if they are one tokenizer's. Models pad theirs to different sizes with ids
    /// that stand for nothing.
    pub fn shared_with(&self, other: &Self) -> Option<usize> {
        let is_padding = |bytes: &[u8]| bytes.is_empty() || (bytes.starts_with(b"[PAD") && bytes.ends_with(b"]"));
        let bytes = |vocabulary: &'_ Self, id: usize| {
            let bytes = if id < vocabulary.len() { vocabulary.bytes(id as TokenId) } else { &[] };
            if is_padding(bytes) || vocabulary.declared.contains_key(&(id as TokenId)) {
                Vec::new()
            } else {
                bytes.to_vec()
            }
        };
        let agree = (0..self.len().max(other.len())).all(|id| bytes(self, id) == bytes(other, id));
        agree.then(|| self.len().min(other.len()))
    }

    /// 0 for a server's, whose size is unknown.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Empty for an id that the tokenizer doesn't define.
    pub fn bytes(&self, id: TokenId) -> &[u8] {
        if let Some(learned) = &self.learned {
            return learned.bytes(id).unwrap_or_default();
        }
        let index = id as usize;
        let Some(&end) = self.ends.get(index) else { return &[] };
        match &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..end] {
            [] => self.declared.get(&id).map_or(&[], String::as_bytes),
            bytes => bytes,
        }
    }

    pub fn find(&self, bytes: &[u8]) -> Option<TokenId> {
        (0..self.len() as TokenId).find(|&id| self.bytes(id) == bytes)
    }

    /// The tokens whose whole text this is. A few texts have two.
    pub fn spelled(&self, text: &str) -> &[TokenId] {
        let sorted = self.sorted.get_or_init(|| {
            let mut ids: Vec<TokenId> = (0..self.len() as TokenId).collect();
            ids.sort_by_key(|&id| self.bytes(id));
            ids
        });
        let from = &sorted[sorted.partition_point(|&id| self.bytes(id) < text.as_bytes())..];
        &from[..from.partition_point(|&id| self.bytes(id) == text.as_bytes())]
    }

    /// What makes a schema's parser for these tokens.
    pub fn parsers(&self) -> Result<Arc<llguidance::ParserFactory>, String> {
        self.trie.parsers(self)
    }

    /// The bytes of these tokens, which may end inside a character.
    pub fn joined(&self, ids: &[TokenId]) -> Vec<u8> {
        ids.iter().flat_map(|&id| self.bytes(id)).copied().collect()
    }

    pub fn is_stop(&self, id: TokenId) -> bool {
        self.is_end_token(id) || self.text_stops.contains(&id)
    }

    /// The one that ends a chat's turn, or else a text.
    pub fn end_token(&self) -> Option<TokenId> {
        self.end_tokens.last().copied()
    }

    fn is_end_token(&self, id: TokenId) -> bool {
        if self.learned.is_some() { is_end_token(self.bytes(id)) } else { self.end_tokens.contains(&id) }
    }

    /// One token on its own, with its spaces showing.
    pub fn label(&self, id: TokenId) -> String {
        match self.bytes(id) {
            [] if self.learned.is_some() => format!("‹special {id}›"),
            [] => format!("‹id {id}›"),
            bytes => visible(bytes).replace(' ', "␣"),
        }
    }

    /// Whether it is only a part of a character.
    pub fn is_byte_piece(&self, id: TokenId) -> bool {
        std::str::from_utf8(self.bytes(id)).is_err()
    }

    /// Whether these tokens spell whole characters.
    pub fn is_whole_text(&self, ids: &[TokenId]) -> bool {
        String::from_utf8(self.joined(ids)).is_ok()
    }

    /// Whether these tokens end with the start of a character, which a further token may finish.
    pub fn ends_mid_character(&self, ids: &[TokenId]) -> bool {
        let last_few = &ids[ids.len().saturating_sub(4)..];
        unfinished(&last_few.iter().flat_map(|&id| self.bytes(id)).copied().collect::<Vec<u8>>()) > 0
    }

    /// Whether a space stands between any two tokens.
    pub fn is_spaced(&self) -> bool {
        self.spaced
    }

    pub fn token_text(&self, id: TokenId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(id))
    }

    /// The text of a run, without the end-of-text token that closed it.
    pub fn text(&self, ids: &[TokenId]) -> String {
        let ids = match ids {
            [rest @ .., last] if self.is_end_token(*last) => rest,
            _ => ids,
        };
        let tokens: Vec<&[u8]> = ids.iter().map(|&id| self.bytes(id)).collect();
        String::from_utf8_lossy(&tokens.join(if self.spaced { &b" "[..] } else { &[] })).into_owned()
    }

    /// Running text, safe to show, one piece a token. A character that spans tokens goes to the last,
    /// and a mark goes with the letter that it sits on.
    pub fn pieces(&self, ids: &[TokenId]) -> Vec<String> {
        let mut waiting = Vec::new();
        let mut pieces: Vec<String> = Vec::with_capacity(ids.len());
        for (index, &id) in ids.iter().enumerate() {
            if self.spaced && index > 0 {
                waiting.push(b' ');
            }
            waiting.extend_from_slice(self.bytes(id));
            let held = if index + 1 == ids.len() { 0 } else { unfinished(&waiting) };
            let done = waiting.len() - held;
            let before = pieces.iter_mut().rfind(|piece| !piece.is_empty());
            let mut piece = readable(&waiting[..done], before.as_ref().and_then(|before| before.chars().next_back()));
            if let Some(before) = before {
                before.extend(piece.drain(..piece.find(|c| !joins_previous(c)).unwrap_or(piece.len())));
            }
            pieces.push(piece);
            waiting.drain(..done);
        }
        pieces
    }

    /// Equal for two models whose ids mean the same.
    pub fn hash(&self) -> String {
        let mut hash = Xxh3::new();
        hash.update(&self.bytes);
        self.ends.iter().for_each(|&end| hash.update(&(end as u64).to_le_bytes()));
        format!("{:016x}", hash.digest())
    }
}

/// The text that a user means, who may type its spaces and line ends as a label shows them.
pub fn unlabel(typed: &str) -> String {
    typed.replace('␣', " ").replace("\\n", "\n").replace('↵', "\n").replace('⇥', "\t")
}

/// How many bytes at the end are the start of a character.
fn unfinished(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    match std::str::from_utf8(tail) {
        Err(error) if error.error_len().is_none() => tail.len(),
        _ => 0,
    }
}
