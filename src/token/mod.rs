//! Converts between text and token ids, and turns chats into tokens with a model's chat template.

mod chat;
mod config;
mod extras;
pub mod secrets;
mod files;
mod gguf;
mod gguf_splitter;
mod learned;
mod merging;
mod message;
mod ollama;
mod pre_tokenizer;
mod spelling;
mod splitter;
mod template;
#[cfg(test)]
mod template_tests;
mod tojson;
mod tokenizer;
mod trie;
mod vocabulary;

pub use chat::{ASSISTANT, Chat, ChatMessage, SYSTEM, Transcript, USER};
pub use config::ConfigFiles;
pub use extras::Extras;
pub use files::TokenizerFiles;
pub use gguf::{GgufTokens, TokenKind};
pub use learned::{END, FIRST_OWN_ID, Learned, is_end_token};
pub use message::{ReplyContent, ToolCall, starts_by_thinking};
pub use ollama::{ChatWriter, GoTemplate, OllamaTemplate, Renderer, WAY_OUT as OLLAMA_WAY_OUT};
pub use spelling::{Spelling, TOKENS_A_WORD};
pub use tokenizer::{Prompt, Tokenizer, byte_alphabet, sentencepiece_bytes};
pub use vocabulary::{Vocabulary, unlabel};

pub type TokenId = u32;

/// Returns the number of tokens at the start of `a` and `b` that are the same in both.
pub fn shared_start(a: &[TokenId], b: &[TokenId]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
