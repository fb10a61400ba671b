//! Estimates the chance that each race at one position of a reply flips, from a few trials. In a trial, the local model
//! scores the reply again with the arithmetic that a busy server might use.

use super::chance::{self, RaceRisk};
use super::token_race::TokenRace;
use super::wobble::{POOLED_TOKENS, gap_variance, gap_variance_between, mean};
use crate::sampling::Scores;
use crate::token::TokenId;

/// How rounding changes a gap depends on where the logits fall between two neighbouring numbers that the server's
/// precision can represent. The chance of a flip is averaged over this many evenly spaced places between those two
/// numbers.
const ROUNDING_PLACES: u32 = 8;

/// Describes how a server rounds its finished logits to its precision. That rounding can turn a gap smaller than the
/// spacing of representable numbers into an exact tie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rounding {
    /// The spacing of representable numbers in the server's precision, near the logits at this position.
    pub step: f64,
    /// Whether an exact tie is always won by the token with the lower id. This is false if a penalty changes the logits
    /// or ties are broken at random, as either token may then win.
    pub favours_lower_id: bool,
}

impl Rounding {
    /// Returns the chance that the rival wins `race` after the logits are rounded. `lead` is the expected gap before
    /// that rounding, and `wobble` is its standard deviation.
    fn chance_of_losing(&self, race: &TokenRace, lead: f64, wobble: f64) -> f64 {
        let with_ties_worth = |sign: f64| {
            let shifts = (0..ROUNDING_PLACES).map(|place| (f64::from(place) + 0.5) / f64::from(ROUNDING_PLACES));
            let chances = shifts.map(|shift| chance::of_losing(lead + sign * shift * self.step, wobble));
            chances.sum::<f64>() / f64::from(ROUNDING_PLACES)
        };
        match (self.favours_lower_id, race.first < race.second) {
            (true, true) => with_ties_worth(1.0),
            (true, false) => with_ties_worth(-1.0),
            (false, _) => (with_ties_worth(1.0) + with_ties_worth(-1.0)) / 2.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trials {
    pub races: Vec<TokenRace>,
    rounding: Rounding,
    /// The tokens whose logits are tracked at this position of the reply: the top tokens, and both tokens of every
    /// race. Each comes with its original logit, with which its logits under other arithmetics are compared.
    pool: Vec<(TokenId, f64)>,
    /// For each trial (a scoring of the reply under another arithmetic), how far the logit of each tracked token (an
    /// entry of `pool`) differed from its original value.
    moves: Vec<Vec<f64>>,
}

impl Trials {
    pub fn new(races: Vec<TokenRace>, rounding: Rounding) -> Self {
        Self { races, rounding, pool: Vec::new(), moves: Vec::new() }
    }

    /// Records the original logits at this position, against which the scorings under other arithmetics are compared.
    /// This must be called before `add`.
    pub fn start_from(&mut self, scores: &Scores) {
        let mut ids = scores.top(POOLED_TOKENS).to_vec();
        ids.extend(self.races.iter().flat_map(|race| [race.first, race.second]));
        ids.sort_unstable();
        ids.dedup();
        self.pool = ids.into_iter().map(|id| (id, scores.logit(id))).collect();
    }

    /// Records how far the logits changed in one trial, which is a scoring under another arithmetic. `scores` must not
    /// yet be rounded to the server's precision.
    pub fn add(&mut self, scores: &Scores) {
        self.moves.push(self.pool.iter().map(|&(id, logit)| scores.logit(id) - logit).collect());
    }

    /// Measures how much other arithmetics change the gaps at this position of the reply. Returns the mean squared
    /// difference between a gap under another arithmetic and the same gap in the original scores. Returns `None` if
    /// this position hasn't been scored under another arithmetic yet.
    pub fn distance(&self) -> Option<f64> {
        let each: Vec<f64> = self.moves.iter().map(|moves| gap_variance(moves)).collect();
        (!each.is_empty()).then(|| mean(&each))
    }

    /// Returns the mean change in this token's logit when the position was scored again under other arithmetics.
    fn mean_move(&self, token: TokenId) -> f64 {
        let Some(place) = self.pool.iter().position(|&(id, _)| id == token) else { return 0.0 };
        self.moves.iter().map(|moves| moves[place]).sum::<f64>() / self.moves.len().max(1) as f64
    }

    /// Returns the wobble and the chance of a flip for each race at this position. If the position hasn't been scored
    /// under another arithmetic, `assumed_distance` is used as the variance of its gaps.
    pub fn risks(&self, assumed_distance: f64) -> impl Iterator<Item = RaceRisk> {
        // The change in a logit under another arithmetic has a systematic part, which is the same in every run (from
        // rounded weights, for example), and a random part. A mean over a few arithmetics still contains some of the
        // random part. The mean change is therefore multiplied by `trust`, which is the share of the mean's variance
        // that is systematic.
        let distance = self.distance().unwrap_or(assumed_distance);
        let new_each_time = gap_variance_between(&self.moves).unwrap_or(distance);
        let lasting = (distance - new_each_time).max(0.0);
        let left_in_mean = new_each_time / self.moves.len().max(1) as f64;
        let trust = if lasting > 0.0 { lasting / (lasting + left_in_mean) } else { 0.0 };
        let unrounded_wobble = (new_each_time + trust * left_in_mean).sqrt();
        // A server also rounds each of the race's two finished logits to its precision. That moves each logit by up to
        // half of `rounding.step`, the spacing of representable numbers, which adds a variance of step² / 12 for each.
        let wobble = (unrounded_wobble.powi(2) + self.rounding.step.powi(2) / 6.0).sqrt();
        self.races.iter().map(move |&race| {
            let lead = race.gap + trust * (self.mean_move(race.first) - self.mean_move(race.second));
            RaceRisk { race, wobble, chance: self.rounding.chance_of_losing(&race, lead, unrounded_wobble) }
        })
    }
}
