//! Scores every position of an existing text, under one model and arithmetic or under several side by side.

use anyhow::Result;

use super::Job;
use super::walk::{Place, Walk};
use crate::sampling::{RankAndChance, Sampling, Summary, noise};
use crate::scorer::{Engine, OUTPUTS_A_PASS, Prefix};
use crate::token::TokenId;

/// The prediction at one position of a text, by one model under one arithmetic.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The top tokens at this position, once penalties and bias have been applied. `best_logit` is the highest logit
    /// after those adjustments.
    pub summary: Summary,
    pub best_logit: f64,
    /// The top token's logit as the model gave it, before penalties and bias.
    pub own_logit: f64,
    /// The rank and the model's own chance of the token that the text really has at this position. It is `None` for the
    /// position after the text's last token.
    pub standing: Option<RankAndChance>,
    /// The chance that the top token at this position changes if random noise is added to the logits. The noise has the
    /// standard deviation `Scan::sigma`.
    pub flip_probability: f64,
}

impl Reading {
    pub fn best(&self) -> TokenId {
        self.summary.leaders[0].0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    /// The text to score, with one copy for each model and arithmetic under which it is scored.
    pub prefixes: Vec<Prefix>,
    pub from: usize,
    /// The last position to score, inclusive.
    to: usize,
    sigma: f64,
    pub sampling: Sampling,
    /// For each model and arithmetic under which the text is scored (one entry of `prefixes`), the predictions at the
    /// positions scored so far, starting at position `from`.
    pub readings: Vec<Vec<Reading>>,
}

impl Scan {
    /// Sets up the scoring of a text at each position from `from` up to the one after the text's last token, or up to
    /// `context` if that comes first. The chance that noise flips the top token is also computed at each position, and
    /// `sigma` is the standard deviation of that noise.
    pub fn new(prefixes: Vec<Prefix>, from: usize, context: usize, sigma: f64) -> Self {
        let to = prefixes.first().map_or(0, |prefix| prefix.ids.len()).min(context);
        Self { readings: vec![Vec::new(); prefixes.len()], prefixes, from, to, sigma, sampling: Sampling::greedy() }
    }

    /// Makes the scoring of the text apply the penalties and bias of `sampling`, so that each race has the gap that it
    /// would have in a greedy run with those settings.
    pub fn under(self, sampling: &Sampling) -> Self {
        Self { sampling: sampling.to_greedy(), ..self }
    }

    pub fn at(&self, source: usize, position: usize) -> Option<&Reading> {
        self.readings.get(source)?.get(position.checked_sub(self.from)?)
    }

    /// The text is scored under several combinations of a model and an arithmetic. Returns whether the combination with
    /// the index `source` has a different top token at `position` from the first combination.
    pub fn flips(&self, source: usize, position: usize) -> bool {
        self.at(source, position).zip(self.at(0, position)).is_some_and(|(ours, first)| ours.best() != first.best())
    }

    pub fn count_flips(&self, source: usize) -> usize {
        (self.from..=self.to).filter(|&position| self.flips(source, position)).count()
    }

    pub fn count_exact_ties(&self, source: usize) -> usize {
        self.readings[source].iter().filter(|reading| reading.summary.gap() == Some(0.0)).count()
    }
}

impl Job for Scan {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        // The copies of the text (one for each model and arithmetic) are scored in turns, so that they advance
        // together. If their keys and values don't all fit into the cache, each copy is finished before the next
        // starts.
        let tokens = self.prefixes.len() * self.to;
        let take_turns = self.prefixes.iter().all(|prefix| engine.has_room(&prefix.source, tokens, OUTPUTS_A_PASS));
        let unfinished =
            self.prefixes.iter().zip(&mut self.readings).filter(|(_, readings)| self.from + readings.len() <= self.to);
        let behind = unfinished.min_by_key(|(_, readings)| if take_turns { readings.len() } else { 0 });
        let Some((prefix, readings)) = behind else { return Ok(()) };
        let vocabulary = engine.info(&prefix.source)?.vocabulary;
        let read = |Place { position, scores: own, .. }: Place| {
            let own = own[0];
            let scores = prefix.adjust(position, own, &self.sampling, &vocabulary);
            Reading {
                summary: scores.summary(),
                best_logit: scores.best(),
                own_logit: own.logit(scores.at_rank(1)),
                standing: prefix.ids.get(position).map(|&id| own.standing(id)),
                flip_probability: noise::flip_probability(&scores, self.sigma),
            }
        };
        let due = self.from + readings.len()..self.to + 1;
        readings.extend(Walk::whole().step(engine, std::slice::from_ref(prefix), due, read)?);
        Ok(())
    }

    fn progress(&self) -> f64 {
        match self.prefixes.len() * (self.to + 1).saturating_sub(self.from) {
            0 => 1.0,
            all => self.readings.iter().map(Vec::len).sum::<usize>() as f64 / all as f64,
        }
    }
}

/// Gives the perplexity of a text's tokens, or `None` if no token was scored.
pub fn perplexity(standings: impl Iterator<Item = RankAndChance>) -> Option<f64> {
    let (sum, count) =
        standings.fold((0.0, 0.0), |(sum, count), standing| (sum - standing.raw_probability.ln(), count + 1.0));
    (count > 0.0).then(|| f64::exp(sum / count))
}
