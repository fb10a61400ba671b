//! The logits for one position in a text. The tokens are sorted lazily, only as far down the ranking as a caller asks
//! for.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Serialize;

use super::summary::{LEADERS, RankAndChance, Summary, is_tie};
use crate::kernels::scan;
use crate::token::TokenId;

/// The sizes of the cached rankings: the best 64 tokens, the best 2,048, and all tokens. Most draws pick one of the
/// best 64, so the full sort is rarely needed.
const TIERS: [usize; 3] = [64, 2048, usize::MAX];
const BAND_WIDTH: f64 = 0.05;

#[derive(Debug)]
pub struct Scores {
    logits: Vec<f64>,
    best: f64,
    tiers: [OnceLock<Vec<TokenId>>; 3],
    raw: OnceLock<Mass>,
    bands: OnceLock<Vec<Band>>,
    /// The temperatures from the last call of `total_weights`, and the softmax denominators that it returned for them.
    /// They are cached because the screen asks for the same denominators on every frame.
    last_totals: Mutex<(Vec<f64>, Vec<f64>)>,
    /// For scores from a server, the few tokens that it reported, best first. `logits` then has their log-probabilities
    /// in the same order. It is `None` if every token has a score.
    seen: Option<Vec<TokenId>>,
    /// `true` if the last token in `seen` isn't among the top tokens that the server reported. That token is listed
    /// only because the server chose it for its reply, and its real rank is unknown.
    has_outsider: bool,
    /// The model's original scores, if these scores are a copy that a stage has changed, and otherwise `None`. The
    /// methods `raw_probability` and `standing`, which give a token's own chance and rank, always use the original
    /// scores.
    origin: Option<Arc<Scores>>,
    /// The number of tokens that no stage has ruled out by setting their logit to minus infinity.
    possible: usize,
    /// The cached sum of the model's own probabilities for all the tokens that no stage has ruled out.
    raw_left: OnceLock<f64>,
}

/// Describes the tokens that a server didn't report: the rank after which they begin, and their total probability.
#[derive(Clone, Copy, Serialize)]
pub struct Unseen {
    pub after: usize,
    pub raw_probability: f64,
}

/// The sums that a softmax over a set of tokens needs. Each token's weight is `exp((logit - best) / temperature)`,
/// where `best` is the highest logit in the set.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mass {
    pub total: f64,
    /// The mean of `(best - logit) / temperature` over the tokens, with each token weighted by its probability.
    pub mean_gap: f64,
}

impl Mass {
    pub fn of(logits: &[f64], best: f64, temperature: f64) -> Self {
        let (total, moment) = scan::softmax_sums(logits, best, temperature);
        Self { total, mean_gap: moment / total }
    }

    pub fn entropy_bits(&self) -> f64 {
        (self.total.ln() + self.mean_gap) / std::f64::consts::LN_2
    }
}

/// A set of tokens whose logits are all about the same distance below the best logit, summarised by their mean distance
/// and their number.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub gap: f64,
    pub count: f64,
}

impl Scores {
    /// Creates scores from one logit for each token. At least one logit must be finite. The rest may be minus infinity,
    /// which means a probability of zero.
    pub fn new(logits: impl IntoIterator<Item = f64>) -> Self {
        // Adding zero turns -0 into 0, so that logits of -0 and 0 rank as equal.
        Self::of(logits.into_iter().map(|logit| logit + 0.0).collect())
    }

    /// Creates scores from the logits that a local model has computed. Returns `None` if any logit isn't finite.
    pub fn of_model(logits: &[f32]) -> Option<Self> {
        scan::widen(logits).map(Self::of)
    }

    fn of(logits: Vec<f64>) -> Self {
        let best = scan::largest(&logits);
        Self {
            possible: logits.len(),
            logits,
            best,
            tiers: Default::default(),
            raw: OnceLock::new(),
            bands: OnceLock::new(),
            last_totals: Mutex::default(),
            seen: None,
            has_outsider: false,
            origin: None,
            raw_left: OnceLock::new(),
        }
    }

    /// Creates scores from the few top tokens that a server reported, with their log-probabilities. Tokens with equal
    /// values keep their order. Returns `None` if no token has a finite log-probability.
    pub fn of_seen(mut seen: Vec<(TokenId, f64)>) -> Option<Self> {
        seen.retain(|(_, log_probability)| log_probability.is_finite());
        (!seen.is_empty()).then(|| Self::rank_seen(seen))
    }

    /// Rebuilds a server's scores from the `Summary` that was saved of them. Returns `None` if the summary has no
    /// log-probabilities from a server.
    pub fn of_summary(summary: &Summary) -> Option<Self> {
        Some(Self::of_seen(summary.seen().collect())?.ending_in_outsider(summary.own().has_outsider))
    }

    pub fn ending_in_outsider(self, has_outsider: bool) -> Self {
        Self { has_outsider, ..self }
    }

    /// Returns the number of tokens whose rank is known. That is every token with a score, except one that a server
    /// chose for its reply without listing it among its top tokens.
    pub fn ranked(&self) -> usize {
        self.len() - usize::from(self.has_outsider)
    }

    fn rank_seen(mut seen: Vec<(TokenId, f64)>) -> Self {
        seen.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (ids, logits): (Vec<TokenId>, Vec<f64>) = seen.into_iter().unzip();
        Self { seen: Some(ids), ..Self::new(logits) }
    }

    /// For scores from a server, describes the tokens that the server didn't report. Returns `None` if every token has
    /// a score.
    pub fn unseen(&self) -> Option<Unseen> {
        let seen = &self.own().seen.as_ref()?;
        let shown: f64 = self.own().logits.iter().map(|logit| logit.exp()).sum();
        Some(Unseen {
            after: seen.len() - usize::from(self.own().has_outsider),
            raw_probability: (1.0 - shown).max(0.0),
        })
    }

    /// Returns `true` if every token of the vocabulary has a score, and `false` if the scores are only a server's top
    /// few.
    pub(super) fn is_whole(&self) -> bool {
        self.seen.is_none()
    }

    /// Returns the name to show for these values: "logit", or "logprob" if they are a server's log-probabilities.
    pub fn unit(&self) -> &'static str {
        if self.is_whole() { "logit" } else { "logprob" }
    }

    /// Returns a copy of these scores in which the tokens in `changes` have new logits. A logit of minus infinity rules
    /// a token out, so that it can't be drawn.
    pub(super) fn with_logits(self: &Arc<Self>, changes: impl IntoIterator<Item = (TokenId, f64)>) -> Self {
        let mut logits = self.logits.clone();
        let mut rules_out = self.possible < self.len();
        for (id, logit) in changes {
            rules_out |= logit == f64::NEG_INFINITY && self.logit(id).is_finite();
            logits[self.index(id)] = logit + 0.0;
        }
        let possible = if rules_out { scan::count(&logits, f64::is_finite) } else { self.len() };
        let changed = match &self.seen {
            None => Self::of(logits),
            Some(seen) => Self::rank_seen(seen.iter().copied().zip(logits).collect()),
        };
        Self { origin: Some(self.origin.as_ref().unwrap_or(self).clone()), possible, ..changed }
    }

    /// Returns a copy of these scores in which every token that `is_kept` rejects has a logit of minus infinity.
    /// Returns `None` if no token would be left.
    pub(super) fn keeping(self: &Arc<Self>, is_kept: impl Fn(TokenId) -> bool) -> Option<Arc<Self>> {
        let ruled_out = self.ids_in(0..self.len()).filter(|&id| !is_kept(id));
        let left = self.with_logits(ruled_out.map(|id| (id, f64::NEG_INFINITY)));
        left.best.is_finite().then(|| Arc::new(left))
    }

    fn own(&self) -> &Self {
        self.origin.as_deref().unwrap_or(self)
    }

    pub(super) fn possible(&self) -> usize {
        self.possible
    }

    /// Returns the model's original scores if a stage has set some of these logits to minus infinity, and otherwise
    /// `None`. It also returns `None` for a server's few scores. The tokens at minus infinity rank last, and the
    /// original scores decide their order.
    fn origin_of_ruled_out(&self) -> Option<&Self> {
        self.origin.as_deref().filter(|_| self.possible < self.len() && self.is_whole())
    }

    fn is_ruled_out(&self, id: TokenId) -> bool {
        self.logit(id) == f64::NEG_INFINITY
    }

    /// Iterates over the tokens whose logit here is minus infinity, best first by the model's original scores,
    /// `origin`. `origin` is sorted only as far as the iterator is read.
    fn ruled_out<'a>(&'a self, origin: &'a Self) -> impl Iterator<Item = TokenId> {
        (1..=origin.len()).map(|rank| origin.at_rank(rank)).filter(|&id| self.is_ruled_out(id))
    }

    /// Returns the sum of the model's own probabilities for the tokens that no stage has ruled out.
    pub(super) fn raw_probability_left(&self) -> f64 {
        *self.raw_left.get_or_init(|| self.raw_probability_of(self.ids_in(0..self.possible)).min(1.0))
    }

    pub fn best(&self) -> f64 {
        self.best
    }

    pub fn contains(&self, id: TokenId) -> bool {
        self.index(id) < self.len()
    }

    /// Returns the index of a token's score in `logits`. For a token that a server didn't report, the index is past the
    /// end.
    fn index(&self, id: TokenId) -> usize {
        match &self.seen {
            None => id as usize,
            Some(seen) => seen.iter().position(|&other| other == id).unwrap_or(seen.len()),
        }
    }

    pub fn len(&self) -> usize {
        self.logits.len()
    }

    /// Returns the number of bytes that the scores of `tokens` tokens take once they are fully sorted.
    pub fn bytes_for(tokens: usize) -> usize {
        tokens * (size_of::<f64>() + size_of::<TokenId>())
    }

    pub fn bytes(&self) -> usize {
        Self::bytes_for(self.len())
    }

    pub fn logits(&self) -> &[f64] {
        &self.logits
    }

    /// Returns a token's logit. A token that has no score here gets minus infinity, so it can't be drawn.
    pub fn logit(&self, id: TokenId) -> f64 {
        self.logits.get(self.index(id)).copied().unwrap_or(f64::NEG_INFINITY)
    }

    /// Returns how far a token's logit is below the best logit.
    pub fn behind(&self, id: TokenId) -> f64 {
        self.best - self.logit(id)
    }

    /// Returns the best `count` tokens, or all tokens if there are fewer. They are sorted by logit, and among equal
    /// logits the lower id comes first. A server's tokens keep the server's order among equals.
    pub fn top(&self, count: usize) -> &[TokenId] {
        if let Some(seen) = &self.seen {
            return &seen[..count.min(seen.len())];
        }
        let tier = TIERS.iter().take_while(|&&size| size < count).count();
        let ranked = self.tiers[tier].get_or_init(|| match &self.origin {
            Some(origin) if tier + 1 == TIERS.len() => self.rank_from(origin),
            _ => self.rank(TIERS[tier].min(self.len())),
        });
        &ranked[..count.min(ranked.len())]
    }

    fn rank(&self, count: usize) -> Vec<TokenId> {
        let origin = self.origin_of_ruled_out();
        let floor = if count < self.len() { scan::floor_of_best(&self.logits, count) } else { f64::NEG_INFINITY };
        let mut best = scan::at_least(&self.logits, if origin.is_some() { floor.max(f64::MIN) } else { floor });
        best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let ruled_out = origin.into_iter().flat_map(|origin| self.ruled_out(origin));
        best.iter().map(|&(_, id)| id).chain(ruled_out).take(count).collect()
    }

    /// Returns all the tokens, sorted best first. Tokens whose logit no stage has changed keep their order from the
    /// model's original scores, `origin`. So the full sort is done once, however often the settings change.
    fn rank_from(&self, origin: &Self) -> Vec<TokenId> {
        let is_same = |&id: &TokenId| self.logits[id as usize] == origin.logits[id as usize];
        let all = origin.top(usize::MAX).iter().copied();
        let (ruled_out, left): (Vec<TokenId>, Vec<TokenId>) = all.partition(|&id| self.is_ruled_out(id));
        let (same, mut moved): (Vec<TokenId>, Vec<TokenId>) = left.into_iter().partition(is_same);
        moved.sort_unstable_by(|&a, &b| self.logit(b).total_cmp(&self.logit(a)).then(a.cmp(&b)));
        let mut ranked = Vec::with_capacity(self.len());
        let mut rest = &same[..];
        for id in moved {
            let (ahead, behind) = rest.split_at(rest.partition_point(|&other| self.outranks(other, id)));
            ranked.extend_from_slice(ahead);
            ranked.push(id);
            rest = behind;
        }
        ranked.extend_from_slice(rest);
        ranked.extend(ruled_out);
        ranked
    }

    pub(super) fn is_among_best(&self, id: TokenId, count: usize) -> bool {
        match count {
            0 => false,
            _ if count == self.len() => true,
            _ if count == self.possible => self.logit(id).is_finite(),
            _ => !self.outranks(self.at_rank(count), id),
        }
    }

    /// Iterates over the tokens at the given positions of the ranking, where the best token has position 0. If the
    /// range reaches the end of the ranking, the tokens may come in any order.
    pub(super) fn ids_in(&self, places: Range<usize>) -> impl Iterator<Item = TokenId> {
        let (sorted, unsorted) = if places.end < self.possible || !self.is_whole() {
            (&self.top(places.end)[places.start..], 0..0)
        } else {
            (&[][..], 0..self.len() as TokenId)
        };
        let lowest = if places.end == self.len() { f64::NEG_INFINITY } else { f64::MIN };
        let highest = if places.start == 0 { f64::INFINITY } else { self.logit(self.at_rank(places.start)) };
        let is_in = move |&id: &TokenId| {
            let logit = self.logits[id as usize];
            logit >= lowest && (logit < highest || !self.is_among_best(id, places.start))
        };
        sorted.iter().copied().chain(unsorted.filter(is_in))
    }

    /// Returns the token at `rank`. The best token has rank 1.
    pub fn at_rank(&self, rank: usize) -> TokenId {
        // A chart shows the best few of the tokens that a stage has set to minus infinity. Those rank after all the
        // allowed tokens, so look them up in the model's original ranking, which avoids sorting all the allowed tokens.
        let place = rank.checked_sub(self.possible + 1).filter(|&place| place < TIERS[0]);
        let early = self.origin_of_ruled_out().zip(place).and_then(|(origin, place)| self.ruled_out(origin).nth(place));
        early.unwrap_or_else(|| self.top(rank)[rank - 1])
    }

    pub fn outranks(&self, id: TokenId, other: TokenId) -> bool {
        if let Some(origin) = self.origin_of_ruled_out().filter(|_| self.is_ruled_out(id) && self.is_ruled_out(other)) {
            return origin.outranks(id, other);
        }
        self.logit(id) > self.logit(other)
            || (self.logit(id) == self.logit(other) && self.index(id) < self.index(other))
    }

    /// Returns a token's rank, counting from 1. A token that a server didn't report gets the rank after the last
    /// reported token.
    pub fn rank_of(&self, id: TokenId) -> usize {
        if !self.is_whole() {
            return self.index(id) + 1;
        }
        if let Some(origin) = self.origin_of_ruled_out().filter(|_| self.is_ruled_out(id)) {
            return self.possible + 1 + self.ruled_out(origin).take_while(|&other| other != id).count();
        }
        let logit = self.logit(id);
        let (before, after) = self.logits.split_at(id as usize);
        1 + scan::count(before, |other| other >= logit) + scan::count(after, |other| other > logit)
    }

    /// Returns the gap between the top two logits, or `None` if there is no second token with a finite logit.
    pub fn gap(&self) -> Option<f64> {
        self.top(2).get(1).map(|&second| self.behind(second)).filter(|gap| gap.is_finite())
    }

    /// Returns the number of tokens whose logit is at most `gap` below the best logit, counting the best token itself.
    pub fn within(&self, gap: f64) -> usize {
        self.within_of(self.best, gap)
    }

    pub(super) fn within_of(&self, leader: f64, gap: f64) -> usize {
        self.count_best(|logit| leader - logit <= gap)
    }

    /// Returns the number of tokens that are in a near-tie for first place, counting the best token. A result of 1
    /// means that there is no near-tie.
    pub fn tied(&self, tie_gap: f64) -> usize {
        let best = self.best;
        self.count_best(|logit| is_tie(best - logit, tie_gap))
    }

    /// Counts the logits for which the predicate `holds` returns `true`. The predicate must accept exactly the logits
    /// from some threshold up. Usually only the best 64 tokens have to be checked.
    fn count_best(&self, holds: impl Fn(f64) -> bool) -> usize {
        let first_tier = if self.is_whole() { self.top(TIERS[0]) } else { &[] };
        let first_out = first_tier.iter().position(|&id| !holds(self.logit(id)));
        first_out.unwrap_or_else(|| scan::count(&self.logits, holds))
    }

    /// Returns the softmax's denominator for the tokens at the given positions of the ranking, counting from 0, and
    /// their expected distance below the best of their logits after the temperature. `temperature` must be above 0.
    pub(super) fn mass(&self, places: Range<usize>, temperature: f64) -> Mass {
        if places.start > 0 || places.end < self.possible {
            let best = self.logit(self.at_rank(places.start + 1));
            let logits: Vec<f64> = if places.end < self.possible {
                self.top(places.end)[places.start..].iter().map(|&id| self.logit(id)).collect()
            } else {
                self.ids_in(places).map(|id| self.logit(id)).collect()
            };
            Mass::of(&logits, best, temperature)
        } else if temperature == 1.0 {
            *self.raw.get_or_init(|| Mass::of(&self.logits, self.best, 1.0))
        } else {
            Mass::of(&self.logits, self.best, temperature)
        }
    }

    pub fn raw_probability(&self, id: TokenId) -> f64 {
        let own = self.own();
        if own.is_whole() { (-own.behind(id)).exp() / own.mass(0..own.len(), 1.0).total } else { own.logit(id).exp() }
    }

    /// Returns the sum of the model's own probabilities for the tokens in `ids`.
    pub(super) fn raw_probability_of(&self, ids: impl Iterator<Item = TokenId>) -> f64 {
        let own = self.own();
        let logits: Vec<f64> = ids.map(|id| own.logit(id)).collect();
        Mass::of(&logits, own.best, 1.0).total * own.raw_probability(own.at_rank(1))
    }

    /// Returns the KL divergence Σ p ln(p / q) in nats, where p are the probabilities from `self` and q are those from
    /// `other`. Both must be a local model's scores over the same vocabulary.
    pub fn divergence(&self, other: &Self) -> f64 {
        let [own, others] = [self, other].map(|scores| scores.mass(0..scores.len(), 1.0).total);
        let excess = scan::weighted_excess(&self.logits, self.best, &other.logits, other.best);
        (excess / own + (others / own).ln()).max(0.0)
    }

    pub fn raw_entropy_bits(&self) -> Option<f64> {
        self.is_whole().then(|| self.own().mass(0..self.len(), 1.0).entropy_bits())
    }

    pub fn standing(&self, id: TokenId) -> RankAndChance {
        RankAndChance { rank: self.own().rank_of(id), raw_probability: self.raw_probability(id) }
    }

    pub fn summary(&self) -> Summary {
        let leaders = self.top(self.seen.as_ref().map_or(LEADERS, Vec::len)).iter().map(|&id| (id, self.behind(id)));
        Summary {
            leaders: leaders.filter(|(_, gap)| gap.is_finite()).collect(),
            entropy_bits: self.raw_entropy_bits(),
            best_log_probability: self.seen.as_ref().map(|_| self.best),
            has_outsider: self.has_outsider,
            own: self.origin.as_ref().map(|origin| Box::new(origin.summary())),
        }
    }

    /// Returns the softmax's denominator at each temperature. It is approximated for speed, by treating each group of
    /// tokens with nearly equal logits (see `bands`) as if they had the same logit.
    pub fn total_weights(&self, temperatures: &[f64]) -> Vec<f64> {
        let (asked, totals) = &mut *self.last_totals.lock().unwrap_or_else(PoisonError::into_inner);
        if asked != temperatures {
            *totals = scan::totals_by_temperature(self.bands().iter().map(|band| (band.gap, band.count)), temperatures);
            *asked = temperatures.into();
        }
        totals.clone()
    }

    /// Summarises the whole vocabulary in a few hundred entries, for curves and integrals that would otherwise visit
    /// every token many times. Each of the best 64 tokens has its own entry, and the remaining tokens are grouped into
    /// narrow ranges of logit.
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
            // The best tokens (`head`) have entries of their own. The line above also counted those of them that are
            // exactly `edge` below the best logit into the groups of remaining tokens, so subtract them again.
            head.iter().filter(|&&id| self.behind(id) == edge && edge.is_finite()).for_each(|_| add(edge, -1.0));
            let rest = sums.iter().filter(|sum| sum.count > 0.0).map(|sum| Band { gap: sum.gap / sum.count, ..*sum });
            head.iter().map(|&id| Band { gap: self.behind(id), count: 1.0 }).chain(rest).collect()
        })
    }
}
