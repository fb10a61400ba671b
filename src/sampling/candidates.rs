//! The tokens that are still in the race, as the stages pass them on.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::Scores;
use super::scores::Mass;
use crate::token::TokenId;

/// A penalty moves no logit further out than this, so that sums of them stay finite.
const FARTHEST: f64 = 1e100;

/// The candidates are always one stretch of the ranking of `survivors`. A filter only narrows that
/// stretch, which is the fast path: no score is copied.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// Every token, in the order in which charts list them. A penalty changes it, and a cut doesn't.
    ranking: Arc<Scores>,
    /// The same, unless a penalty came after a cut. Then what was cut has minus infinity here.
    survivors: Arc<Scores>,
    /// Counting from 0.
    kept: Range<usize>,
    /// The logit of the first that is kept.
    best: f64,
    temperature: f64,
    /// Whether T = 0 has made its choice.
    is_settled: bool,
    /// The weight of a server's unseen tokens: 0 once they are all cut, and `None` once it depends on their single scores.
    unseen: Option<f64>,
    /// Whether a stage has had to do without that weight.
    has_guessed: bool,
}

/// What a stage can ask.
impl Candidates {
    pub fn len(&self) -> usize {
        self.kept.len()
    }

    /// The best is at index 0.
    pub fn nth(&self, index: usize) -> TokenId {
        self.survivors.at_rank(self.kept.start + index + 1)
    }

    /// In no set order.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        self.survivors.ids_in(self.kept.clone())
    }

    /// How far a token's logit is under the best candidate's.
    pub fn gap(&self, id: TokenId) -> f64 {
        self.best - self.survivors.logit(id)
    }

    /// That of a drawn token, on average.
    pub fn mean_gap(&self) -> f64 {
        self.survivors.mass(self.kept.clone(), self.temperature).mean_gap * self.temperature
    }

    /// A token's probability over that of the best candidate.
    pub fn weight(&self, id: TokenId) -> f64 {
        (-self.gap(id) / self.temperature).exp()
    }

    /// Best first.
    pub fn weights(&self) -> impl Iterator<Item = f64> {
        (0..self.len()).map(|index| self.weight(self.nth(index)))
    }

    /// How many of the best it takes to reach this weight together; all, if they don't.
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

    /// How many candidates trail the best by at most `gap`, at the temperature so far.
    pub fn within(&self, gap: f64) -> usize {
        self.within_logits(gap * self.temperature)
    }

    /// The same, whatever the temperature.
    pub fn within_logits(&self, gap: f64) -> usize {
        self.survivors.within_of(self.best, gap).min(self.kept.end) - self.kept.start
    }
}

/// What a stage can do.
impl Candidates {
    pub fn keep_best(&mut self, count: usize) {
        self.keep(0..count.max(1));
    }

    /// Keeps the candidates at these indices.
    pub fn keep(&mut self, indices: Range<usize>) {
        // A cut that reaches no seen token may fall anywhere among the unseen ones.
        let reaches_seen = indices.end < self.len().min(self.survivors.ranked());
        self.unseen = if reaches_seen { Some(0.0) } else { self.unseen.filter(|&weight| weight == 0.0) };
        self.kept = self.kept.start + indices.start..self.kept.start + indices.end.min(self.len());
        self.best = self.survivors.logit(self.nth(0));
    }

    /// 0 keeps the best alone, or of several equals the one that `coin` falls on.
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

    /// Goes on with these scores, in which some tokens are ruled out. Only the first stage may do this.
    pub fn start_from(&mut self, scores: Arc<Scores>) {
        // Nobody knows which of a server's unseen tokens are left.
        self.unseen = self.unseen.filter(|&weight| weight == 0.0);
        self.kept = 0..scores.possible();
        self.best = scores.best();
        self.ranking = scores.clone();
        self.survivors = scores;
    }

    /// Adds to some logits, as they are at the temperature so far. Minus infinity cuts a token.
    pub fn shift(&mut self, amounts: &HashMap<TokenId, f64>) {
        let temperature = self.temperature;
        self.rescore(amounts.keys().copied(), |id, logit| match amounts[&id] {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            amount => logit + (amount * temperature).clamp(-FARTHEST, FARTHEST),
        });
    }

    /// Gives these tokens other logits, and so other ranks. One that is named twice changes once, and what was cut stays cut.
    pub fn rescore(&mut self, ids: impl Iterator<Item = TokenId>, change: impl Fn(TokenId, f64) -> f64) {
        if self.is_settled {
            return;
        }
        // Unseen tokens may have changed too.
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

/// What the distribution reads at the end.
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

    /// `None` where the figures hold only among the seen tokens.
    pub(super) fn unseen_weight(&self) -> Option<f64> {
        self.unseen.filter(|_| !self.has_guessed || self.is_settled)
    }

    pub(super) fn ranking(&self) -> &Arc<Scores> {
        &self.ranking
    }

    /// Its total includes the unseen tokens, as far as their weight is known. Its mean gap doesn't.
    pub(super) fn mass(&self) -> Mass {
        let seen = self.survivors.mass(self.kept.clone(), self.temperature);
        Mass { total: seen.total + self.unseen_weight().unwrap_or(0.0), ..seen }
    }

    pub(super) fn contains(&self, id: TokenId) -> bool {
        self.survivors.is_among_best(id, self.kept.end) && !self.survivors.is_among_best(id, self.kept.start)
    }

    /// Whether the token at this rank of `ranking` is a candidate.
    pub(super) fn contains_rank(&self, ranking: &Arc<Scores>, rank: usize) -> bool {
        if Arc::ptr_eq(ranking, &self.survivors) {
            self.kept.contains(&(rank - 1))
        } else {
            self.contains(ranking.at_rank(rank))
        }
    }

    /// The rank in `ranking` of the candidate at this index.
    pub(super) fn rank_of_nth(&self, ranking: &Arc<Scores>, index: usize) -> usize {
        if Arc::ptr_eq(ranking, &self.survivors) {
            self.kept.start + index + 1
        } else {
            ranking.rank_of(self.nth(index))
        }
    }
}
