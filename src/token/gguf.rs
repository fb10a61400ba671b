//! Builds a tokenizer from the description in a GGUF file, so that it gives the same tokens as llama.cpp.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::gguf_splitter::{Alphabet, GgufSplitter, MergeRule};
use super::pre_tokenizer::PreTokenizer;
use super::splitter::Splitter;
use super::{TokenId, byte_alphabet, sentencepiece_bytes};

/// The texts of the tokens at which llama.cpp ends a reply, whether or not the GGUF file lists them as end tokens.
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
/// The texts of three further tokens that end a reply in a model for source code: the tokens for padding, for the start
/// of a repository, and for the start of a file. Each has several possible texts, and llama.cpp looks for those unless
/// the GGUF header gives the token's id.
const CODE_ENDS: [&[&str]; 3] = [
    &["<|fim_pad|>", "<fim-pad>", "<fim_pad>", "<PAD>", "[PAD]"],
    &["<|fim_repo|>", "<|repo_name|>", "<fim-repo>", "<REPO>", "<reponame>"],
    &["<|file_sep|>"],
];

/// The description of a tokenizer, as read from the GGUF header keys that start with `tokenizer.`.
pub struct GgufTokens<'a> {
    pub model: &'a str,
    pub pre: Option<&'a str>,
    pub tokens: Vec<Cow<'a, str>>,
    /// The kind of each token, by id. This list, and `scores` below, is empty if the file doesn't provide it.
    pub kinds: Vec<TokenKind>,
    pub scores: Vec<f32>,
    pub merges: Vec<&'a [u8]>,
    pub start: Option<TokenId>,
    pub stops: Vec<TokenId>,
    /// The ids that the GGUF header gives for three tokens that end a reply in a model for source code. In the order of
    /// `CODE_ENDS`, they are the tokens for padding, for the start of a repository, and for the start of a file.
    pub code_ends: [Option<TokenId>; 3],
    pub unknown: Option<TokenId>,
    pub adds_start: Option<bool>,
    pub adds_space: Option<bool>,
    pub template: Option<&'a str>,
    /// The model's second chat template, if it has one, which is used for chats in which the model may call tools.
    pub tool_template: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    Plain,
    /// A token such as `<|im_end|>`, which is matched whole in the text, and is never split or merged with its
    /// neighbours.
    Special,
    /// A token that stands for no text, and only pads the vocabulary to its size.
    Unused,
}

impl GgufTokens<'_> {
    fn kind(&self, id: usize) -> TokenKind {
        self.kinds.get(id).copied().unwrap_or(TokenKind::Plain)
    }

    /// Returns the texts of the tokens at which llama.cpp would end a reply for this vocabulary.
    fn end_names(&self) -> Vec<&'static str> {
        let has = |name: &str| self.tokens.iter().any(|token| token == name);
        let mut names = Vec::from(ENDS);
        for (kind, id) in CODE_ENDS.iter().zip(self.code_ends) {
            if id.is_none() {
                names.extend(kind.iter().find(|name| has(name)));
            }
        }
        // Some models end their reply with a token such as `<|return|>` or `<|call|>`. Their reply may consist of
        // several messages, and `<|end|>` ends only one of those, so it must not end the reply.
        if (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>")) {
            names.retain(|&name| name != "<|end|>");
        }
        // A vocabulary with `<|tool_response>` is Gemma 4's. There `</s>` is just the HTML tag, and doesn't end a
        // reply.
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

    /// Builds the `Splitter` that turns text into this file's token ids. Also returns the token that must start every
    /// prompt, if there is one.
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
            // Gemma 4 always needs its start token before a prompt. Early GGUF files of Gemma 4 wrongly say that it
            // doesn't, so their setting is ignored, as it is in llama.cpp.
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
        // Subtracting from 0.0, unlike negating, turns both 0.0 and -0.0 into 0.0. `total_cmp` would otherwise rank the
        // two differently.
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
            // A merge rule of byte-pair encoding joins two tokens into one. A rule is skipped if the joined text isn't
            // a token of the vocabulary, because the rule could never apply.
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
