//! Computes the chance of each label on a server, which can't score a text that it didn't write. For each top token
//! that begins a label, the server is asked for the next tokens until the label is complete.

use std::sync::Arc;

use anyhow::Result;

use super::Job;
use super::runs::Step;
use crate::scorer::{Engine, Prefix};
use crate::token::{TokenId, Vocabulary};

const REQUESTS_A_LABEL: usize = 4;
/// A token sequence that is only the beginning of a label takes a request to the server to continue. That request isn't
/// sent if it could raise the label's chance by no more than this share.
const NEGLIGIBLE: f64 = 0.02;
/// A label's chance is reported as unknown if its unexplored beginnings (token sequences that could still become the
/// label) could raise that chance by more than this share.
const TOLERATED: f64 = 0.1;

/// A sequence of tokens that could be the beginning of a label, with the chance that the model writes it.
#[derive(Clone, Default)]
struct Start {
    ids: Vec<TokenId>,
    /// The text of the tokens in `ids`, in lower case.
    text: String,
    chance: f64,
}

#[derive(Clone)]
pub struct LabelSearch {
    /// The labels, in lower case.
    names: Vec<String>,
    vocabulary: Arc<Vocabulary>,
    /// The prompt and the reply, up to the position at which the label begins.
    text: Prefix,
    chances: Vec<Option<f64>>,
    unfollowed: Vec<Start>,
    requests_left: usize,
    /// Whether the request for the position at which the label begins has been sent again, to get a longer list of top
    /// tokens than came with the server's reply.
    has_widened: bool,
}

impl LabelSearch {
    /// Sets up the search for each label's chance of coming after `text`. `steps` are the tokens that the server's
    /// reply has after `text`. Their log-probabilities are already known, so they are used first, without a request.
    pub fn new(names: &[String], vocabulary: &Arc<Vocabulary>, text: &Prefix, steps: &[Step]) -> Self {
        let mut search = Self {
            names: names.iter().map(|name| name.to_lowercase()).collect(),
            vocabulary: vocabulary.clone(),
            text: text.clone(),
            chances: vec![None; names.len()],
            unfollowed: vec![Start { chance: 1.0, ..Start::default() }],
            requests_left: REQUESTS_A_LABEL * names.len(),
            has_widened: false,
        };
        for (index, step) in steps.iter().enumerate() {
            let is_along_reply = |start: &Start| start.ids.iter().eq(steps[..index].iter().map(|step| &step.id));
            let Some(place) = search.unfollowed.iter().position(is_along_reply) else { break };
            search.follow(place, step.summary.seen());
        }
        search
    }

    /// Returns each label's chance, or `None` for a label whose chance can't be told from the tokens that the server
    /// showed.
    pub fn chances(&self) -> Vec<Option<f64>> {
        let if_known = |(label, chance): (usize, &Option<f64>)| {
            let starts = self.unfollowed.iter().filter(|start| self.begins(&start.text, label));
            chance.filter(|chance| starts.map(|start| start.chance).sum::<f64>() <= TOLERATED * chance)
        };
        self.chances.iter().enumerate().map(if_known).collect()
    }

    fn label(&self, text: &str) -> Option<usize> {
        self.names.iter().position(|name| name == text.strip_prefix(' ').unwrap_or(text))
    }

    /// Whether `text` is an incomplete beginning of the label with this index. A lone space doesn't count, because it
    /// could begin anything.
    fn begins(&self, text: &str, label: usize) -> bool {
        let start = text.strip_prefix(' ').unwrap_or(text);
        !start.is_empty() && self.names[label].len() > start.len() && self.names[label].starts_with(start)
    }

    /// Takes the beginning of a label from index `place` of the queue `unfollowed`, and extends it by each token in
    /// `next`. Those tokens come with their log-probabilities. If the result completes a label, its chance is added to
    /// that label's. If it is still only the beginning of a label, it is queued.
    fn follow(&mut self, place: usize, next: impl Iterator<Item = (TokenId, f64)>) {
        let start = self.unfollowed.swap_remove(place);
        for (id, log_probability) in next.filter(|&(id, _)| !self.vocabulary.bytes(id).is_empty()).collect::<Vec<_>>() {
            let text = start.text.clone() + &self.vocabulary.token_text(id).to_lowercase();
            let chance = start.chance * log_probability.exp();
            if let Some(label) = self.label(&text) {
                *self.chances[label].get_or_insert(0.0) += chance;
                // If one label is the beginning of another, as "1" is of "10", the chance of the longer label is
                // subtracted from the shorter one's.
                if let Some(shorter) = self.label(&start.text).and_then(|shorter| self.chances[shorter].as_mut()) {
                    *shorter -= chance;
                }
            }
            if text == " " || (0..self.names.len()).any(|label| self.begins(&text, label)) {
                self.unfollowed.push(Start { ids: [&start.ids[..], &[id]].concat(), text, chance });
            }
        }
    }

    /// Chooses which beginning of a label to ask the server to continue next. Returns the index, in the queue
    /// `unfollowed`, of the beginning that could raise a label's chance by the largest factor. Returns `None` if no
    /// beginning is worth a request.
    fn most_promising(&self) -> Option<usize> {
        let promise = |start: &Start| {
            let begun = (0..self.names.len()).filter(|&label| self.begins(&start.text, label));
            begun.map(|label| start.chance / self.chances[label].unwrap_or(0.0).max(1e-30)).fold(0.0, f64::max)
        };
        let promising = self.unfollowed.iter().map(promise).enumerate().filter(|&(_, promise)| promise > NEGLIGIBLE);
        promising.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }
}

impl Job for LabelSearch {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if !engine.info(&self.text.source)?.capabilities.continues(&self.text) {
            self.requests_left = 0;
        } else if let Some(place) = self.most_promising() {
            let scores = engine.next_of_more_tokens(&self.text.then(&self.unfollowed[place].ids))?;
            self.follow(place, scores.summary().seen());
            self.requests_left -= 1;
        } else if !self.has_widened && self.chances.contains(&None) {
            let scores = engine.next_of_more_tokens(&self.text)?;
            *self = Self { has_widened: true, ..Self::new(&self.names, &self.vocabulary, &self.text, &[]) };
            self.follow(0, scores.summary().seen());
        } else {
            self.requests_left = 0;
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.requests_left == 0 { 1.0 } else { 0.0 }
    }
}
