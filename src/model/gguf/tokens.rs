//! Reads the description of a model's tokenizer from a GGUF file's header.

use anyhow::{Context, Result, ensure};

use super::THROUGH_A_SERVER;
use super::header::{Header, Value};
use crate::token::{GgufTokens, TokenId, TokenKind};

impl Header {
    /// Reads the tokenizer's tokens and settings from this header. Only the first `vocabulary` tokens are kept.
    pub fn tokens(&self, vocabulary: usize) -> Result<GgufTokens<'_>> {
        let key = |name: &str| format!("tokenizer.ggml.{name}");
        let id = |name: &str| self.number(&key(&format!("{name}_token_id"))).and_then(|id| TokenId::try_from(id).ok());
        let flag = |name| self.flag(&key(name));
        let kind = |value: Value| {
            Some(match value.whole()? {
                2..=4 => TokenKind::Special,
                5 => TokenKind::Unused,
                _ => TokenKind::Plain,
            })
        };
        ensure!(flag("add_eos_token") != Some(true), "it ends every prompt with its end token; {THROUGH_A_SERVER}");
        let model = match (self.text(&key("model")).context("it has no tokenizer")?, self.text(&key("pre"))) {
            // Ollama's GGUF files describe Gemma 4's tokenizer as being of the kind `llama`, with `gemma4` as the name
            // of its pre-tokenizer. That combination is treated as the kind `gemma4`.
            ("llama", Some("gemma4")) => "gemma4",
            (model, _) => model,
        };
        // These are the ids of the start, end and unknown tokens that llama.cpp assumes if the header doesn't give
        // them.
        let [start, end, unknown] = match model {
            "llama" => [Some(1), Some(2), Some(0)],
            "gpt2" => [Some(11), Some(11), None],
            _ => [None; 3],
        };
        let mut tokens = self.list(&key("tokens"), |token| Some(String::from_utf8_lossy(token.bytes()?)))?;
        tokens.truncate(vocabulary);
        Ok(GgufTokens {
            model,
            pre: self.text(&key("pre")),
            tokens,
            kinds: self.list(&key("token_type"), kind)?,
            scores: self.list(&key("scores"), Value::real)?,
            merges: self.list(&key("merges"), Value::bytes)?,
            start: id("bos").or(start),
            stops: [id("eos").or(end), id("eot"), id("eom")].into_iter().flatten().collect(),
            code_ends: ["fim_pad", "fim_rep", "fim_sep"].map(id),
            unknown: id("unknown").or(unknown),
            adds_start: flag("add_bos_token"),
            adds_space: flag("add_space_prefix"),
            template: self.text("tokenizer.chat_template"),
            tool_template: self.text("tokenizer.chat_template.tool_use"),
        })
    }
}
