//! One vector of logits, ranked only as far as somebody asks.

use std::cmp::Ordering;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::text::format::UNKNOWN;
use crate::token::TokenId;

/// Most draws end in the first tier, and few need the last, which is a full sort.
const TIERS: [usize; 3] = [64, 2048, usize::MAX];
const LEADERS: usize = 6;
const BAND_WIDTH: f64 = 0.05;

#[derive(Debug)]
pub struct Scores {
    logits: Vec<f64>,
    best: f64,
    tiers: [OnceLock<Vec<TokenId>>; 3],
    raw: OnceLock<Mass>,
    bands: OnceLock<Vec<Band>>,
    /// From a server: the few tokens that it shows, best first. `logits` are then their log-probabilities.
    seen: Option<Vec<TokenId>>,
}

/// The sums behind a softmax over some tokens, relative to the best logit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mass {
    pub total: f64,
    pub entropy_bits: f64,
}

/// Tokens that trail the best one by about the same gap.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub gap: f64,
    pub count: f64,
}

/// What stays of a logits vector once it has left the cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The best few tokens, each with how far it trails the best. From a server, all that it showed, which may be none.
    pub leaders: Vec<(TokenId, f64)>,
    pub entropy_bits: Option<f64>,
    /// From a server, so that its chart can be drawn again without a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_log_probability: Option<f64>,
}

/// Where the model put one token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standing {
    pub rank: usize,
    pub raw_probability: f64,
}

impl Scores {
    /// At least one logit is finite. The others may be minus infinity, for a probability of zero.
    pub fn new(logits: impl IntoIterator<Item = f64>) -> Self {
        // Adding zero turns -0 into 0, so that the two rank as equals.
        let logits: Vec<f64> = logits.into_iter().map(|logit| logit + 0.0).collect();
        let best = logits.iter().fold(f64::NEG_INFINITY, |best, &logit| if logit > best { logit } else { best });
        Self { logits, best, tiers: Default::default(), raw: OnceLock::new(), bands: OnceLock::new(), seen: None }
    }

    /// A server's best few tokens with their log-probabilities. Equals keep their order. `None` if there are none.
    pub fn of_seen(mut seen: Vec<(TokenId, f64)>) -> Option<Self> {
        seen.retain(|(_, log_probability)| log_probability.is_finite());
        (!seen.is_empty()).then(|| Self::rank_seen(seen))
    }

    fn rank_seen(mut seen: Vec<(TokenId, f64)>) -> Self {
        seen.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (ids, logits): (Vec<TokenId>, Vec<f64>) = seen.into_iter().unzip();
        Self { seen: Some(ids), ..Self::new(logits) }
    }

    /// Whether there are more tokens, whose scores are unknown.
    pub fn has_unseen(&self) -> bool {
        self.seen.is_some()
    }

    pub fn unseen_probability(&self) -> f64 {
        if self.has_unseen() { (1.0 - self.logits.iter().map(|logit| logit.exp()).sum::<f64>()).max(0.0) } else { 0.0 }
    }

    /// With other logits for the same tokens.
    pub(super) fn map(&self, change: impl Fn(TokenId, f64) -> f64) -> Self {
        let Some(seen) = &self.seen else {
            return Self::new((0..).zip(&self.logits).map(|(id, &logit)| change(id, logit)));
        };
        Self::rank_seen(seen.iter().zip(&self.logits).map(|(&id, &logit)| (id, change(id, logit))).collect())
    }

    pub fn contains(&self, id: TokenId) -> bool {
        self.index(id) < self.len()
    }

    /// Past the end for a token that is unseen.
    fn index(&self, id: TokenId) -> usize {
        match &self.seen {
            None => id as usize,
            Some(seen) => seen.iter().position(|&other| other == id).unwrap_or(seen.len()),
        }
    }

    pub fn len(&self) -> usize {
        self.logits.len()
    }

    /// The memory that scores for so many tokens take once they are fully ranked.
    pub fn bytes_for(tokens: usize) -> usize {
        tokens * (size_of::<f64>() + size_of::<TokenId>())
    }

    pub fn bytes(&self) -> usize {
        Self::bytes_for(self.len())
    }

    pub fn logits(&self) -> &[f64] {
        &self.logits
    }

    pub fn logit(&self, id: TokenId) -> f64 {
        self.logits.get(self.index(id)).copied().unwrap_or(UNKNOWN)
    }

    /// How far a token trails the best one.
    pub fn behind(&self, id: TokenId) -> f64 {
        self.best - self.logit(id)
    }

    /// The best `count` tokens, or all if there are fewer: by logit, then by lower id.
    pub fn top(&self, count: usize) -> &[TokenId] {
        if let Some(seen) = &self.seen {
            return &seen[..count.min(seen.len())];
        }
        let tier = TIERS.iter().take_while(|&&size| size < count).count();
        let ranked = self.tiers[tier].get_or_init(|| self.rank(TIERS[tier].min(self.len())));
        &ranked[..count.min(ranked.len())]
    }

    fn rank(&self, count: usize) -> Vec<TokenId> {
        let order = |a: &(f64, TokenId), b: &(f64, TokenId)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
        let mut best = Vec::with_capacity((2 * count).min(self.len()));
        let mut floor = None;
        for (&logit, id) in self.logits.iter().zip(0..) {
            if floor.is_none_or(|floor| logit > floor) {
                best.push((logit, id));
                if best.len() == 2 * count {
                    floor = Some(best.select_nth_unstable_by(count - 1, order).1.0);
                    best.truncate(count);
                }
            }
        }
        best.sort_unstable_by(order);
        best.iter().take(count).map(|&(_, id)| id).collect()
    }

    /// Ranks count from 1.
    pub fn at_rank(&self, rank: usize) -> TokenId {
        self.top(rank)[rank - 1]
    }

    pub fn outranks(&self, id: TokenId, other: TokenId) -> bool {
        self.logit(id) > self.logit(other)
            || (self.logit(id) == self.logit(other) && self.index(id) < self.index(other))
    }

    /// One past the last for a token that is unseen.
    pub fn rank_of(&self, id: TokenId) -> usize {
        if self.has_unseen() {
            return self.index(id) + 1;
        }
        let logit = self.logit(id);
        let (before, after) = self.logits.split_at(id as usize);
        1 + before.iter().filter(|&&other| other >= logit).count()
            + after.iter().filter(|&&other| other > logit).count()
    }

    /// `None` when the best token has no rival.
    pub fn gap(&self) -> Option<f64> {
        self.top(2).get(1).map(|&second| self.behind(second)).filter(|gap| gap.is_finite())
    }

    /// How many tokens trail the best by at most `gap`, the best included.
    pub fn within(&self, gap: f64) -> usize {
        self.logits.iter().filter(|&&logit| self.best - logit <= gap).count()
    }

    /// How many tokens are in a near-tie for first place. 1 means there is none.
    pub fn tied(&self, tie_gap: f64) -> usize {
        self.logits.iter().filter(|&&logit| is_tie(self.best - logit, tie_gap)).count()
    }

    /// The softmax sums over the best `count` tokens at a temperature above 0.
    pub(super) fn mass(&self, count: usize, temperature: f64) -> Mass {
        if count < self.len() {
            sum(self.top(count).iter().map(|&id| self.behind(id) / temperature))
        } else if temperature == 1.0 {
            *self.raw.get_or_init(|| sum(self.logits.iter().map(|logit| self.best - logit)))
        } else {
            sum(self.logits.iter().map(|logit| (self.best - logit) / temperature))
        }
    }

    pub fn raw_probability(&self, id: TokenId) -> f64 {
        if self.has_unseen() {
            self.logit(id).exp()
        } else {
            (-self.behind(id)).exp() / self.mass(self.len(), 1.0).total
        }
    }

    pub fn raw_entropy_bits(&self) -> f64 {
        if self.has_unseen() { UNKNOWN } else { self.mass(self.len(), 1.0).entropy_bits }
    }

    pub fn standing(&self, id: TokenId) -> Standing {
        Standing { rank: self.rank_of(id), raw_probability: self.raw_probability(id) }
    }

    pub fn summary(&self) -> Summary {
        let leaders =
            self.top(if self.has_unseen() { self.len() } else { LEADERS }).iter().map(|&id| (id, self.behind(id)));
        Summary {
            leaders: leaders.filter(|(_, gap)| gap.is_finite()).collect(),
            entropy_bits: (!self.has_unseen()).then(|| self.raw_entropy_bits()),
            best_log_probability: self.has_unseen().then_some(self.best),
        }
    }

    /// The whole vocabulary in a few hundred terms, for curves and integrals that would otherwise
    /// visit every token many times: the first tier one by one, then the rest in narrow bands.
    pub fn bands(&self) -> &[Band] {
        self.bands.get_or_init(|| {
            let head = self.top(TIERS[0]);
            let edge = head.last().map_or(0.0, |&id| self.behind(id));
            let mut sums = vec![Band { gap: 0.0, count: 0.0 }; 4096];
            let mut add = |gap: f64, count: f64| {
                let band = &mut sums[(((gap - edge) / BAND_WIDTH) as usize).min(4095)];
                *band = Band { gap: band.gap + gap * count, count: band.count + count };
            };
            let gaps = self.logits.iter().map(|logit| self.best - logit);
            gaps.filter(|&gap| gap >= edge && gap.is_finite()).for_each(|gap| add(gap, 1.0));
            // Tokens on the edge that are in the head have just been counted a second time.
            head.iter().filter(|&&id| self.behind(id) == edge && edge.is_finite()).for_each(|_| add(edge, -1.0));
            let rest = sums.iter().filter(|sum| sum.count > 0.0).map(|sum| Band { gap: sum.gap / sum.count, ..*sum });
            head.iter().map(|&id| Band { gap: self.behind(id), count: 1.0 }).chain(rest).collect()
        })
    }
}

fn sum(gaps: impl Iterator<Item = f64>) -> Mass {
    let mut total = 0.0;
    let mut moment = 0.0;
    // Past 745 the weight is zero, and an infinite gap would turn the moment into NaN.
    for gap in gaps.filter(|&gap| gap < 745.0) {
        let weight = (-gap).exp();
        total += weight;
        moment += weight * gap;
    }
    Mass { total, entropy_bits: (f64::ln(total) + moment / total) / std::f64::consts::LN_2 }
}

/// An exact tie counts whatever the threshold.
fn is_tie(gap: f64, tie_gap: f64) -> bool {
    gap == 0.0 || gap.partial_cmp(&tie_gap) == Some(Ordering::Less)
}

impl Summary {
    pub fn gap(&self) -> Option<f64> {
        if self.leaders.is_empty() { Some(UNKNOWN) } else { self.leaders.get(1).map(|&(_, gap)| gap) }
    }

    /// A server's tokens with their log-probabilities.
    pub fn seen(&self) -> impl Iterator<Item = (TokenId, f64)> {
        self.leaders.iter().filter_map(|&(id, gap)| Some((id, self.best_log_probability? - gap)))
    }

    pub fn is_tie(&self, tie_gap: f64) -> bool {
        self.gap().is_some_and(|gap| is_tie(gap, tie_gap))
    }

    /// The best token and those in a near-tie with it.
    pub fn contenders(&self, tie_gap: f64) -> impl Iterator<Item = (TokenId, f64)> {
        self.leaders.iter().copied().take(LEADERS).filter(move |&(_, gap)| is_tie(gap, tie_gap))
    }
}
