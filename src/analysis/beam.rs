//! Beam search: after each token, only the few likeliest texts (the "beams") are kept and extended.

use anyhow::{Result, bail};

use super::Job;
use super::runs::{Mode, Run, Step};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Capabilities, Engine, Prefix, Query};
use crate::token::TokenId;

#[derive(Clone, Debug, PartialEq)]
pub struct Beam {
    pub run: Run,
    /// The log-probability of all the tokens that this candidate text has generated, after any penalties and bias.
    pub log_probability: f64,
}

impl Beam {
    /// Returns this candidate text's log-probability per token. Beam search ranks finished texts of different lengths
    /// by this number, as Hugging Face's transformers library does by default.
    fn mean_log_probability(&self) -> f64 {
        self.log_probability / self.run.steps.len().max(1) as f64
    }
}

/// A candidate text that the beam search kept for a while, and then dropped for likelier ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropped {
    pub ids: Vec<TokenId>,
    pub log_probability: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BeamSearch {
    pub width: usize,
    /// The candidate texts that are still being extended, with the likeliest first.
    going: Vec<Beam>,
    ended: Vec<Beam>,
    /// The candidate texts that the search has dropped, in the order in which it dropped them.
    dropped: Vec<Dropped>,
}

impl BeamSearch {
    pub fn check(capabilities: Capabilities) -> Result<(), &'static str> {
        let why = "beam search needs every token's score, which a server doesn't show; use a local model";
        if capabilities.scores_every_token { Ok(()) } else { Err(why) }
    }

    /// Creates a beam search that keeps `width` texts of up to `length` tokens. Like a greedy run, it applies the
    /// penalties and the bias in `settings`, but no filter.
    pub fn new(start: &Prefix, settings: &Settings, width: usize, length: usize) -> Self {
        let run = Run::new(start.clone(), Settings::of(settings.sampling.to_greedy()), Mode::Beam, length);
        Self { width, going: vec![Beam { run, log_probability: 0.0 }], ended: Vec::new(), dropped: Vec::new() }
    }

    /// Returns the best finished text once the search is done. Until then, it returns the likeliest text that is still
    /// being extended.
    pub fn best(&self) -> Option<&Beam> {
        let by_mean = |a: &&Beam, b: &&Beam| b.mean_log_probability().total_cmp(&a.mean_log_probability());
        if self.is_done() { self.ended.iter().min_by(by_mean) } else { self.going.first() }
    }

    /// Returns the candidate texts that the search dropped. Once the search is done, this includes the texts that
    /// finished but weren't the best.
    pub fn dropped(&self) -> Vec<Dropped> {
        let losers = self.ended.iter().filter(|&beam| self.is_done() && Some(beam) != self.best());
        let losers = losers.map(|beam| Dropped { ids: beam.run.ids(), log_probability: beam.log_probability });
        self.dropped.iter().cloned().chain(losers).collect()
    }
}

impl Job for BeamSearch {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let texts: Vec<Prefix> = self.going.iter().map(|beam| beam.run.start.then(&beam.run.ids())).collect();
        let scores = engine.predict(&texts.iter().cloned().map(Query::next).collect::<Vec<_>>())?.concat();
        let scorer = engine.info(&texts[0].source)?;
        let sampling = self.going[0].run.settings.sampling.clone().with(Stage::Temperature, 1.0);
        // For each candidate text, the beam search tries twice as many next tokens as the number of texts that it
        // keeps. Enough candidates then remain even if many of those tokens end their text.
        let charts = engine.compute.map(&texts, |index, text| {
            let distribution = text.distribution(scores[index].clone(), &sampling, &scorer.vocabulary);
            let ranks = 1..=distribution.kept().min(2 * self.width);
            let chances: Vec<f64> = ranks.map(|rank| distribution.probability(rank)).collect();
            (distribution, chances)
        })?;
        let mut candidates = Vec::new();
        for (parent, (distribution, chances)) in charts.iter().enumerate() {
            if let Some(problem) = distribution.problem() {
                bail!("{problem}");
            }
            let so_far = self.going[parent].log_probability;
            let possible = chances.iter().zip(1..).filter(|&(&chance, _)| chance > 0.0);
            candidates.extend(possible.map(|(chance, rank)| (so_far + chance.ln(), parent, rank)));
        }
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

        let mut going = Vec::new();
        let mut has_child = vec![false; texts.len()];
        for (place, (log_probability, parent, rank)) in candidates.into_iter().enumerate() {
            let has_ended = self.ended.len() >= self.width;
            if going.len() == self.width || (place >= self.width && has_ended) {
                break;
            }
            let (distribution, _) = &charts[parent];
            let mut run = self.going[parent].run.clone();
            run.take(Step::of_token(distribution.token_at(rank), distribution), &scorer);
            match run.stop {
                None => going.push(Beam { run, log_probability }),
                Some(_) if place < self.width => self.ended.push(Beam { run, log_probability }),
                Some(_) => continue,
            }
            has_child[parent] = true;
        }
        let childless = self.going.iter().zip(has_child).filter(|&(_, has_child)| !has_child);
        self.dropped
            .extend(childless.map(|(beam, _)| Dropped { ids: beam.run.ids(), log_probability: beam.log_probability }));
        self.going = going;
        Ok(())
    }

    fn progress(&self) -> f64 {
        match self.going.first() {
            Some(Beam { run, .. }) if self.ended.len() < self.width => run.steps.len() as f64 / run.length as f64,
            _ => 1.0,
        }
    }
}
