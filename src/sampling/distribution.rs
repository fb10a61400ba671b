//! The one function from logits and settings to probabilities. Chart, draw and JSON all read it.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::candidates::Candidates;
use super::scores::Mass;
use super::{Sampling, Scores, Stage};
use crate::token::TokenId;

/// Ranks count from 1, in the order after any stage that changes scores.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The model's own.
    scores: Arc<Scores>,
    /// What each stage left, in their order.
    after: Vec<(Stage, Candidates)>,
    candidates: Candidates,
    temperature: f64,
    mass: Mass,
    /// The rank of the best candidate, or of the one that a coin chose at T = 0.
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
    /// `text` is what the scores follow.
    pub fn new(scores: Arc<Scores>, sampling: &Sampling, text: &[TokenId]) -> Self {
        Self::through(scores, sampling, |stage, candidates| {
            if sampling.is_on(stage) {
                (stage.definition().apply)(candidates, sampling.get(stage), text);
            }
        })
    }

    pub(super) fn through(scores: Arc<Scores>, sampling: &Sampling, apply: impl Fn(Stage, &mut Candidates)) -> Self {
        let mut candidates = Candidates::all(scores.clone());
        let mut after = Vec::new();
        for stage in sampling.order.stages() {
            apply(stage, &mut candidates);
            after.push((stage, candidates.clone()));
        }
        let mass = candidates.mass();
        let winner = candidates.rank_of_nth(1);
        Self { scores, after, candidates, temperature: sampling.temperature(), mass, winner }
    }

    /// At T = 0, lets `coin` in [0, 1) choose among the tokens that tie exactly for first place.
    pub fn settled_by(mut self, coin: f64) -> Self {
        if let Some((_, greedy)) = self.after.iter().find(|(_, left)| left.tied().is_some()) {
            let nth = 1 + (coin * greedy.tied().unwrap_or(1) as f64) as usize;
            self.winner = self.candidates.ranking().rank_of(greedy.nth(nth));
        }
        self
    }

    /// The model's own, before any stage.
    pub fn scores(&self) -> &Arc<Scores> {
        &self.scores
    }

    /// From a server, where the stages would need its unseen tokens: how many tokens the probabilities are shared among.
    pub fn among_top(&self) -> Option<usize> {
        self.candidates.unseen_weight().is_none().then(|| self.scores.len())
    }

    /// Whether any of a server's unseen tokens may be left after the stages.
    pub fn keeps_unseen(&self) -> bool {
        self.candidates.unseen_weight() != Some(0.0)
    }

    pub fn token_at(&self, rank: usize) -> TokenId {
        self.candidates.ranking().at_rank(rank)
    }

    pub fn rank_of(&self, id: TokenId) -> usize {
        self.candidates.ranking().rank_of(id)
    }

    pub fn kept(&self) -> usize {
        self.candidates.len()
    }

    pub fn left_by(&self, stage: Stage) -> usize {
        self.after.iter().find(|(other, _)| *other == stage).map_or(0, |(_, left)| left.len())
    }

    /// The first stage that left this rank out.
    pub fn cut_by(&self, rank: usize) -> Option<Stage> {
        if rank == self.winner {
            return None;
        }
        // Where a coin chose another winner, T = 0 cut the first rank too.
        let cuts = |left: &Candidates| left.tied().is_some() || !left.contains_rank(self.candidates.ranking(), rank);
        self.after.iter().find(|(_, left)| cuts(left)).map(|&(stage, _)| stage)
    }

    pub fn probability(&self, rank: usize) -> f64 {
        if self.temperature == 0.0 {
            f64::from(rank == self.winner)
        } else if self.candidates.contains_rank(self.candidates.ranking(), rank) {
            self.candidates.weight(self.token_at(rank)) / self.mass.total
        } else {
            0.0
        }
    }

    pub fn entropy_bits(&self) -> f64 {
        self.mass.entropy_bits
    }

    /// The odds of rank 1 against rank 2; `None` where they are infinite.
    pub fn odds(&self) -> Option<f64> {
        let odds = (self.candidates.ranking().gap()? / self.temperature).exp();
        (self.cut_by(1).is_none() && self.cut_by(2).is_none() && odds.is_finite()).then_some(odds)
    }

    /// The last rank that a draw can reach.
    fn last(&self) -> usize {
        self.candidates.rank_of_nth(self.kept()).max(self.winner)
    }

    /// Each rank with its stretch of [0, 1), for as long as the caller reads. An unseen token can't be drawn.
    pub fn stretches(&self) -> impl Iterator<Item = (usize, Range<f64>)> {
        let seen = 1.0 - self.candidates.unseen_weight().unwrap_or(0.0) / self.mass.total;
        (1..=self.last()).scan(0.0, move |end, rank| {
            let start = *end;
            *end += self.probability(rank) / seen;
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

    /// These ranks together.
    pub fn sum(&self, ranks: &[usize]) -> Tail {
        Tail {
            count: ranks.len(),
            raw_probability: ranks.iter().map(|&rank| self.scores.raw_probability(self.token_at(rank))).sum(),
            probability: ranks.iter().map(|&rank| self.probability(rank)).sum(),
        }
    }

    /// Everything but the ranks in `shown`. Unseen tokens add to its probabilities, but not to its count.
    pub fn tail(&self, shown: &[usize]) -> Tail {
        let count = self.scores.len() - shown.len();
        let rest = |any: bool, sum: f64| if any { (1.0 - sum).max(0.0) } else { 0.0 };
        let Tail { raw_probability, probability, .. } = self.sum(shown);
        Tail {
            count,
            raw_probability: rest(count > 0 || self.scores.has_unseen(), raw_probability),
            probability: rest(
                self.kept_outside(shown) > 0 || (self.keeps_unseen() && self.among_top().is_none()),
                probability,
            ),
        }
    }

    pub fn kept_outside(&self, shown: &[usize]) -> usize {
        self.kept() - shown.iter().filter(|&&rank| self.cut_by(rank).is_none()).count()
    }
}
