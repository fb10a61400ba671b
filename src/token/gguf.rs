//! The tokenizer that a GGUF file describes, built to split as llama.cpp does.

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{AddedToken, PreTokenizerWrapper, SplitDelimiterBehavior};

use super::sentencepiece::SentencePiece;
use super::splitter::Splitter;
use super::{TokenId, byte_alphabet, sentencepiece_bytes};

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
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
    pub tokens: Vec<&'a str>,
    /// These two may be empty.
    pub kinds: Vec<TokenKind>,
    pub scores: Vec<f32>,
    pub merges: Vec<&'a str>,
    pub start: Option<TokenId>,
    pub stops: Vec<TokenId>,
    /// The ids that the header gives for the three kinds of `CODE_ENDS`.
    pub code_ends: [Option<TokenId>; 3],
    pub unknown: Option<TokenId>,
    pub adds_start: Option<bool>,
    pub adds_space: Option<bool>,
    pub template: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TokenKind {
    Plain,
    /// It is never split or merged.
    Special,
    /// It only pads the vocabulary.
    Unused,
}

/// How a text is cut into words before they are merged.
struct PreTokenizer {
    patterns: &'static [&'static str],
    /// A word that is a token needs no merging, and a prompt starts with the start token.
    is_llama3: bool,
}

impl PreTokenizer {
    fn named(name: Option<&str>) -> Result<Self> {
        let (patterns, is_llama3): (&[&str], bool) = match name {
            Some("gpt-2" | "phi-2" | "mpt" | "olmo") => (&[GPT2], false),
            Some("smollm" | "starcoder" | "refact" | "command-r") => (&[r"\p{N}", GPT2], false),
            Some("llama-bpe" | "llama3" | "llama-v3" | "falcon3") => (&[LLAMA3], true),
            Some("smaug-bpe" | "dbrx") => (&[LLAMA3], false),
            Some("qwen2" | "deepseek-r1-qwen") => (&[QWEN2], false),
            Some(other) => bail!("its pre-tokenizer, {other}, isn't supported, and another would give other tokens"),
            None => {
                bail!("it names no pre-tokenizer, so its tokens can't be trusted; convert it with a newer llama.cpp")
            }
        };
        Ok(Self { patterns, is_llama3 })
    }
}

impl GgufTokens<'_> {
    fn kind(&self, id: usize) -> TokenKind {
        self.kinds.get(id).copied().unwrap_or(TokenKind::Plain)
    }

    /// The names at which llama.cpp ends a reply with this vocabulary.
    fn end_names(&self) -> Vec<&'static str> {
        let has = |name: &str| self.tokens.contains(&name);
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
        self.tokens.iter().copied().zip(0..).filter(is_special)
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

    pub(super) fn bytes(&self) -> Vec<Vec<u8>> {
        let alphabet = byte_alphabet();
        let bytes = |(id, text): (usize, &&str)| match self.kind(id) {
            TokenKind::Unused => Vec::new(),
            TokenKind::Special => text.as_bytes().into(),
            TokenKind::Plain if self.model == "llama" => sentencepiece_bytes(text),
            TokenKind::Plain => text.chars().filter_map(|c| alphabet.get(&c).copied()).collect(),
        };
        self.tokens.iter().enumerate().map(bytes).collect()
    }

    /// With the token that every prompt starts with, if there is one.
    pub(super) fn splitter(&self) -> Result<(Splitter, Option<TokenId>)> {
        let ids = self.start.iter().chain(&self.stops).chain(&self.unknown);
        ensure!(ids.into_iter().all(|&id| (id as usize) < self.tokens.len()), "it names a token that it doesn't have");
        let (splitter, adds_start) = match self.model {
            "llama" => (Splitter::SentencePiece(self.sentencepiece()), true),
            "gpt2" => {
                let pre = PreTokenizer::named(self.pre)?;
                let library = self.bpe(&pre).map_err(|error| anyhow!("{error}")).context("its tokenizer is damaged")?;
                (Splitter::Library(Box::new(library)), pre.is_llama3)
            }
            other => bail!("its kind of tokenizer, {other}, isn't supported"),
        };
        Ok((splitter, self.start.filter(|_| self.adds_start.unwrap_or(adds_start))))
    }

    fn sentencepiece(&self) -> SentencePiece {
        let score = |id: TokenId| self.scores.get(id as usize).copied().unwrap_or(0.0) + 0.0;
        let mut scores: Vec<f32> = (0..self.tokens.len() as TokenId).map(score).collect();
        scores.sort_by(f32::total_cmp);
        let place = |id| scores.partition_point(|other| other.total_cmp(&score(id)).is_lt());
        let mut special: Vec<(String, TokenId)> = self.special().map(|(text, id)| (text.into(), id)).collect();
        special.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
        SentencePiece {
            tokens: self.tokens.iter().zip(0..).map(|(&text, id)| (text.into(), (id, place(id)))).collect(),
            special,
            adds_space: self.adds_space.unwrap_or(true),
            unknown: self.unknown,
        }
    }

    fn bpe(&self, pre: &PreTokenizer) -> tokenizers::Result<tokenizers::Tokenizer> {
        let vocab: Vocab = self.tokens.iter().map(|&text| text.into()).zip(0..).collect();
        // A merge that makes no token can never apply.
        let pair = |merge: &&str| {
            let (left, right) = merge.split_once(' ')?;
            let is_known = [left, right, &format!("{left}{right}")].iter().all(|&text| vocab.contains_key(text));
            is_known.then(|| (left.to_owned(), right.to_owned()))
        };
        let merges = self.merges.iter().filter_map(pair).collect();
        let model = BPE::builder().vocab_and_merges(vocab, merges).ignore_merges(pre.is_llama3).build()?;
        let split =
            |&pattern: &&str| Split::new(SplitPattern::Regex(pattern.into()), SplitDelimiterBehavior::Isolated, false);
        let mut steps: Vec<PreTokenizerWrapper> =
            pre.patterns.iter().map(|pattern| split(pattern).map(Into::into)).collect::<Result<_, _>>()?;
        steps.push(ByteLevel::new(false, false, false).into());
        let mut tokenizer = tokenizers::Tokenizer::new(model);
        tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
        tokenizer.add_tokens(self.special().map(|(text, _)| AddedToken::from(text, true)))?;
        Ok(tokenizer)
    }
}
