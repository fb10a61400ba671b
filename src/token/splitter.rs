//! The part of a tokenizer that turns text into token ids, with either the `tokenizers` crate or neartie's own code for
//! GGUF files.

use std::ops::Range;

use anyhow::{Result, anyhow};

use super::TokenId;
use super::gguf_splitter::GgufSplitter;

pub enum Splitter {
    Library(Box<tokenizers::Tokenizer>),
    Gguf(Box<GgufSplitter>),
}

impl Splitter {
    /// Returns the token ids of `text`. If `is_prompt` is `true`, they include any special tokens that `tokenizer.json`
    /// adds around a prompt, such as a start token.
    pub fn ids(&self, text: &str, is_prompt: bool) -> Result<Vec<TokenId>> {
        match self {
            Self::Gguf(splitter) => Ok(splitter.split(text).into_iter().map(|(id, _)| id).collect()),
            Self::Library(library) => {
                let encoding = library.encode_fast(text, is_prompt).map_err(|error| anyhow!("{error}"))?;
                // If the text itself begins with the start token, the copy that the tokenizer added is dropped, so that
                // the token doesn't come twice.
                Ok(match (encoding.get_ids(), encoding.get_special_tokens_mask()) {
                    (ids @ [added, typed, ..], [1, ..]) if is_prompt && added == typed => ids[1..].to_vec(),
                    (ids, _) => ids.to_vec(),
                })
            }
        }
    }

    /// Splits `text` into tokens, and returns each token's id with its range of bytes in `text`.
    pub fn split(&self, text: &str) -> Result<Vec<(TokenId, Range<usize>)>> {
        match self {
            Self::Gguf(splitter) => Ok(splitter.split(text)),
            Self::Library(library) => {
                let encoding = library.encode(text, false).map_err(|error| anyhow!("{error}"))?;
                let ranges = encoding.get_offsets().iter().map(|&(start, end)| start..end);
                Ok(encoding.get_ids().iter().copied().zip(ranges).collect())
            }
        }
    }
}
