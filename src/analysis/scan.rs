//! Scoring a text that is already there, under one source or several side by side.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Job;
use crate::engine::{Engine, OUTPUTS_A_PASS, Query};
use crate::sampling::{Scores, Standing, Summary, noise};
use crate::source::Place;
use crate::token::TokenId;

/// What one source makes of one position.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub summary: Summary,
    pub best_logit: f64,
    /// Of the token that the text has here; `None` after its end.
    pub standing: Option<Standing>,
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
    pub places: Vec<Place>,
    pub from: usize,
    /// The last position to read.
    to: usize,
    sigma: f64,
    /// For each place, from position `from` on.
    pub readings: Vec<Vec<Reading>>,
}

impl Scan {
    /// Reads the positions from `from` to the one after the text, as far as the context allows.
    pub fn new(places: Vec<Place>, from: usize, context: usize, sigma: f64) -> Self {
        let to = places.first().map_or(0, |place| place.ids.len()).min(context);
        Self { readings: vec![Vec::new(); places.len()], places, from, to, sigma }
    }

    pub fn at(&self, place: usize, position: usize) -> Option<&Reading> {
        self.readings.get(place)?.get(position.checked_sub(self.from)?)
    }

    /// Whether this place's source picks another token here than the first place's.
    pub fn flips(&self, place: usize, position: usize) -> bool {
        self.at(place, position).zip(self.at(0, position)).is_some_and(|(ours, first)| ours.best() != first.best())
    }

    pub fn count_flips(&self, place: usize) -> usize {
        (self.from..=self.to).filter(|&position| self.flips(place, position)).count()
    }

    pub fn count_exact_ties(&self, place: usize) -> usize {
        self.readings[place].iter().filter(|reading| reading.summary.gap() == Some(0.0)).count()
    }

    /// For each token of the reply that starts at `start`, the chance that noise has changed it by
    /// then. Without a reply, that is the chance for the next token alone. The sum holds only
    /// along the greedy text, so it ends where this text leaves that.
    pub fn changes(&self, place: usize, start: usize) -> Vec<f64> {
        let positions = start..self.places[place].ids.len().max(start + 1);
        let is_greedy = |position| {
            self.at(place, position).is_some_and(|reading| reading.best() == self.places[place].ids[position])
        };
        let greedy = positions.take_while(|&position| position == start || is_greedy(position - 1));
        noise::accumulate(greedy.map_while(|position| Some(self.at(place, position)?.flip_probability)))
    }
}

impl Job for Scan {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        // The sources take turns, unless they would push each other out of the cache.
        let take_turns = engine.fits(self.places.len() * self.to, OUTPUTS_A_PASS);
        let unfinished =
            self.places.iter().zip(&mut self.readings).filter(|(_, readings)| self.from + readings.len() <= self.to);
        let behind = unfinished.min_by_key(|(_, readings)| if take_turns { readings.len() } else { 0 });
        let Some((place, readings)) = behind else { return Ok(()) };
        let from = self.from + readings.len();
        let query = Query { place: place.cut(self.to.min(from + OUTPUTS_A_PASS - 1)), from, owner: None };
        let scores = engine.predict(&[query])?.concat();
        let read = |(index, scores): (usize, &Arc<Scores>)| Reading {
            summary: scores.summary(),
            best_logit: scores.logit(scores.at_rank(1)),
            standing: place.ids.get(from + index).map(|&id| scores.standing(id)),
            flip_probability: noise::flip_probability(scores, self.sigma),
        };
        engine.threads.run(|| readings.par_extend(scores.par_iter().enumerate().map(read)));
        Ok(())
    }

    fn progress(&self) -> f64 {
        match self.places.len() * (self.to + 1).saturating_sub(self.from) {
            0 => 1.0,
            all => self.readings.iter().map(Vec::len).sum::<usize>() as f64 / all as f64,
        }
    }
}

/// `None` for a text with no scored token.
pub fn perplexity(standings: impl Iterator<Item = Standing>) -> Option<f64> {
    let (sum, count) =
        standings.fold((0.0, 0.0), |(sum, count), standing| (sum - standing.raw_probability.ln(), count + 1.0));
    (count > 0.0).then(|| f64::exp(sum / count))
}
