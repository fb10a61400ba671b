//! The part of a tokenizer that turns text into ids.

use std::ops::Range;

use anyhow::{Result, anyhow};

use super::TokenId;
use super::gguf_splitter::GgufSplitter;

pub enum Splitter {
    Library(Box<tokenizers::Tokenizer>),
    Gguf(Box<GgufSplitter>),
}

impl Splitter {
    /// With whatever the tokenizer's own file puts around a prompt, if `is_prompt`.
    pub fn ids(&self, text: &str, is_prompt: bool) -> Result<Vec<TokenId>> {
        match self {
            Self::Gguf(splitter) => Ok(splitter.split(text).into_iter().map(|(id, _)| id).collect()),
            Self::Library(library) => {
                let encoding = library.encode_fast(text, is_prompt).map_err(|error| anyhow!("{error}"))?;
                // A text that begins with the start token doesn't get the tokenizer's own as well.
                Ok(match (encoding.get_ids(), encoding.get_special_tokens_mask()) {
                    (ids @ [added, typed, ..], [1, ..]) if is_prompt && added == typed => ids[1..].to_vec(),
                    (ids, _) => ids.to_vec(),
                })
            }
        }
    }

    /// Each token with its bytes in the text.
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
