//! A server's tokens, which become known as it shows them.

use elsa::sync::FrozenMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::TokenId;

/// Ids from here on are neartie's own: for a prompt's words, and for tokens that a server gives no id.
pub const FIRST_OWN_ID: TokenId = 1 << 31;
/// Stands for the end of a reply, where the server shows no token for it.
pub const END: &str = "‹end›";
const END_TOKENS: [&str; 9] =
    [END, "<|endoftext|>", "<|end|>", "<|im_end|>", "<|eot_id|>", "<|end_of_text|>", "</s>", "<end_of_turn>", "<eos>"];

#[derive(Debug, Default, PartialEq)]
pub struct Learned(FrozenMap<TokenId, Box<[u8]>>);

impl Learned {
    pub fn bytes(&self, id: TokenId) -> Option<&[u8]> {
        self.0.get(&id)
    }

    /// False if the id already means other bytes.
    pub fn learn_as(&self, id: TokenId, bytes: &[u8]) -> bool {
        self.0.insert_with(id, || bytes.into()) == bytes
    }

    /// An id that follows from the bytes, so that it is the same in every run.
    pub fn learn(&self, bytes: &[u8]) -> TokenId {
        self.learn_lookalike(bytes, 0)
    }

    /// For the `nth` of several tokens that a server prints alike.
    pub fn learn_lookalike(&self, bytes: &[u8], nth: usize) -> TokenId {
        let mut id = xxh3_64_with_seed(bytes, nth as u64) as TokenId | FIRST_OWN_ID;
        while !self.learn_as(id, bytes) {
            id = id.wrapping_add(1) | FIRST_OWN_ID;
        }
        id
    }

    /// One piece for each word, with the space before it.
    pub fn learn_words(&self, text: &str) -> Vec<TokenId> {
        let words = text.as_bytes().chunk_by(|last, next| !next.is_ascii_whitespace() && *last != b'\n');
        words.map(|word| self.learn(word)).collect()
    }

    pub fn learn_all(&self, other: &Self) {
        for id in other.0.keys_cloned() {
            self.learn_as(id, other.bytes(id).unwrap_or_default());
        }
    }
}

/// llama.cpp shows a special token without any text.
pub fn is_end_token(bytes: &[u8]) -> bool {
    bytes.is_empty() || END_TOKENS.iter().any(|end| end.as_bytes() == bytes)
}
