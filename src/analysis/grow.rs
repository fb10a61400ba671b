//! Following every contender of every near-tie, likeliest path first.

use anyhow::Result;

use super::Job;
use crate::sampling::{RankAndChance, Settings, Summary};
use crate::scorer::{Engine, Prefix, Query, ScorerInfo};

pub const DEPTH: usize = 24;
pub const NODES: usize = 300;
const PATHS_A_STEP: usize = 6;

/// A text that is one token longer than the start or than an earlier branch.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub prefix: Prefix,
    pub standing: RankAndChance,
    /// Whether greedy takes its last token.
    pub is_best: bool,
    /// Of the scores that its last token was chosen from.
    pub summary: Summary,
}

#[derive(Clone, PartialEq)]
pub struct Grow {
    /// Each with the sum of the gaps that it gave up at forks: minus the log of its odds against greedy.
    frontier: Vec<(f64, Prefix)>,
    deepest: usize,
    pub settings: Settings,
    /// Parents before children.
    pub branches: Vec<Branch>,
}

impl Grow {
    pub fn new(start: Prefix, settings: &Settings) -> Self {
        let settings = settings.with(settings.sampling.to_greedy());
        Self { deepest: start.ids.len() + DEPTH, frontier: vec![(0.0, start)], settings, branches: Vec::new() }
    }
}

impl Job for Grow {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        self.frontier.sort_by(|a, b| a.0.total_cmp(&b.0));
        let queries: Vec<Query> =
            self.frontier.iter().take(PATHS_A_STEP).map(|(_, prefix)| Query::next(prefix.clone())).collect();
        let scores = engine.predict(&queries)?.concat();
        let parents: Vec<_> = self.frontier.drain(..queries.len()).collect();
        for ((given_up, parent), scores) in parents.into_iter().zip(scores) {
            let ScorerInfo { vocabulary, context, .. } = engine.info(&parent.source)?;
            let summary = parent.adjust(parent.ids.len(), &scores, &self.settings.sampling, &vocabulary).summary();
            for (id, gap) in summary.contenders(self.settings.tie_gap).take(NODES - self.branches.len()) {
                let prefix = parent.then(&[id]);
                if prefix.ids.len() < self.deepest.min(context + 1) && !vocabulary.is_stop(id) {
                    self.frontier.push((given_up + gap, prefix.clone()));
                }
                let is_best = id == summary.leaders[0].0;
                self.branches.push(Branch { prefix, standing: scores.standing(id), is_best, summary: summary.clone() });
            }
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.frontier.is_empty() { 1.0 } else { self.branches.len() as f64 / NODES as f64 }
    }
}
