//! The margin: how a greedy reply fares on a busy server, simulated or real.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::token_race::TokenRace;

/// A server that has shown no drift may yet have this much.
pub const LEAST_WOBBLE: f64 = 0.01;

/// The most fragile first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Flips,
    AtRisk,
    Holds,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Flips, Self::AtRisk, Self::Holds];

    /// The name of a verdict, or the words for having none.
    pub fn name_of(verdict: Option<Self>) -> &'static str {
        verdict.map_or("unknown", Self::name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flips => "flips",
            Self::AtRisk => "at risk",
            Self::Holds => "holds",
        }
    }
}

/// What a verdict was measured against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    SimulatedServer,
    /// The same GGUF file in llama.cpp.
    SimulatedLlamaCpp,
    /// On a server that may charge.
    RealRepeats,
    /// Among other requests, with the cache warm and cold.
    RealTraffic,
}

impl Measure {
    pub fn is_simulated(self) -> bool {
        matches!(self, Self::SimulatedServer | Self::SimulatedLlamaCpp)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margin {
    pub verdict: Verdict,
    pub measure: Measure,
    /// The one with the least gap for its wobble.
    pub closest: TokenRace,
    pub wobble: f64,
    pub smallest_gap: f64,
    /// How many of the reply's tokens a server gave no figures for.
    pub unmeasured: usize,
    /// If the request draws its tokens: the chance that one run gives another answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_probability: Option<f64>,
}

impl Margin {
    /// Of races with their wobbles, in the order of `TokenRace::with_each_rival`. `None` without any.
    pub fn new(verdict: Verdict, measure: Measure, mut races: Vec<(TokenRace, f64)>) -> Option<Self> {
        races.dedup_by_key(|(race, _)| race.position);
        let &(closest, wobble) = races.iter().min_by(|a, b| by_closeness(**a, **b))?;
        let smallest_gap = races.iter().map(|(race, _)| race.gap).fold(f64::INFINITY, f64::min);
        Some(Self { verdict, measure, closest, wobble, smallest_gap, unmeasured: 0, change_probability: None })
    }

    /// Whether a server's wobble is only the least that is assumed.
    pub fn saw_no_drift(&self) -> bool {
        !self.measure.is_simulated() && self.wobble <= LEAST_WOBBLE
    }

    /// Less is more fragile.
    pub fn by_fragility(&self, other: &Self) -> Ordering {
        let [own_chance, other_chance] = [self, other].map(|margin| margin.change_probability.unwrap_or(0.0));
        self.verdict
            .cmp(&other.verdict)
            .then(other_chance.total_cmp(&own_chance))
            .then(by_closeness((self.closest, self.wobble), (other.closest, other.wobble)))
    }
}

/// Where nothing wobbles, the gaps decide.
fn by_closeness((a, a_wobble): (TokenRace, f64), (b, b_wobble): (TokenRace, f64)) -> Ordering {
    a.wobbles(a_wobble).total_cmp(&b.wobbles(b_wobble)).then(a.gap.total_cmp(&b.gap))
}
