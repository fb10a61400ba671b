//! The `Vocabulary` type, which stores the bytes of every token of a model, and turns token ids back into text.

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
    /// The text of the tokens that are declared only in the tokenizer's config files. `hash` leaves them out, because a
    /// cached copy of the model may lack those files.
    declared: BTreeMap<TokenId, String>,
    /// The special tokens that end a reply. They aren't included in the reply's text.
    end_tokens: Vec<TokenId>,
    /// The ordinary tokens that also end a reply, such as a full stop. They stay in the reply's text.
    text_stops: Vec<TokenId>,
    /// Whether a space is inserted between tokens when they are joined into text. It is `true` for typed-in scores,
    /// whose token names have no spaces of their own.
    spaced: bool,
    /// For a model on a server, the tokens that the server has shown so far. Tokens are then looked up here, and not in
    /// the struct's other fields. It is `None` if the vocabulary is known in full, as for a local model.
    learned: Option<Arc<Learned>>,
    /// All the token ids, sorted by their bytes for binary search. The list is built on first use.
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

    /// Returns the number of token ids that the two vocabularies have in common, or `None` if any id stands for
    /// different text in them. Unused ids that only pad a vocabulary are ignored, because models with the same
    /// tokenizer pad their vocabularies to different sizes.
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

    /// Returns the number of tokens in the vocabulary. It is 0 for a server's vocabulary, whose size is unknown.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Returns the bytes of token `id`. They are empty if the tokenizer doesn't define that id.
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

    /// Returns the ids of the tokens whose text is exactly `text`. There is usually at most one, but a vocabulary can
    /// have two tokens with the same text.
    pub fn spelled(&self, text: &str) -> &[TokenId] {
        let sorted = self.sorted.get_or_init(|| {
            let mut ids: Vec<TokenId> = (0..self.len() as TokenId).collect();
            ids.sort_by_key(|&id| self.bytes(id));
            ids
        });
        let from = &sorted[sorted.partition_point(|&id| self.bytes(id) < text.as_bytes())..];
        &from[..from.partition_point(|&id| self.bytes(id) == text.as_bytes())]
    }

    /// Returns the factory that creates parsers for matching this vocabulary's tokens against a JSON schema. It comes
    /// from `llguidance`, the library that enforces schemas.
    pub fn parsers(&self) -> Result<Arc<llguidance::ParserFactory>, String> {
        self.trie.parsers(self)
    }

    /// Returns the bytes of these tokens joined together. The result may end in the middle of a UTF-8 character.
    pub fn joined(&self, ids: &[TokenId]) -> Vec<u8> {
        ids.iter().flat_map(|&id| self.bytes(id)).copied().collect()
    }

    pub fn is_stop(&self, id: TokenId) -> bool {
        self.is_end_token(id) || self.text_stops.contains(&id)
    }

    /// Returns the special token that ends the model's turn in a chat, or else its end-of-text token. This is taken to
    /// be the last of `end_tokens`.
    pub fn end_token(&self) -> Option<TokenId> {
        self.end_tokens.last().copied()
    }

    fn is_end_token(&self, id: TokenId) -> bool {
        if self.learned.is_some() { is_end_token(self.bytes(id)) } else { self.end_tokens.contains(&id) }
    }

    /// Returns the text for displaying one token on its own, with each space shown as `␣`. A token without any text is
    /// shown by its id.
    pub fn label(&self, id: TokenId) -> String {
        match self.bytes(id) {
            [] if self.learned.is_some() => format!("‹special {id}›"),
            [] => format!("‹id {id}›"),
            bytes => visible(bytes).replace(' ', "␣"),
        }
    }

    /// Whether the token's bytes aren't valid UTF-8 on their own, because they include only a part of a character.
    pub fn is_byte_piece(&self, id: TokenId) -> bool {
        std::str::from_utf8(self.bytes(id)).is_err()
    }

    /// Whether the joined bytes of these tokens are valid UTF-8, with no partial character.
    pub fn is_whole_text(&self, ids: &[TokenId]) -> bool {
        String::from_utf8(self.joined(ids)).is_ok()
    }

    /// Whether these tokens end with an incomplete UTF-8 character, which a further token may complete.
    pub fn ends_mid_character(&self, ids: &[TokenId]) -> bool {
        let last_few = &ids[ids.len().saturating_sub(4)..];
        unfinished(&last_few.iter().flat_map(|&id| self.bytes(id)).copied().collect::<Vec<u8>>()) > 0
    }

    /// Whether a space is inserted between tokens when they are joined into text, as it is for typed-in scores.
    pub fn is_spaced(&self) -> bool {
        self.spaced
    }

    pub fn token_text(&self, id: TokenId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(id))
    }

    /// Decodes the tokens into a string. If the last token is a special one that ends a reply, it is left out.
    pub fn text(&self, ids: &[TokenId]) -> String {
        let ids = match ids {
            [rest @ .., last] if self.is_end_token(*last) => rest,
            _ => ids,
        };
        let tokens: Vec<&[u8]> = ids.iter().map(|&id| self.bytes(id)).collect();
        String::from_utf8_lossy(&tokens.join(if self.spaced { &b" "[..] } else { &[] })).into_owned()
    }

    /// Returns one string for each token, safe to print in a terminal, which together form the text. A character whose
    /// bytes span several tokens goes into the last token's string. A combining mark goes into the string with the
    /// letter that it belongs to.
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

    /// Returns a hash of every token's bytes. Two models have the same hash if each id stands for the same bytes in
    /// both.
    pub fn hash(&self) -> String {
        let mut hash = Xxh3::new();
        hash.update(&self.bytes);
        self.ends.iter().for_each(|&end| hash.update(&(end as u64).to_le_bytes()));
        format!("{:016x}", hash.digest())
    }
}

/// Converts the symbols with which tokens are displayed (`␣`, `↵`, `⇥` and a typed `\n`) back into spaces, line breaks
/// and tabs. This lets a user type a token as it appears on screen.
pub fn unlabel(typed: &str) -> String {
    typed.replace('␣', " ").replace("\\n", "\n").replace('↵', "\n").replace('⇥', "\t")
}

/// Returns the number of bytes at the end of `bytes` that form an incomplete UTF-8 character, or 0 if there are none.
fn unfinished(bytes: &[u8]) -> usize {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    match std::str::from_utf8(tail) {
        Err(error) if error.error_len().is_none() => tail.len(),
        _ => 0,
    }
}
