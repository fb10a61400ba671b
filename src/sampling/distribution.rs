//! Computes the tokens' probabilities from the logits and the settings. The chart, the draw and the JSON output all use
//! this one computation.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::candidates::Candidates;
use super::outcome::{self, Outcome};
use super::{Context, Scores, Stage};
use crate::token::TokenId;

/// The probability of each possible next token after all the stages. The ranks that its methods use count from 1, and
/// follow the order of the logits after penalties and bias.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The model's own scores, before any stage has changed them.
    scores: Arc<Scores>,
    /// The result of running the stages. There are two results if a stage acts only with some chance, as XTC does, and
    /// their probabilities are then averaged by those chances.
    outcomes: Vec<Outcome>,
    temperature: f64,
    problem: Option<String>,
}

/// The size of a set of tokens, and the total probability of that set. The set is usually all the tokens that have no
/// row in a chart.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tail {
    pub count: usize,
    pub raw_probability: f64,
    pub probability: f64,
}

/// One token's probability when a sampling stage acts and when it doesn't. It is for a stage that acts only with some
/// `chance`, as XTC does.
#[derive(Clone, Copy, Debug)]
pub struct Mixture {
    pub chance: f64,
    /// The token's probability if the filter that acts only by chance (XTC) doesn't act. `acted` is the token's
    /// probability if that filter does act.
    pub spared: f64,
    pub acted: f64,
}

impl Distribution {
    pub fn new(scores: Arc<Scores>, context: &Context) -> Self {
        let (outcomes, problem) = outcome::run(&scores, context);
        Self { scores, outcomes, temperature: context.sampling.temperature(), problem }
    }

    /// Returns a message that says why a stage that is switched on couldn't be applied, or `None` if every such stage
    /// was applied.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// Returns the model's own scores, before any stage has changed them.
    pub fn scores(&self) -> &Arc<Scores> {
        &self.scores
    }

    /// Returns the scores after the schema, penalties and bias. Gaps and near-ties are measured on these scores.
    pub fn ranking(&self) -> &Arc<Scores> {
        self.outcomes[0].candidates.ranking()
    }

    /// If the stages would need the scores of tokens that a server didn't report, the probabilities are shared among
    /// the reported tokens alone, and this returns the number of those tokens. Otherwise it returns `None`.
    pub fn among_top(&self) -> Option<usize> {
        self.outcomes.iter().any(|outcome| outcome.candidates.unseen_weight().is_none()).then(|| self.scores.len())
    }

    /// Returns `true` if some of the tokens that a server didn't report may be left uncut after all the stages.
    pub fn keeps_unseen(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.candidates.unseen_weight() != Some(0.0))
    }

    pub fn token_at(&self, rank: usize) -> TokenId {
        self.ranking().at_rank(rank)
    }

    pub fn rank_of(&self, id: TokenId) -> usize {
        self.ranking().rank_of(id)
    }

    /// Returns the amount that penalties and bias have added to a token's logit.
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

    /// Counts the distinct tokens in a set of uncut tokens, which `of` selects from each outcome of running the stages.
    /// There are two outcomes if a filter such as XTC acts only by chance, and a token that is in the sets of both
    /// counts once.
    fn count<'a>(&'a self, of: impl Fn(&'a Outcome) -> &'a Candidates) -> usize {
        let first = of(&self.outcomes[0]);
        let only_in_second = self.outcomes.get(1).map(|second| of(second).ids().filter(|&id| !first.contains(id)));
        first.len() + only_in_second.map_or(0, Iterator::count)
    }

    /// Returns the share of the model's own probability that belongs to the tokens left after `stage`, averaged over
    /// the cases in which XTC does and doesn't act. Returns `None` if the share depends on tokens that a server didn't
    /// report.
    pub fn mass_left_by(&self, stage: Stage) -> Option<f64> {
        self.outcomes.iter().map(|outcome| Some(outcome.chance * outcome.mass_left_by(stage)?)).sum()
    }

    /// Returns the stage that cut the token at `rank`, or `None` if the token can still be drawn. XTC may be set to act
    /// only by chance. A token then counts as cut only if it is cut both when XTC acts and when it doesn't.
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

    /// Returns the probability of the token `id` after all the stages. Unlike `probability`, it doesn't need the
    /// token's rank, and doesn't compute it.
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

    /// Returns the probability of the token at `rank` both when the XTC filter acts and when it doesn't. Returns `None`
    /// unless XTC is set to act only some of the time, and would cut some token.
    pub fn mixture(&self, rank: usize) -> Option<Mixture> {
        let [without, with] = &self.outcomes[..] else { return None };
        let [spared, acted] = [without, with].map(|outcome| self.probability_in(outcome, rank));
        Some(Mixture { chance: with.chance, spared, acted })
    }

    pub fn greatest_probability(&self) -> f64 {
        let ranks = self.outcomes.iter().map(|outcome| outcome.candidates.rank_of_nth(self.ranking(), 0));
        ranks.map(|rank| self.probability(rank)).fold(0.0, f64::max)
    }

    /// Returns the entropy of the final probabilities in bits, or `None` if it depends on tokens that a server didn't
    /// report.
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

    /// Returns the probability of the top token divided by that of the second token. Returns `None` if a stage has cut
    /// either token, or if the ratio is infinite.
    pub fn odds(&self) -> Option<f64> {
        let gap = self.ranking().gap()?;
        let odds = if self.outcomes.len() == 1 {
            (gap / self.temperature).exp()
        } else {
            self.probability(1) / self.probability(2)
        };
        (self.cut_by(1).is_none() && self.cut_by(2).is_none() && odds.is_finite()).then_some(odds)
    }

    /// Divides [0, 1) into one interval for each token, in proportion to its probability, and lazily yields each rank
    /// with its interval. Tokens that a server didn't report get no interval, so they can't be drawn.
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

    /// Draws a token with the random number `u`, which is in [0, 1). Returns the token's rank, and the interval of
    /// numbers that would draw that same token.
    pub fn pick(&self, u: f64) -> (usize, Range<f64>) {
        // Rounding can make the last interval end slightly below 1. If `u` lies beyond it, the last token that can be
        // drawn is picked.
        let mut picked = (1, 0.0..1.0);
        for (rank, stretch) in self.stretches().filter(|(_, stretch)| !stretch.is_empty()) {
            picked = (rank, stretch);
            if u < picked.1.end {
                break;
            }
        }
        picked
    }

    /// Returns the rank that each random number in `draws` picks, sorted in ascending order. It goes through the
    /// ranking only once for all the draws.
    pub fn pick_all(&self, mut draws: Vec<f64>) -> Vec<usize> {
        draws.sort_by(f64::total_cmp);
        let mut stretches = self.stretches().peekable();
        let pick = |&u: &f64| {
            while stretches.next_if(|(_, stretch)| stretch.end <= u).is_some() {}
            stretches.peek().map_or_else(|| self.pick(u).0, |&(rank, _)| rank)
        };
        draws.iter().map(pick).collect()
    }

    /// Returns how many tokens `ranks` lists, and their total probability both before and after the stages.
    pub fn sum(&self, ranks: &[usize]) -> Tail {
        Tail {
            count: ranks.len(),
            raw_probability: ranks.iter().map(|&rank| self.scores.raw_probability(self.token_at(rank))).sum(),
            probability: ranks.iter().map(|&rank| self.probability(rank)).sum(),
        }
    }

    /// Returns the tail of a chart that shows the ranks in `shown`: the number of all the other tokens, and their total
    /// probability both before and after the stages. Tokens that a server didn't report are included in the
    /// probabilities, but not in the count.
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
