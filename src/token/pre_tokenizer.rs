//! The pre-tokenizers, which cut a text into words before byte-pair encoding turns each word into tokens. A GGUF file
//! selects one by its name in llama.cpp.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};
use tokenizers::utils::SysRegex;

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LLAMA3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2: &str =
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN35: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// The regular expression that cuts a text into words before tokenising, for Mistral's tokenizer `tekken`. As in
/// llama.cpp, it tells upper from lower case only for ASCII letters.
const TEKKEN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{L}\p{M}--a-z]*[\p{L}\p{M}--A-Z]+|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}--a-z]+[\p{L}\p{M}--A-Z]*",
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
);

pub struct PreTokenizer {
    /// The regular expressions that cut a text into words. They are applied in order, and each cuts the pieces left by
    /// the previous one at both ends of every match.
    patterns: Vec<SysRegex>,
    whole_words: WholeWords,
    /// Whether a prompt begins with the model's start token by default, when the GGUF file doesn't say.
    pub adds_start: bool,
}

/// Says which words skip byte-pair merging and become a single token, provided that the vocabulary has the whole word.
#[derive(Clone, Copy)]
enum WholeWords {
    None,
    LineBreaks,
    All,
}

impl PreTokenizer {
    pub fn named(name: Option<&str>) -> Result<Self> {
        let (patterns, whole_words): (&[&str], _) = match name {
            Some("default") => (&[r"[\p{P}$+<=>^~|]+", GPT2, r"\p{N}+", "[0-9]{3}"], WholeWords::None),
            Some("gpt-2" | "phi-2" | "mpt" | "olmo") => (&[GPT2], WholeWords::None),
            Some("smollm" | "starcoder" | "refact" | "command-r") => (&[r"\p{N}", GPT2], WholeWords::None),
            Some("llama-bpe" | "llama3" | "llama-v3" | "falcon3") => (&[LLAMA3], WholeWords::All),
            Some("smaug-bpe" | "dbrx") => (&[LLAMA3], WholeWords::None),
            Some("qwen2" | "deepseek-r1-qwen") => (&[QWEN2], WholeWords::None),
            Some("qwen35") => (&[QWEN35], WholeWords::None),
            Some("tekken") => (&[TEKKEN], WholeWords::All),
            Some("gemma4") => (&[r"\n+"], WholeWords::LineBreaks),
            Some(other) => bail!("its pre-tokenizer, {other}, isn't supported, and another would give other tokens"),
            None => {
                bail!("it names no pre-tokenizer, so its tokens can't be trusted; convert it with a newer llama.cpp")
            }
        };
        let compile = |pattern: &&str| SysRegex::new(pattern).map_err(|error| anyhow!("{error}"));
        // Some of llama.cpp's pre-tokenizers (rules for cutting a text into words) let a whole word become one token
        // without byte-pair merging. The same pre-tokenizers put a start token before a prompt by default, so one
        // setting follows from the other.
        let adds_start = !matches!(whole_words, WholeWords::None);
        Ok(Self { patterns: patterns.iter().map(compile).collect::<Result<_>>()?, whole_words, adds_start })
    }

    /// Cuts the byte range `part` of `text` into words, and returns their byte ranges. The ranges cover `part` without
    /// gaps.
    pub fn words(&self, text: &str, part: Range<usize>) -> Vec<Range<usize>> {
        let mut cuts = vec![part.start, part.end];
        for pattern in &self.patterns {
            let mut finer = vec![part.start];
            for word in cuts.windows(2) {
                for (start, end) in pattern.find_iter(&text[word[0]..word[1]]) {
                    finer.extend([word[0] + start, word[0] + end]);
                }
                finer.push(word[1]);
            }
            finer.dedup();
            cuts = finer;
        }
        cuts.windows(2).map(|word| word[0]..word[1]).collect()
    }

    pub fn takes_whole(&self, word: &str) -> bool {
        match self.whole_words {
            WholeWords::None => false,
            WholeWords::LineBreaks => word.starts_with('\n'),
            WholeWords::All => true,
        }
    }
}
