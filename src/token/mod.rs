//! Token ids and their bytes.

mod files;
mod spelling;
mod tokenizer;
mod vocabulary;

pub use files::TokenizerFiles;
pub use spelling::{Spelling, TOKENS_A_WORD};
pub use tokenizer::Tokenizer;
pub use vocabulary::Vocabulary;

pub type TokenId = u32;

/// How many tokens two texts share at their start.
pub fn shared_start(a: &[TokenId], b: &[TokenId]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
