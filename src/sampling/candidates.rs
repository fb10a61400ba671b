//! The candidates, which are the tokens that no stage has cut so far. Each sampling stage receives them, changes them
//! and passes them on.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::Scores;
use super::scores::Mass;
use crate::token::TokenId;

/// The largest amount that the method `shift` adds to a logit or subtracts from it, as for a bias. The limit keeps sums
/// of logits finite.
const FARTHEST: f64 = 1e100;

/// The tokens that no stage has cut so far. When the tokens are sorted by the logits in `survivors`, the uncut ones are
/// always one consecutive range, `kept`. A filter only narrows that range, which is fast because no score is copied.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// The scores of every token, whether or not it has been cut. Charts list the tokens in the order of these scores.
    /// A penalty changes these scores, but a filter doesn't.
    ranking: Arc<Scores>,
    /// The scores from which the uncut tokens and their logits are read. They equal the field `ranking`, which has
    /// every token's score, unless a penalty came after a filter. In that case the tokens that the filter cut have a
    /// logit of minus infinity here.
    survivors: Arc<Scores>,
    /// The positions of the tokens that no stage has cut, when all tokens are sorted by their scores in `survivors`.
    /// The best token has position 0.
    kept: Range<usize>,
    /// The highest logit among the tokens that haven't been cut.
    best: f64,
    temperature: f64,
    /// `true` once a temperature of 0 has chosen the single remaining token. Later penalties then have no effect.
    is_settled: bool,
    /// The total probability of the tokens that a server didn't report, relative to that of the best token. It is 0 if
    /// there are no such tokens or all of them are cut, and `None` once it depends on their individual scores, which
    /// are unknown.
    unseen: Option<f64>,
    /// `true` if a stage needed the total probability of the tokens that a server didn't report, and had to go on
    /// without it because `unseen` was `None`.
    has_guessed: bool,
}

/// The methods with which a stage reads the candidates, which are the tokens that haven't been cut.
impl Candidates {
    pub fn len(&self) -> usize {
        self.kept.len()
    }

    /// Returns the uncut token at `index`, in order of logit. The best uncut token has index 0.
    pub fn nth(&self, index: usize) -> TokenId {
        self.survivors.at_rank(self.kept.start + index + 1)
    }

    /// Iterates over the tokens that haven't been cut, in no particular order.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        self.survivors.ids_in(self.kept.clone())
    }

    /// Returns how far a token's logit is below that of the best uncut token.
    pub fn gap(&self, id: TokenId) -> f64 {
        self.best - self.survivors.logit(id)
    }

    /// Returns the expected distance between the best uncut token's logit and the logit of a token that is drawn at
    /// random from the uncut ones.
    pub fn mean_gap(&self) -> f64 {
        self.survivors.mass(self.kept.clone(), self.temperature).mean_gap * self.temperature
    }

    /// Returns a token's weight, which is its probability divided by that of the best uncut token, at the current
    /// temperature.
    pub fn weight(&self, id: TokenId) -> f64 {
        (-self.gap(id) / self.temperature).exp()
    }

    /// Iterates over each uncut token's probability divided by that of the best uncut token, from the best token down.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|index| self.weight(self.nth(index)))
    }

    /// Returns how many of the best uncut tokens are needed for their weights to add up to `goal`. A token's weight is
    /// its probability divided by that of the best uncut token. If the sum never reaches `goal`, it returns the number
    /// of all uncut tokens.
    pub fn count_reaching(&self, goal: f64) -> usize {
        const BLOCK: usize = 64;
        let mut sum = 0.0;
        let mut logits = Vec::with_capacity(BLOCK);
        for start in (0..self.len()).step_by(BLOCK) {
            let places = self.kept.start + start..self.kept.end.min(self.kept.start + start + BLOCK);
            let ids = &self.survivors.top(places.end)[places.start..];
            logits.clear();
            logits.extend(ids.iter().map(|&id| self.survivors.logit(id)));
            let block = Mass::of(&logits, self.best, self.temperature).total;
            if sum + block >= goal {
                let reaches_goal = |&id: &TokenId| {
                    sum += self.weight(id);
                    sum >= goal
                };
                return start + ids.iter().position(reaches_goal).map_or(ids.len(), |index| index + 1);
            }
            sum += block;
        }
        self.len()
    }

    pub fn total_weight(&mut self) -> f64 {
        self.has_guessed |= self.unseen.is_none();
        self.mass().total
    }

    /// Returns the number of uncut tokens whose logit is at most `gap` below the best one, after the logits are divided
    /// by the temperature that has been applied so far.
    pub fn within(&self, gap: f64) -> usize {
        self.within_logits(gap * self.temperature)
    }

    /// Returns the number of uncut tokens whose logit is at most `gap` below the best one, ignoring the temperature.
    pub fn within_logits(&self, gap: f64) -> usize {
        self.survivors.within_of(self.best, gap).min(self.kept.end) - self.kept.start
    }
}

/// The methods with which a stage cuts tokens or changes their logits.
impl Candidates {
    pub fn keep_best(&mut self, count: usize) {
        self.keep(0..count.max(1));
    }

    /// Keeps only the uncut tokens at these indices, where the best one has index 0, and cuts the rest.
    pub fn keep(&mut self, indices: Range<usize>) {
        // A server reports only its best tokens. If this cut removes one of those, it also removes all the unreported
        // tokens, which rank lower. Otherwise the cut may fall anywhere among the unreported tokens, so their remaining
        // probability is unknown.
        let reaches_seen = indices.end < self.len().min(self.survivors.ranked());
        self.unseen = if reaches_seen { Some(0.0) } else { self.unseen.filter(|&weight| weight == 0.0) };
        self.kept = self.kept.start + indices.start..self.kept.start + indices.end.min(self.len());
        self.best = self.survivors.logit(self.nth(0));
    }

    /// Applies a temperature. A temperature of 0 cuts all tokens but the best. If several tokens tie exactly for best,
    /// `coin`, a number in [0, 1), chooses among them.
    pub fn set_temperature(&mut self, temperature: f64, coin: f64) {
        if temperature == 0.0 {
            let winner = if coin == 0.0 { 0 } else { (coin * self.within_logits(0.0) as f64) as usize };
            self.keep(winner..winner + 1);
            self.is_settled = true;
            self.unseen = Some(0.0);
        } else {
            self.temperature = temperature;
            self.unseen = self.unseen.filter(|&weight| weight == 0.0);
        }
    }

    /// Starts the sampling from `scores`, in place of the model's own scores. The tokens with a logit of minus infinity
    /// there are cut, and all other tokens are kept. Only the first stage may call this.
    pub fn start_from(&mut self, scores: Arc<Scores>) {
        // There is no way to know which of the tokens that a server didn't report are still allowed, so their total
        // probability becomes unknown, unless it was 0.
        self.unseen = self.unseen.filter(|&weight| weight == 0.0);
        self.kept = 0..scores.possible();
        self.best = scores.best();
        self.ranking = scores.clone();
        self.survivors = scores;
    }

    /// Adds each amount to its token's logit. The amounts apply to the logits after division by the temperature that
    /// has been applied so far. An amount of minus infinity cuts the token.
    pub fn shift(&mut self, amounts: &HashMap<TokenId, f64>) {
        let temperature = self.temperature;
        self.rescore(amounts.keys().copied(), |id, logit| match amounts[&id] {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            amount => logit + (amount * temperature).clamp(-FARTHEST, FARTHEST),
        });
    }

    /// Replaces the logit of each token in `ids` by the result of `change`, and ranks the tokens again. A token that is
    /// listed twice is changed only once, and tokens that were already cut stay cut.
    pub fn rescore(&mut self, ids: impl Iterator<Item = TokenId>, change: impl Fn(TokenId, f64) -> f64) {
        if self.is_settled {
            return;
        }
        // The logits of tokens that a server didn't report may have changed too, so their total probability becomes
        // unknown, unless it was 0.
        self.unseen = self.unseen.filter(|&weight| weight == 0.0);
        let changes: Vec<(TokenId, f64)> =
            ids.filter(|&id| self.ranking.contains(id)).map(|id| (id, change(id, self.ranking.logit(id)))).collect();
        if changes.is_empty() {
            return;
        }
        let ranking = Arc::new(self.ranking.with_logits(changes));
        let is_uncut = Arc::ptr_eq(&self.ranking, &self.survivors) && self.len() >= self.ranking.possible();
        self.survivors = if is_uncut {
            ranking.clone()
        } else {
            let cut = ranking.ids_in(0..ranking.len()).filter(|&id| !self.contains(id));
            Arc::new(ranking.with_logits(cut.map(|id| (id, f64::NEG_INFINITY))))
        };
        self.ranking = ranking;
        self.kept = 0..self.survivors.possible();
        self.best = self.survivors.best();
    }
}

/// The methods with which the rest of the `sampling` module creates the set of uncut tokens, and reads that set after
/// the stages have run.
impl Candidates {
    pub(super) fn all(scores: Arc<Scores>) -> Self {
        let best = || scores.raw_probability(scores.at_rank(1));
        let unseen = Some(scores.unseen().map_or(0.0, |unseen| unseen.raw_probability / best()));
        Self {
            kept: 0..scores.len(),
            best: scores.best(),
            ranking: scores.clone(),
            survivors: scores,
            temperature: 1.0,
            is_settled: false,
            unseen,
            has_guessed: false,
        }
    }

    /// Returns the total probability of the uncut tokens that a server didn't report, relative to that of the best
    /// token. `None` means that it is unknown, so the probabilities are valid only among the reported tokens.
    pub(super) fn unseen_weight(&self) -> Option<f64> {
        self.unseen.filter(|_| !self.has_guessed || self.is_settled)
    }

    pub(super) fn ranking(&self) -> &Arc<Scores> {
        &self.ranking
    }

    /// Returns two sums over the uncut tokens. `total` is the softmax's denominator, and includes the tokens that a
    /// server didn't report, if their share is known. `mean_gap` is the expected distance below the best logit, after
    /// the temperature, and never includes the unreported tokens.
    pub(super) fn mass(&self) -> Mass {
        let seen = self.survivors.mass(self.kept.clone(), self.temperature);
        Mass { total: seen.total + self.unseen_weight().unwrap_or(0.0), ..seen }
    }

    pub(super) fn contains(&self, id: TokenId) -> bool {
        self.survivors.is_among_best(id, self.kept.end) && !self.survivors.is_among_best(id, self.kept.start)
    }

    /// Returns `true` if no stage has cut the token that has this rank in the scores `ranking`.
    pub(super) fn contains_rank(&self, ranking: &Arc<Scores>, rank: usize) -> bool {
        if Arc::ptr_eq(ranking, &self.survivors) {
            self.kept.contains(&(rank - 1))
        } else {
            self.contains(ranking.at_rank(rank))
        }
    }

    /// Returns the rank that the scores `ranking` give to one of the uncut tokens. `index` selects that token, and is 0
    /// for the best uncut token.
    pub(super) fn rank_of_nth(&self, ranking: &Arc<Scores>, index: usize) -> usize {
        if Arc::ptr_eq(ranking, &self.survivors) {
            self.kept.start + index + 1
        } else {
            ranking.rank_of(self.nth(index))
        }
    }
}
