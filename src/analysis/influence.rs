//! Finds which words of a prompt influence a race. It leaves out each word in turn, and measures how the race's gap
//! changes.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::Job;
use super::verdict::TokenRace;
use crate::backend::ModelInfo;
use crate::sampling::Sampling;
use crate::scorer::{Engine, Input, Prefix, Query};

pub const NEEDS_EVERY_SCORE: &str = "influence needs the score of any token, and a server shows only its best";
/// Roughly how many tokens are scored in one batch, summed over the batch's prompts. Each of those prompts is the
/// original with one word left out.
const TOKENS_A_STEP: usize = 400;

#[derive(Clone)]
pub struct Influence {
    model: Arc<ModelInfo>,
    /// The prompt, followed by the reply up to the position of the race whose gap is being measured.
    text: Prefix,
    prompt_length: usize,
    input: Input,
    sampling: Sampling,
    pub race: TokenRace,
    /// The byte range of each word in the prompt's text. For a chat, the ranges are within the user's question.
    words: Vec<Range<usize>>,
    /// For each word of the prompt that has been tested so far, how the race's gap changes when that word is left out.
    /// A positive value means that the leading token moves further ahead.
    pub gap_changes: Vec<f64>,
}

impl PartialEq for Influence {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.race == other.race && self.sampling == other.sampling
    }
}

impl Influence {
    /// Sets up the measurement of how leaving out each word of the prompt changes the gap of `race`. `text` must start
    /// with a prompt of `prompt_length` tokens, and reach at least to the race's position.
    pub fn new(
        model: &Arc<ModelInfo>,
        text: &Prefix,
        prompt_length: usize,
        race: TokenRace,
        sampling: &Sampling,
    ) -> Self {
        let input = match &text.transcript {
            Some(transcript) => Input::Chat(transcript.chat.clone()),
            None => Input::Text(model.tokenizer.editable(&text.ids[..prompt_length])),
        };
        let words = words(input.text().unwrap_or_default());
        Self {
            model: model.clone(),
            text: text.cut(race.position),
            prompt_length,
            input,
            sampling: sampling.to_greedy(),
            race,
            words,
            gap_changes: Vec::new(),
        }
    }

    fn written(&self) -> &str {
        self.input.text().unwrap_or_default()
    }

    /// Returns each word of the prompt whose influence has been measured so far, with how the race's gap changes when
    /// the word is left out.
    pub fn by_word(&self) -> impl Iterator<Item = (&str, f64)> {
        self.words.iter().map(|word| &self.written()[word.clone()]).zip(self.gap_changes.iter().copied())
    }

    /// Returns each word of the prompt whose influence has been measured, with how the race's gap changes without it.
    /// The words are sorted by the size of that change, largest first.
    pub fn strongest(&self) -> Vec<(&str, f64)> {
        let mut all: Vec<_> = self.by_word().collect();
        all.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        all
    }

    /// Returns, for each token of the prompt, how the race's gap changes when the word containing that token is left
    /// out. A token that spans several words counts as a part of the last word. An entry is `None` if its token is in
    /// no word whose influence has been measured.
    pub fn by_token(&self) -> Vec<Option<f64>> {
        let turn = self.text.transcript.as_ref().map(|transcript| {
            transcript.chat.question_index().and_then(|index| transcript.turns.get(index)).cloned().unwrap_or_default()
        });
        let mut changes = vec![None; self.prompt_length];
        // Tokens are matched to bytes from the end of the text backwards, because a tokenizer may add a start token
        // that has no bytes in the text.
        let mut end = self.written().len();
        for position in turn.unwrap_or(0..self.prompt_length).rev().filter(|&position| position < self.prompt_length) {
            let start = end.saturating_sub(self.model.tokenizer.vocabulary.bytes(self.text.ids[position]).len());
            let word = self.words.iter().rposition(|word| word.start < end && start < word.end);
            changes[position] = word.and_then(|word| self.gap_changes.get(word).copied());
            end = start;
        }
        changes
    }

    fn without(&self, word: &Range<usize>) -> Result<Query> {
        let shorter = self.input.with_text(leave_out(self.written(), word));
        let (prompt, _) =
            shorter.read(Some(&self.model), self.text.source.arithmetic).context("there is no model")??;
        Ok(Query::next(prompt.then(&self.text.ids[self.prompt_length..])))
    }
}

fn words(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let span = |part: &str| {
        let word = start..start + part.trim_end().len();
        start += part.len();
        word
    };
    text.split_inclusive(char::is_whitespace).map(span).filter(|word| !word.is_empty()).collect()
}

/// Returns `text` without the word at the byte range `word`. The spaces on one side of the word are removed too, but
/// line breaks are kept.
fn leave_out(text: &str, word: &Range<usize>) -> String {
    let before = &text[..word.start];
    let after = &text[word.end..];
    if before.ends_with(' ') { [before.trim_end_matches(' '), after] } else { [before, after.trim_start_matches(' ')] }
        .concat()
}

impl Job for Influence {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let due = self.words[self.gap_changes.len()..].iter().take(TOKENS_A_STEP.div_ceil(self.text.ids.len()).min(24));
        let queries = due.map(|word| self.without(word)).collect::<Result<Vec<_>>>()?;
        let TokenRace { first, second, gap, .. } = self.race;
        for (Query { prefix, from, .. }, scores) in queries.iter().zip(engine.predict(&queries)?.concat()) {
            let scores = prefix.adjust(*from, &scores, &self.sampling, &self.model.tokenizer.vocabulary);
            self.gap_changes.push(scores.logit(first) - scores.logit(second) - gap);
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.words.is_empty() { 1.0 } else { self.gap_changes.len() as f64 / self.words.len() as f64 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_is_left_out_leaves_no_double_space_and_keeps_line_ends() {
        let text = "Say  é.\nReview: good";
        let shorter: Vec<String> = words(text).iter().map(|word| leave_out(text, word)).collect();
        assert_eq!(shorter, ["é.\nReview: good", "Say\nReview: good", "Say  é.\ngood", "Say  é.\nReview:"]);
    }
}
