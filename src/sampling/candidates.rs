//! The tokens that are still in the race, as the stages pass them on.

use std::sync::Arc;

use super::Scores;
use super::scores::Mass;
use crate::text::format::UNKNOWN;
use crate::token::TokenId;

/// The candidates are always the best `kept` of `survivors`. A stage that cuts from the bottom only
/// lowers that number, which is the fast path: no score is copied, and both fields stay the model's own.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// Every token, in the order in which charts list them. A penalty changes it, and a cut doesn't.
    ranking: Arc<Scores>,
    /// The same, with minus infinity for the tokens that were cut from anywhere but the bottom.
    survivors: Arc<Scores>,
    kept: usize,
    temperature: f64,
    /// After T = 0: how many candidates were tied exactly for first place.
    tied: Option<usize>,
    /// The weight of a server's unseen tokens: 0 once they are all cut, and `None` once it depends on their single scores.
    unseen: Option<f64>,
    /// Whether a stage has had to do without that weight.
    has_guessed: bool,
}

/// What a stage can ask and do.
impl Candidates {
    pub fn len(&self) -> usize {
        self.kept
    }

    /// The sum of all weights.
    pub fn total_weight(&mut self) -> f64 {
        self.has_guessed |= self.unseen.is_none();
        self.mass().total
    }

    /// Best first. A weight is a probability over that of the best candidate.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        (1..=self.kept).map(|rank| self.weight(self.survivors.at_rank(rank)))
    }

    /// How many candidates trail the best by at most `gap`, at the temperature so far.
    pub fn within(&self, gap: f64) -> usize {
        self.survivors.within(gap * self.temperature).min(self.kept)
    }

    pub fn keep_best(&mut self, count: usize) {
        // A cut that reaches no seen token may fall anywhere among the unseen ones.
        self.unseen = if count < self.kept { Some(0.0) } else { self.unseen.filter(|&weight| weight == 0.0) };
        self.kept = self.kept.min(count.max(1));
    }

    /// 0 keeps the best alone.
    pub fn set_temperature(&mut self, temperature: f64) {
        if temperature == 0.0 {
            self.tied = Some(self.within(0.0));
            self.kept = 1;
            self.unseen = Some(0.0);
        } else {
            self.temperature = temperature;
            self.unseen = self.unseen.filter(|&weight| weight == 0.0);
        }
    }
}

/// For a stage that doesn't just cut from the bottom. These copy the scores.
#[cfg_attr(not(test), allow(dead_code, reason = "the four stages so far all take the fast path"))]
impl Candidates {
    /// Cuts from anywhere, unless that would leave nothing.
    pub fn retain(&mut self, keep: impl Fn(TokenId) -> bool) {
        let kept = self.survivors.top(self.kept).iter().filter(|&&id| keep(id)).count();
        if kept > 0 {
            self.survivors = self.survivors_with(|id, logit| if keep(id) { logit } else { f64::NEG_INFINITY });
            self.kept = kept;
        }
    }

    /// Gives tokens other logits, and so other ranks. What was cut stays cut.
    pub fn rescore(&mut self, change: impl Fn(TokenId, f64) -> f64) {
        self.survivors = self.survivors_with(&change);
        self.ranking = Arc::new(self.ranking.map(change));
    }

    fn survivors_with(&self, change: impl Fn(TokenId, f64) -> f64) -> Arc<Scores> {
        Arc::new(self.survivors.map(|id, logit| if self.contains(id) { change(id, logit) } else { f64::NEG_INFINITY }))
    }
}

/// What the distribution reads at the end.
impl Candidates {
    pub(super) fn all(scores: Arc<Scores>) -> Self {
        let unseen = Some(if scores.has_unseen() {
            scores.unseen_probability() / scores.raw_probability(scores.at_rank(1))
        } else {
            0.0
        });
        Self {
            kept: scores.len(),
            ranking: scores.clone(),
            survivors: scores,
            temperature: 1.0,
            tied: None,
            unseen,
            has_guessed: false,
        }
    }

    /// `None` where the figures hold only among the seen tokens.
    pub(super) fn unseen_weight(&self) -> Option<f64> {
        self.unseen.filter(|_| !self.has_guessed || self.tied.is_some())
    }

    pub(super) fn ranking(&self) -> &Arc<Scores> {
        &self.ranking
    }

    pub(super) fn tied(&self) -> Option<usize> {
        self.tied
    }

    pub(super) fn mass(&self) -> Mass {
        let seen = self.survivors.mass(self.kept, self.temperature);
        match self.unseen_weight() {
            Some(0.0) => seen,
            weight => Mass { total: seen.total + weight.unwrap_or(0.0), entropy_bits: UNKNOWN },
        }
    }

    pub(super) fn weight(&self, id: TokenId) -> f64 {
        (-self.survivors.behind(id) / self.temperature).exp()
    }

    fn contains(&self, id: TokenId) -> bool {
        self.kept == self.survivors.len() || !self.survivors.outranks(self.survivors.at_rank(self.kept), id)
    }

    /// Whether the token at this rank of `ranking` is a candidate.
    pub(super) fn contains_rank(&self, ranking: &Arc<Scores>, rank: usize) -> bool {
        if Arc::ptr_eq(ranking, &self.survivors) { rank <= self.kept } else { self.contains(ranking.at_rank(rank)) }
    }

    /// The `nth` best survivor, counting from 1.
    pub(super) fn nth(&self, nth: usize) -> TokenId {
        self.survivors.at_rank(nth)
    }

    pub(super) fn rank_of_nth(&self, nth: usize) -> usize {
        if Arc::ptr_eq(&self.ranking, &self.survivors) { nth } else { self.ranking.rank_of(self.nth(nth)) }
    }
}
