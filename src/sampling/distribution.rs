//! The one function from logits and settings to probabilities. Chart, draw and JSON all read it.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::candidates::Candidates;
use super::outcome::{self, Outcome};
use super::{Context, Scores, Stage};
use crate::token::TokenId;

/// Ranks count from 1, in the order after penalties and bias.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The model's own.
    scores: Arc<Scores>,
    /// One, or two that are mixed by their chances.
    outcomes: Vec<Outcome>,
    temperature: f64,
    problem: Option<String>,
}

/// All the tokens that a chart doesn't show.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tail {
    pub count: usize,
    pub raw_probability: f64,
    pub probability: f64,
}

/// One token under a stage that acts by chance.
#[derive(Clone, Copy, Debug)]
pub struct Mixture {
    pub chance: f64,
    /// Its probability where the stage doesn't act, and where it does.
    pub spared: f64,
    pub acted: f64,
}

impl Distribution {
    pub fn new(scores: Arc<Scores>, context: &Context) -> Self {
        let (outcomes, problem) = outcome::run(&scores, context);
        Self { scores, outcomes, temperature: context.sampling.temperature(), problem }
    }

    /// Why a stage that is on has been left out.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// The model's own, before any stage.
    pub fn scores(&self) -> &Arc<Scores> {
        &self.scores
    }

    /// The scores after penalties and bias. Gaps and near-ties are theirs.
    pub fn ranking(&self) -> &Arc<Scores> {
        self.outcomes[0].candidates.ranking()
    }

    /// From a server, where the stages would need its unseen tokens: how many tokens the probabilities are shared among.
    pub fn among_top(&self) -> Option<usize> {
        self.outcomes.iter().any(|outcome| outcome.candidates.unseen_weight().is_none()).then(|| self.scores.len())
    }

    /// Whether any of a server's unseen tokens may be left after the stages.
    pub fn keeps_unseen(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.candidates.unseen_weight() != Some(0.0))
    }

    pub fn token_at(&self, rank: usize) -> TokenId {
        self.ranking().at_rank(rank)
    }

    pub fn rank_of(&self, id: TokenId) -> usize {
        self.ranking().rank_of(id)
    }

    /// What penalties and bias have added to a token's logit.
    pub fn adjustment(&self, id: TokenId) -> f64 {
        let [own, adjusted] = [&self.scores, self.ranking()].map(|scores| scores.logit(id));
        if own == adjusted { 0.0 } else { adjusted - own }
    }

    /// Whether a schema has ruled this token out.
    pub fn is_forbidden(&self, id: TokenId) -> bool {
        !self.outcomes[0].left_by(Stage::Schema).contains(id)
    }

    pub fn kept(&self) -> usize {
        self.count(|outcome| &outcome.candidates)
    }

    pub fn left_by(&self, stage: Stage) -> usize {
        self.count(|outcome| outcome.left_by(stage))
    }

    /// The tokens that are among these candidates of either outcome.
    fn count<'a>(&'a self, of: impl Fn(&'a Outcome) -> &'a Candidates) -> usize {
        let first = of(&self.outcomes[0]);
        let only_in_second = self.outcomes.get(1).map(|second| of(second).ids().filter(|&id| !first.contains(id)));
        first.len() + only_in_second.map_or(0, Iterator::count)
    }

    /// How much of the model's own probability a stage leaves, on average over the outcomes.
    pub fn mass_left_by(&self, stage: Stage) -> Option<f64> {
        self.outcomes.iter().map(|outcome| Some(outcome.chance * outcome.mass_left_by(stage)?)).sum()
    }

    /// The first stage after which no outcome has this rank.
    pub fn cut_by(&self, rank: usize) -> Option<Stage> {
        let is_gone = |index: usize| {
            self.outcomes.iter().all(|outcome| !outcome.after[index].1.contains_rank(self.ranking(), rank))
        };
        let first = (0..Stage::COUNT).rev().take_while(|&index| is_gone(index)).last()?;
        Some(self.outcomes[0].after[first].0)
    }

    pub fn probability(&self, rank: usize) -> f64 {
        self.outcomes.iter().map(|outcome| outcome.chance * self.probability_in(outcome, rank)).sum()
    }

    /// The same for a token whose rank isn't known, which this doesn't take either.
    pub fn probability_of(&self, id: TokenId) -> f64 {
        let kept = self.outcomes.iter().filter(|outcome| outcome.candidates.contains(id));
        kept.map(|outcome| outcome.chance * outcome.probability(id)).fold(0.0, |sum, part| sum + part)
    }

    fn probability_in(&self, outcome: &Outcome, rank: usize) -> f64 {
        if outcome.candidates.contains_rank(self.ranking(), rank) {
            outcome.probability(self.token_at(rank))
        } else {
            0.0
        }
    }

    /// Where XTC may or may not act: this rank's probability in either case.
    pub fn mixture(&self, rank: usize) -> Option<Mixture> {
        let [without, with] = &self.outcomes[..] else { return None };
        let [spared, acted] = [without, with].map(|outcome| self.probability_in(outcome, rank));
        Some(Mixture { chance: with.chance, spared, acted })
    }

    pub fn greatest_probability(&self) -> f64 {
        let ranks = self.outcomes.iter().map(|outcome| outcome.candidates.rank_of_nth(self.ranking(), 0));
        ranks.map(|rank| self.probability(rank)).fold(0.0, f64::max)
    }

    /// `None` where it would need unseen tokens.
    pub fn entropy_bits(&self) -> Option<f64> {
        if self.keeps_unseen() {
            return None;
        }
        let [first, second] = &self.outcomes[..] else { return Some(self.outcomes[0].mass().entropy_bits()) };
        let part = |outcome: &Outcome, id| {
            if outcome.candidates.contains(id) { outcome.chance * outcome.probability(id) } else { 0.0 }
        };
        let ids = first.candidates.ids().chain(second.candidates.ids().filter(|&id| !first.candidates.contains(id)));
        Some(ids.map(|id| part(first, id) + part(second, id)).filter(|&p| p > 0.0).map(|p| -p * p.log2()).sum())
    }

    /// The odds of rank 1 against rank 2; `None` where either is cut, or they are infinite.
    pub fn odds(&self) -> Option<f64> {
        let gap = self.ranking().gap()?;
        let odds = if self.outcomes.len() == 1 {
            (gap / self.temperature).exp()
        } else {
            self.probability(1) / self.probability(2)
        };
        (self.cut_by(1).is_none() && self.cut_by(2).is_none() && odds.is_finite()).then_some(odds)
    }

    /// Each rank with its stretch of [0, 1), for as long as the caller reads. An unseen token can't be drawn.
    pub fn stretches(&self) -> impl Iterator<Item = (usize, Range<f64>)> {
        let unseen = |outcome: &Outcome| {
            outcome.chance * outcome.candidates.unseen_weight().unwrap_or(0.0) / outcome.mass().total
        };
        let seen = 1.0 - self.outcomes.iter().map(unseen).sum::<f64>();
        let last = |Outcome { candidates, .. }: &Outcome| candidates.rank_of_nth(self.ranking(), candidates.len() - 1);
        (1..=self.outcomes.iter().map(last).max().unwrap_or(1)).scan(0.0, move |end, rank| {
            let start = *end;
            *end += self.probability(rank) / seen;
            Some((rank, start..*end))
        })
    }

    /// The rank whose stretch holds `u`, and that stretch.
    pub fn pick(&self, u: f64) -> (usize, Range<f64>) {
        // Rounding can leave the stretches a hair short of 1; the last possible token takes the rest.
        let mut picked = (1, 0.0..1.0);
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
            raw_probability: rest(count > 0 || !self.scores.is_whole(), raw_probability),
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
