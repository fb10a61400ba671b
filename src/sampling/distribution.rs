//! The one function from logits and settings to probabilities. Chart, draw and JSON all read it.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::scores::Mass;
use super::{Sampling, Scores, Stage};

const TOP_P_SLACK: f64 = 1e-6;
/// Lets a token at exactly min-p times the best survive the rounding of its logarithm.
const MIN_P_SLACK: f64 = 1e-12;

/// Every stage cuts from the bottom of the ranking, so the survivors are always its start.
#[derive(Clone, Debug)]
pub struct Distribution {
    scores: Arc<Scores>,
    temperature: f64,
    /// How many tokens each stage left, in the order of the stages.
    left: [(Stage, usize); 4],
    mass: Mass,
    /// The rank that T = 0 keeps: 1, unless a coin settled an exact tie.
    winner: usize,
}

/// All the tokens that a chart doesn't show.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tail {
    pub count: usize,
    pub raw_probability: f64,
    pub probability: f64,
}

impl Distribution {
    pub fn new(scores: Arc<Scores>, sampling: &Sampling) -> Self {
        let (mut kept, mut temperature) = (scores.len(), 1.0);
        let left = sampling.order.stages().map(|stage| {
            match stage {
                Stage::Temperature if sampling.is_greedy() => kept = 1,
                Stage::Temperature => temperature = sampling.temperature,
                Stage::TopK if sampling.top_k > 0 => kept = kept.min(sampling.top_k),
                Stage::TopP if sampling.top_p < 1.0 => kept = nucleus(&scores, kept, temperature, sampling.top_p),
                Stage::MinP if sampling.min_p > 0.0 => {
                    kept = kept.min(scores.within((MIN_P_SLACK - sampling.min_p.ln()) * temperature));
                }
                _ => {}
            }
            (stage, kept)
        });
        let mass = scores.mass(kept, temperature);
        Self { scores, temperature: sampling.temperature, left, mass, winner: 1 }
    }

    /// At T = 0, lets `coin` in [0, 1) choose among the tokens that tie exactly for first place.
    pub fn settled_by(mut self, coin: f64) -> Self {
        if self.temperature == 0.0 {
            let reached = self.left.iter().take_while(|(stage, _)| *stage != Stage::Temperature).last();
            let tied = self.scores.within(0.0).min(reached.map_or(usize::MAX, |&(_, left)| left));
            self.winner = 1 + (coin * tied as f64) as usize;
        }
        self
    }

    pub fn scores(&self) -> &Arc<Scores> {
        &self.scores
    }

    pub fn kept(&self) -> usize {
        self.left[3].1
    }

    pub fn left_by(&self, stage: Stage) -> usize {
        self.left.iter().find(|(other, _)| *other == stage).map_or(0, |&(_, left)| left)
    }

    pub fn cut_by(&self, rank: usize) -> Option<Stage> {
        let cuts =
            |&&(stage, left): &&(Stage, usize)| rank > left || (stage == Stage::Temperature && self.temperature == 0.0);
        self.left.iter().find(cuts).map(|&(stage, _)| stage).filter(|_| rank != self.winner)
    }

    pub fn probability(&self, rank: usize) -> f64 {
        if self.temperature == 0.0 {
            f64::from(rank == self.winner)
        } else if rank > self.kept() {
            0.0
        } else {
            (-self.scores.behind(self.scores.at_rank(rank)) / self.temperature).exp() / self.mass.total
        }
    }

    pub fn entropy_bits(&self) -> f64 {
        self.mass.entropy_bits
    }

    /// The odds of rank 1 against rank 2; `None` where they are infinite.
    pub fn odds(&self) -> Option<f64> {
        let odds = (self.scores.gap()? / self.temperature).exp();
        (self.kept() > 1 && odds.is_finite()).then_some(odds)
    }

    /// The last rank that a draw can reach.
    fn last(&self) -> usize {
        self.kept().max(self.winner)
    }

    /// Each rank with its stretch of [0, 1), for as long as the caller reads.
    pub fn stretches(&self) -> impl Iterator<Item = (usize, Range<f64>)> {
        (1..=self.last()).scan(0.0, |end, rank| {
            let start = *end;
            *end += self.probability(rank);
            Some((rank, start..*end))
        })
    }

    /// The rank whose stretch holds `u`, and that stretch.
    pub fn pick(&self, u: f64) -> (usize, Range<f64>) {
        // Rounding can leave the stretches a hair short of 1; the last possible token takes the rest.
        let mut picked = (self.winner, 0.0..1.0);
        for (rank, stretch) in self.stretches().filter(|(_, stretch)| !stretch.is_empty()) {
            picked = (rank, stretch);
            if u < picked.1.end {
                break;
            }
        }
        picked
    }

    /// The ranks that many draws pick, in ascending order, in one walk down the ranking.
    pub fn pick_all(&self, mut draws: Vec<f64>) -> Vec<usize> {
        draws.sort_by(f64::total_cmp);
        let mut stretches = self.stretches().peekable();
        let pick = |&u: &f64| {
            while stretches.next_if(|(_, stretch)| stretch.end <= u).is_some() {}
            stretches.peek().map_or_else(|| self.pick(u).0, |&(rank, _)| rank)
        };
        draws.iter().map(pick).collect()
    }

    /// Everything but the ranks in `shown`.
    pub fn tail(&self, shown: &[usize]) -> Tail {
        let count = self.scores.len() - shown.len();
        let rest = |any: bool, sum: f64| if any { (1.0 - sum).max(0.0) } else { 0.0 };
        let raw = shown.iter().map(|&rank| self.scores.raw_probability(self.scores.at_rank(rank))).sum();
        let now = shown.iter().map(|&rank| self.probability(rank)).sum();
        Tail { count, raw_probability: rest(count > 0, raw), probability: rest(self.kept_outside(shown) > 0, now) }
    }

    pub fn kept_outside(&self, shown: &[usize]) -> usize {
        self.kept() - shown.iter().filter(|&&rank| self.cut_by(rank).is_none()).count()
    }
}

/// The shortest start of the ranking that holds `top_p` of the mass of the best `kept` tokens.
fn nucleus(scores: &Scores, kept: usize, temperature: f64, top_p: f64) -> usize {
    let goal = (top_p - TOP_P_SLACK) * scores.mass(kept, temperature).total;
    let mut mass = 0.0;
    let reaches_goal = |&rank: &usize| {
        mass += (-scores.behind(scores.at_rank(rank)) / temperature).exp();
        mass >= goal
    };
    (1..=kept).find(reaches_goal).unwrap_or(kept)
}
