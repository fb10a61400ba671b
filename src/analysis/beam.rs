//! Beam search: at each token, only the few likeliest texts go on.

use anyhow::{Result, bail};

use super::Job;
use super::runs::{Mode, Run, Step};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Capabilities, Engine, Prefix, Query};
use crate::token::TokenId;

#[derive(Clone, Debug, PartialEq)]
pub struct Beam {
    pub run: Run,
    /// Of its whole text, after any penalties and bias.
    pub log_probability: f64,
}

impl Beam {
    /// Texts of different lengths are judged by this, as transformers does by default.
    fn mean_log_probability(&self) -> f64 {
        self.log_probability / self.run.steps.len().max(1) as f64
    }
}

/// A text that was among the beams, until others that were likelier took its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropped {
    pub ids: Vec<TokenId>,
    pub log_probability: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BeamSearch {
    pub width: usize,
    /// The likeliest first.
    going: Vec<Beam>,
    ended: Vec<Beam>,
    /// The earliest first.
    dropped: Vec<Dropped>,
}

impl BeamSearch {
    pub fn check(capabilities: Capabilities) -> Result<(), &'static str> {
        let why = "beam search needs every token's score, which a server doesn't show; use a local model";
        if capabilities.scores_every_token { Ok(()) } else { Err(why) }
    }

    /// Like greedy, it takes the penalties and the bias of `settings`, and no filter.
    pub fn new(start: &Prefix, settings: &Settings, width: usize, length: usize) -> Self {
        let run = Run::new(start.clone(), Settings::of(settings.sampling.to_greedy()), Mode::Beam, length);
        Self { width, going: vec![Beam { run, log_probability: 0.0 }], ended: Vec::new(), dropped: Vec::new() }
    }

    /// The winner, or until there is one, the leader.
    pub fn best(&self) -> Option<&Beam> {
        let by_mean = |a: &&Beam, b: &&Beam| b.mean_log_probability().total_cmp(&a.mean_log_probability());
        if self.is_done() { self.ended.iter().min_by(by_mean) } else { self.going.first() }
    }

    /// With those that reached an end and lost.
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
        // Twice the width, so that enough go on even where many end.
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
