//! Scoring a text that is already there, under one source or several side by side.

use anyhow::Result;

use super::Job;
use super::walk::{Place, Walk};
use crate::sampling::{RankAndChance, Sampling, Summary, noise};
use crate::scorer::{Engine, OUTPUTS_A_PASS, Prefix};
use crate::token::TokenId;

/// What one source makes of one position.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The best tokens after the scan's penalties and bias. `best_logit` is taken after those too.
    pub summary: Summary,
    pub best_logit: f64,
    /// The model's own logit for that best token.
    pub own_logit: f64,
    /// The rank and chance of the token that the text has here. It is `None` after the text's end.
    pub standing: Option<RankAndChance>,
    /// The chance that the scan's noise changes the best token.
    pub flip_probability: f64,
}

impl Reading {
    pub fn best(&self) -> TokenId {
        self.summary.leaders[0].0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    /// The same text under each source.
    pub prefixes: Vec<Prefix>,
    pub from: usize,
    /// The last position to read.
    to: usize,
    sigma: f64,
    pub sampling: Sampling,
    /// The readings of each prefix, from position `from` on.
    pub readings: Vec<Vec<Reading>>,
}

impl Scan {
    /// Reads the positions from `from` to the one after the text, as far as the context allows.
    pub fn new(prefixes: Vec<Prefix>, from: usize, context: usize, sigma: f64) -> Self {
        let to = prefixes.first().map_or(0, |prefix| prefix.ids.len()).min(context);
        Self { readings: vec![Vec::new(); prefixes.len()], prefixes, from, to, sigma, sampling: Sampling::greedy() }
    }

    /// Makes the scan see each race as greedy does under these settings, after their penalties and bias.
    pub fn under(self, sampling: &Sampling) -> Self {
        Self { sampling: sampling.to_greedy(), ..self }
    }

    pub fn at(&self, source: usize, position: usize) -> Option<&Reading> {
        self.readings.get(source)?.get(position.checked_sub(self.from)?)
    }

    /// Whether this source picks another token here than the first source.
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
        // The sources take turns, unless they would push each other out of the cache.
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
