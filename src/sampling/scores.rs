//! One vector of logits, ranked only as far as somebody asks.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Serialize;

use super::summary::{LEADERS, RankAndChance, Summary, is_tie};
use crate::kernels::scan;
use crate::token::TokenId;

/// Most draws end in the first tier, and few need the last, which is a full sort.
const TIERS: [usize; 3] = [64, 2048, usize::MAX];
const BAND_WIDTH: f64 = 0.05;

#[derive(Debug)]
pub struct Scores {
    logits: Vec<f64>,
    best: f64,
    tiers: [OnceLock<Vec<TokenId>>; 3],
    raw: OnceLock<Mass>,
    bands: OnceLock<Vec<Band>>,
    /// The temperatures that `total_weights` was last asked for, and its answer. Every frame asks again.
    last_totals: Mutex<(Vec<f64>, Vec<f64>)>,
    /// From a server: the few tokens that it shows, best first. `logits` are then their log-probabilities.
    seen: Option<Vec<TokenId>>,
    /// The last of those is the token that the server wrote, from an unknown rank further down.
    has_outsider: bool,
    /// The model's own scores, if a stage has changed these. Raw probabilities and standings are always theirs.
    origin: Option<Arc<Scores>>,
    /// How many tokens no stage has ruled out.
    possible: usize,
    /// The model's own chance for all of those together.
    raw_left: OnceLock<f64>,
}

/// What lies past the tokens that a server shows.
#[derive(Clone, Copy, Serialize)]
pub struct Unseen {
    pub after: usize,
    pub raw_probability: f64,
}

/// The sums behind a softmax over some tokens, relative to the best of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mass {
    pub total: f64,
    /// Over the temperature, and weighted by probability.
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

/// Tokens that trail the best one by about the same gap.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    pub gap: f64,
    pub count: f64,
}

impl Scores {
    /// At least one logit is finite. The others may be minus infinity, for a probability of zero.
    pub fn new(logits: impl IntoIterator<Item = f64>) -> Self {
        // Adding zero turns -0 into 0, so that the two rank as equals.
        Self::of(logits.into_iter().map(|logit| logit + 0.0).collect())
    }

    /// A model's output. `None` unless all are finite.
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

    /// A server's best few tokens with their log-probabilities. Equals keep their order. `None` if there are none.
    pub fn of_seen(mut seen: Vec<(TokenId, f64)>) -> Option<Self> {
        seen.retain(|(_, log_probability)| log_probability.is_finite());
        (!seen.is_empty()).then(|| Self::rank_seen(seen))
    }

    /// A server's, again from what was kept of them.
    pub fn of_summary(summary: &Summary) -> Option<Self> {
        Some(Self::of_seen(summary.seen().collect())?.ending_in_outsider(summary.own().has_outsider))
    }

    pub fn ending_in_outsider(self, has_outsider: bool) -> Self {
        Self { has_outsider, ..self }
    }

    /// How many of the best are known to have no unseen token between them.
    pub fn ranked(&self) -> usize {
        self.len() - usize::from(self.has_outsider)
    }

    fn rank_seen(mut seen: Vec<(TokenId, f64)>) -> Self {
        seen.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (ids, logits): (Vec<TokenId>, Vec<f64>) = seen.into_iter().unzip();
        Self { seen: Some(ids), ..Self::new(logits) }
    }

    /// The further tokens, if there are any whose scores are unknown.
    pub fn unseen(&self) -> Option<Unseen> {
        let seen = &self.own().seen.as_ref()?;
        let shown: f64 = self.own().logits.iter().map(|logit| logit.exp()).sum();
        Some(Unseen {
            after: seen.len() - usize::from(self.own().has_outsider),
            raw_probability: (1.0 - shown).max(0.0),
        })
    }

    /// Whether they are of every token.
    pub(super) fn is_whole(&self) -> bool {
        self.seen.is_none()
    }

    /// What its values are called.
    pub fn unit(&self) -> &'static str {
        if self.is_whole() { "logit" } else { "logprob" }
    }

    /// With other logits for some tokens. Minus infinity rules one out.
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

    /// With every token ruled out but those for which `is_kept` holds. `None` if that leaves none.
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

    /// The model's own scores, if a stage has ruled out some of its tokens. Those come last, in the model's own order.
    fn origin_of_ruled_out(&self) -> Option<&Self> {
        self.origin.as_deref().filter(|_| self.possible < self.len() && self.is_whole())
    }

    fn is_ruled_out(&self, id: TokenId) -> bool {
        self.logit(id) == f64::NEG_INFINITY
    }

    /// The tokens that are ruled out, the model's best first. The origin is ranked only as far as they are read.
    fn ruled_out<'a>(&'a self, origin: &'a Self) -> impl Iterator<Item = TokenId> {
        (1..=origin.len()).map(|rank| origin.at_rank(rank)).filter(|&id| self.is_ruled_out(id))
    }

    /// The model's own chance for the tokens that no stage has ruled out.
    pub(super) fn raw_probability_left(&self) -> f64 {
        *self.raw_left.get_or_init(|| self.raw_probability_of(self.ids_in(0..self.possible)).min(1.0))
    }

    pub fn best(&self) -> f64 {
        self.best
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

    /// Minus infinity for a token that isn't among them, and so can't be drawn.
    pub fn logit(&self, id: TokenId) -> f64 {
        self.logits.get(self.index(id)).copied().unwrap_or(f64::NEG_INFINITY)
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

    /// All tokens. Most keep the order that they have in `origin`, which is sorted once for any number of settings.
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

    /// The tokens at these places of the ranking, which count from 0. Where they go on to the end, they come unsorted.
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

    /// Ranks count from 1.
    pub fn at_rank(&self, rank: usize) -> TokenId {
        // A chart shows the best few that are ruled out, which mustn't take a sort of all that come before them.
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

    /// One past the last for a token that is unseen.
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

    /// `None` when the best token has no rival.
    pub fn gap(&self) -> Option<f64> {
        self.top(2).get(1).map(|&second| self.behind(second)).filter(|gap| gap.is_finite())
    }

    /// How many tokens trail the best by at most `gap`, the best included.
    pub fn within(&self, gap: f64) -> usize {
        self.within_of(self.best, gap)
    }

    pub(super) fn within_of(&self, leader: f64, gap: f64) -> usize {
        self.count_best(|logit| leader - logit <= gap)
    }

    /// How many tokens are in a near-tie for first place. 1 means there is none.
    pub fn tied(&self, tie_gap: f64) -> usize {
        let best = self.best;
        self.count_best(|logit| is_tie(best - logit, tie_gap))
    }

    /// `holds` is true of the logits from some value up. Mostly the first tier has them all.
    fn count_best(&self, holds: impl Fn(f64) -> bool) -> usize {
        let first_tier = if self.is_whole() { self.top(TIERS[0]) } else { &[] };
        let first_out = first_tier.iter().position(|&id| !holds(self.logit(id)));
        first_out.unwrap_or_else(|| scan::count(&self.logits, holds))
    }

    /// The softmax sums over the tokens at these places, at a temperature above 0.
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

    /// Of these tokens together.
    pub(super) fn raw_probability_of(&self, ids: impl Iterator<Item = TokenId>) -> f64 {
        let own = self.own();
        let logits: Vec<f64> = ids.map(|id| own.logit(id)).collect();
        Mass::of(&logits, own.best, 1.0).total * own.raw_probability(own.at_rank(1))
    }

    /// Σ p ln(p / q) in nats, where p is by these scores and q by the other's. Both are a model's, over one vocabulary.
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

    /// The softmax's sum at each temperature, from the bands.
    pub fn total_weights(&self, temperatures: &[f64]) -> Vec<f64> {
        let (asked, totals) = &mut *self.last_totals.lock().unwrap_or_else(PoisonError::into_inner);
        if asked != temperatures {
            *totals = scan::totals_by_temperature(self.bands().iter().map(|band| (band.gap, band.count)), temperatures);
            *asked = temperatures.into();
        }
        totals.clone()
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
