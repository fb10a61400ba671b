//! The tokenizer that a GGUF file describes, built to split as llama.cpp does.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::gguf_splitter::{Alphabet, GgufSplitter, MergeRule};
use super::pre_tokenizer::PreTokenizer;
use super::splitter::Splitter;
use super::{TokenId, byte_alphabet, sentencepiece_bytes};

/// llama.cpp ends a reply at a token with one of these names, whatever the file says.
const ENDS: [&str; 22] = [
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|end|>",
    "<end_of_turn>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "</s>",
    "<eos>",
    "<turn|>",
    "<|tool_response>",
    "<|return|>",
    "<|call|>",
    "<|calls|>",
    "<|flush|>",
    "<EOT>",
    "_<EOT>",
    "[EOT]",
    "[EOS]",
    "<end_of_utterance>",
    "<｜end▁of▁sentence｜>",
    "[e~[",
];
/// A model for code has three more: padding, the start of a repository, and the start of a file. llama.cpp looks for
/// each under these names, unless the header gives its id.
const CODE_ENDS: [&[&str]; 3] = [
    &["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"],
    &["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"],
    &["<|file_sep|>"],
];

/// The fields under `tokenizer.`
pub struct GgufTokens<'a> {
    pub model: &'a str,
    pub pre: Option<&'a str>,
    pub tokens: Vec<Cow<'a, str>>,
    /// These two may be empty.
    pub kinds: Vec<TokenKind>,
    pub scores: Vec<f32>,
    pub merges: Vec<&'a [u8]>,
    pub start: Option<TokenId>,
    pub stops: Vec<TokenId>,
    /// The ids that the header gives for the three kinds of `CODE_ENDS`.
    pub code_ends: [Option<TokenId>; 3],
    pub unknown: Option<TokenId>,
    pub adds_start: Option<bool>,
    pub adds_space: Option<bool>,
    pub template: Option<&'a str>,
    /// A second template, for chats that offer tools.
    pub tool_template: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    Plain,
    /// It is never split or merged.
    Special,
    /// It only pads the vocabulary.
    Unused,
}

impl GgufTokens<'_> {
    fn kind(&self, id: usize) -> TokenKind {
        self.kinds.get(id).copied().unwrap_or(TokenKind::Plain)
    }

    /// The names at which llama.cpp ends a reply with this vocabulary.
    fn end_names(&self) -> Vec<&'static str> {
        let has = |name: &str| self.tokens.iter().any(|token| token == name);
        let mut names = Vec::from(ENDS);
        for (kind, id) in CODE_ENDS.iter().zip(self.code_ends) {
            if id.is_none() {
                names.extend(kind.iter().find(|name| has(name)));
            }
        }
        // Where a model ends its turn by returning or calling, `<|end|>` only ends one message of that turn.
        if (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>")) {
            names.retain(|&name| name != "<|end|>");
        }
        // In Gemma 4, `</s>` is the HTML tag.
        if has("<|tool_response>") {
            names.retain(|&name| name != "</s>");
        }
        names
    }

    fn special(&self) -> impl Iterator<Item = (&str, TokenId)> {
        let end_names = self.end_names();
        let is_special = move |&(text, id): &(&str, TokenId)| {
            !text.is_empty() && (self.kind(id as usize) == TokenKind::Special || end_names.contains(&text))
        };
        self.tokens.iter().map(Cow::as_ref).zip(0..).filter(is_special)
    }

    pub(super) fn end_tokens(&self) -> Vec<TokenId> {
        let end_names = self.end_names();
        let by_name = self.special().filter(|(text, _)| end_names.contains(text)).map(|(_, id)| id);
        let by_id = self.code_ends.into_iter().flatten().filter(|&id| (id as usize) < self.tokens.len());
        let mut ends = self.stops.clone();
        for id in by_id.chain(by_name) {
            if !ends.contains(&id) {
                ends.push(id);
            }
        }
        ends
    }

    pub(super) fn bytes(&self) -> impl Iterator<Item = Vec<u8>> {
        let alphabet = byte_alphabet();
        self.tokens.iter().enumerate().map(move |(id, text)| match self.kind(id) {
            TokenKind::Unused => Vec::new(),
            TokenKind::Special => text.as_bytes().into(),
            TokenKind::Plain if self.model != "gpt2" => sentencepiece_bytes(text),
            TokenKind::Plain => text.chars().filter_map(|c| alphabet.get(&c).copied()).collect(),
        })
    }

    /// With the token that every prompt starts with, if there is one.
    pub(super) fn splitter(&self) -> Result<(Splitter, Option<TokenId>)> {
        let named = self.start.iter().chain(&self.stops).chain(&self.unknown);
        ensure!(
            named.into_iter().all(|&id| (id as usize) < self.tokens.len()),
            "it names a token that it doesn't have"
        );
        let ids = self.tokens.iter().enumerate().map(|(id, text)| (text.as_ref().into(), id as TokenId)).collect();
        let (alphabet, rule) = match self.model {
            "llama" => (Alphabet::Characters, self.by_score()),
            "gemma4" => (Alphabet::Characters, self.by_list(&ids, Some("gemma4"))?),
            "gpt2" => {
                let mut symbols = vec!['\0'; 256];
                for (symbol, byte) in byte_alphabet() {
                    symbols[usize::from(byte)] = symbol;
                }
                (Alphabet::Bytes(symbols), self.by_list(&ids, self.pre)?)
            }
            other => bail!("its kind of tokenizer, {other}, isn't supported"),
        };
        let adds_start = match &rule {
            // Early files of Gemma 4 say otherwise by mistake, and llama.cpp overrules them.
            _ if self.model == "gemma4" => true,
            MergeRule::ByScore { .. } => self.adds_start.unwrap_or(true),
            MergeRule::ByList { pre_tokenizer, .. } => self.adds_start.unwrap_or(pre_tokenizer.adds_start),
        };
        let mut longest_first = Vec::from_iter(self.special());
        longest_first.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        let mut special: HashMap<char, Vec<_>> = HashMap::new();
        for (text, id) in longest_first {
            special.entry(text.chars().next().unwrap_or_default()).or_default().push((text.into(), id));
        }
        let splitter = GgufSplitter { ids, special, alphabet, rule, unknown: self.unknown };
        Ok((Splitter::Gguf(Box::new(splitter)), if adds_start { self.start } else { None }))
    }

    fn by_score(&self) -> MergeRule {
        // Subtracting from 0 turns both zeros into the same one.
        let cost = |id: usize| 0.0 - self.scores.get(id).copied().unwrap_or(0.0);
        let mut costs: Vec<f32> = (0..self.tokens.len()).map(cost).collect();
        costs.sort_by(f32::total_cmp);
        let rank = |id| costs.partition_point(|other| other.total_cmp(&cost(id)).is_lt()) as u32;
        MergeRule::ByScore { ranks: (0..costs.len()).map(rank).collect(), adds_space: self.adds_space.unwrap_or(true) }
    }

    fn by_list(&self, ids: &HashMap<Box<str>, TokenId>, pre_tokenizer: Option<&str>) -> Result<MergeRule> {
        let pre_tokenizer = PreTokenizer::named(pre_tokenizer)?;
        let pair = |merge: &[u8]| {
            let (left, right) = str::from_utf8(merge).ok()?.split_once(' ')?;
            // A merge that makes no token can never apply.
            ids.get([left, right].concat().as_str())?;
            Some((*ids.get(left)?, *ids.get(right)?))
        };
        let mut ranks = HashMap::with_capacity(self.merges.len());
        for (merge, rank) in self.merges.iter().zip(0..) {
            if let Some(pair) = pair(merge) {
                ranks.entry(pair).or_insert(rank);
            }
        }
        Ok(MergeRule::ByList { ranks, pre_tokenizer })
    }
}
