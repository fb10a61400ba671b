//! The vocabulary of a server's model. neartie doesn't have that model's tokenizer, so it records each token when the
//! server first shows it.

use elsa::sync::FrozenMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::TokenId;

/// The lowest of the token ids that neartie makes up itself. It uses them for the words of a prompt to a server, and
/// for tokens that a server shows without an id.
pub const FIRST_OWN_ID: TokenId = 1 << 31;
/// The text of the token that neartie makes up to mark the end of a server's reply, if the server doesn't report an
/// end-of-text token itself.
pub const END: &str = "‹end›";
const END_TOKENS: [&str; 9] =
    [END, "<|endoftext|>", "<|end|>", "<|im_end|>", "<|eot_id|>", "<|end_of_text|>", "</s>", "<end_of_turn>", "<eos>"];

#[derive(Debug, Default, PartialEq)]
pub struct Learned(FrozenMap<TokenId, Box<[u8]>>);

impl Learned {
    pub fn bytes(&self, id: TokenId) -> Option<&[u8]> {
        self.0.get(&id)
    }

    /// Records that token `id` stands for `bytes`. Returns `false`, and changes nothing, if that id already stands for
    /// other bytes.
    pub fn learn_as(&self, id: TokenId, bytes: &[u8]) -> bool {
        self.0.insert_with(id, || bytes.into()) == bytes
    }

    /// Records a token with these bytes, and returns a made-up id for it. The id comes from a hash of the bytes, so
    /// that it is the same each time that neartie is started.
    pub fn learn(&self, bytes: &[u8]) -> TokenId {
        self.learn_lookalike(bytes, 0)
    }

    /// Records a server's token by its bytes, and returns a made-up id for it, like `learn`. A server may show several
    /// different tokens with the same bytes. `nth` numbers those tokens, so that each gets its own id.
    pub fn learn_lookalike(&self, bytes: &[u8], nth: usize) -> TokenId {
        let mut id = xxh3_64_with_seed(bytes, nth as u64) as TokenId | FIRST_OWN_ID;
        while !self.learn_as(id, bytes) {
            id = id.wrapping_add(1) | FIRST_OWN_ID;
        }
        id
    }

    /// Splits `text` into words, each with the space before it, and records each word as one token. Returns the made-up
    /// ids of those tokens.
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

/// Whether a server's token with these bytes ends a reply. An empty token counts, because llama.cpp shows its special
/// tokens without any text.
pub fn is_end_token(bytes: &[u8]) -> bool {
    bytes.is_empty() || END_TOKENS.iter().any(|end| end.as_bytes() == bytes)
}
