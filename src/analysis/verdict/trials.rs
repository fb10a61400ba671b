//! What a few trials say about the races at one position. A trial scores the reply again as a server would compute it.

use super::chance::{self, RaceRisk};
use super::token_race::TokenRace;
use super::wobble::{POOLED_TOKENS, gap_variance, gap_variance_between, mean};
use crate::sampling::Scores;
use crate::token::TokenId;

/// The last rounding of the logits is averaged over this many places between two neighbouring values.
const ROUNDING_PLACES: u32 = 8;

/// What the last rounding of the logits can do to a race. It can turn a lead of less than one step into an exact tie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rounding {
    /// The distance between neighbouring logits at this position.
    pub step: f64,
    /// Whether an exact tie goes to the lower id. After a penalty, or with a coin, it may go either way.
    pub favours_lower_id: bool,
}

impl Rounding {
    /// The chance that the rival wins, if the lead before this rounding varies by this wobble.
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
    /// The best tokens and the races' own, each with its logit in the reply as it was written.
    pool: Vec<(TokenId, f64)>,
    /// For each trial, how far it moved the logit of each token in the pool.
    moves: Vec<Vec<f64>>,
}

impl Trials {
    pub fn new(races: Vec<TokenRace>, rounding: Rounding) -> Self {
        Self { races, rounding, pool: Vec::new(), moves: Vec::new() }
    }

    /// Takes the scores from which the reply's token was chosen. They must come before any trial's.
    pub fn start_from(&mut self, scores: &Scores) {
        let mut ids = scores.top(POOLED_TOKENS).to_vec();
        ids.extend(self.races.iter().flat_map(|race| [race.first, race.second]));
        ids.sort_unstable();
        ids.dedup();
        self.pool = ids.into_iter().map(|id| (id, scores.logit(id))).collect();
    }

    /// Takes one trial's scores, from before their last rounding.
    pub fn add(&mut self, scores: &Scores) {
        self.moves.push(self.pool.iter().map(|&(id, logit)| scores.logit(id) - logit).collect());
    }

    /// The variance of a trial's gap around the reply's own. It is `None` before the first trial.
    pub fn distance(&self) -> Option<f64> {
        let each: Vec<f64> = self.moves.iter().map(|moves| gap_variance(moves)).collect();
        (!each.is_empty()).then(|| mean(&each))
    }

    /// How far the trials have moved this token's logit, on average.
    fn mean_move(&self, token: TokenId) -> f64 {
        let Some(place) = self.pool.iter().position(|&(id, _)| id == token) else { return 0.0 };
        self.moves.iter().map(|moves| moves[place]).sum::<f64>() / self.moves.len().max(1) as f64
    }

    /// The risk of each race. A position that has had no trial takes `assumed_distance` for its own.
    pub fn risks(&self, assumed_distance: f64) -> impl Iterator<Item = RaceRisk> {
        // A part of a trial's move is the same in every run, as the rounding of the weights is, and the rest is new each
        // time. The mean move is trusted as far as the first part outweighs what so few trials leave of the second.
        let distance = self.distance().unwrap_or(assumed_distance);
        let new_each_time = gap_variance_between(&self.moves).unwrap_or(distance);
        let lasting = (distance - new_each_time).max(0.0);
        let left_in_mean = new_each_time / self.moves.len().max(1) as f64;
        let trust = if lasting > 0.0 { lasting / (lasting + left_in_mean) } else { 0.0 };
        let unrounded_wobble = (new_each_time + trust * left_in_mean).sqrt();
        // Each of the two logits is then rounded by up to half a step either way.
        let wobble = (unrounded_wobble.powi(2) + self.rounding.step.powi(2) / 6.0).sqrt();
        self.races.iter().map(move |&race| {
            let lead = race.gap + trust * (self.mean_move(race.first) - self.mean_move(race.second));
            RaceRisk { race, wobble, chance: self.rounding.chance_of_losing(&race, lead, unrounded_wobble) }
        })
    }
}
