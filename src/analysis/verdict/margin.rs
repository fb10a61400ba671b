//! The margin: how likely it is that another run gives a different answer, and which race is likeliest to cause that.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::chance::{self, RaceRisk, Verdict};
use super::token_race::TokenRace;

/// The smallest wobble that is assumed for a real server, even if its log-probabilities were the same in every repeat.
pub const LEAST_WOBBLE: f64 = 0.01;

/// The method by which a margin was measured: a simulation on a local model, or repeated requests to a real server.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The margin was measured on a local model, by simulating a busy server that computes in bf16.
    SimulatedServer,
    /// The margin was measured on a local GGUF model, by simulating how llama.cpp would compute with the same file.
    SimulatedLlamaCpp,
    /// The margin was measured by repeating the request on a real server, with no other requests in between. This
    /// method is used for a server that may charge for each request.
    RealRepeats,
    /// The margin was measured by repeating the request on a real server among other requests, both with and without
    /// its prompt in the server's cache.
    RealTraffic,
}

impl Measure {
    pub fn is_simulated(self) -> bool {
        matches!(self, Self::SimulatedServer | Self::SimulatedLlamaCpp)
    }
}

/// Counts of the replies that a real server gave when it was sent the same request several times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// How many replies the server gave to the request, including the first.
    pub runs: usize,
    /// How many of the server's replies had a different answer from its first reply.
    pub changed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margin {
    pub verdict: Verdict,
    pub measure: Measure,
    /// The race that is likeliest to change the answer. It is at the position where a rival that changes the answer is
    /// likeliest to win. If several rivals there change the answer, the highest-ranked one is named.
    pub closest: TokenRace,
    /// The standard deviation, from run to run, of the gap of the race in `closest`.
    pub wobble: f64,
    pub smallest_gap: f64,
    /// How many of the reply's tokens could affect the answer, but couldn't be assessed, because the server's
    /// log-probabilities didn't show the gaps to their rivals.
    pub unmeasured: usize,
    /// The chance that another run gives a different answer. It is `None` only in a margin that an earlier version of
    /// neartie saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_probability: Option<f64>,
    /// Whether `change_probability` includes the chance of drawing another token, as it does above T = 0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub includes_draw: bool,
    /// How many replies a real server gave to the repeated request, and how many of them had another answer. It is
    /// `None` if the margin was simulated on a local model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

impl Margin {
    /// Computes a reply's margin from `risks`, the races that can change its answer. Returns `None` if `risks` is
    /// empty. The races at each position must be ordered with the highest-ranked rival first.
    pub(super) fn of(measure: Measure, risks: &[RaceRisk]) -> Option<Self> {
        let by_danger =
            |a: &&RaceRisk, b: &&RaceRisk| b.chance.total_cmp(&a.chance).then(a.race.gap.total_cmp(&b.race.gap));
        let position = risks.iter().min_by(by_danger)?.race.position;
        let closest = risks.iter().find(|risk| risk.race.position == position)?;
        let chance = chance::of_any(risks.iter().map(|risk| risk.chance));
        Some(Self {
            verdict: Verdict::of(chance),
            measure,
            closest: closest.race,
            wobble: closest.wobble,
            smallest_gap: risks.iter().map(|risk| risk.race.gap).fold(f64::INFINITY, f64::min),
            unmeasured: 0,
            change_probability: Some(chance),
            includes_draw: false,
            seen: None,
        })
    }

    /// Builds the margin of a reply in which none of the races in `risks` can change the answer. The verdict is
    /// "holds", but the margin still names the race that is likeliest to flip.
    pub(super) fn of_harmless(measure: Measure, risks: &[RaceRisk]) -> Option<Self> {
        Some(Self { verdict: Verdict::Holds, change_probability: Some(0.0), ..Self::of(measure, risks)? })
    }

    /// Returns this margin with its chance of another answer raised to at least `least`, and its verdict updated to
    /// match.
    pub(super) fn at_least(self, least: f64) -> Self {
        let chance = self.change_probability.map_or(least, |own| own.max(least));
        Self { verdict: Verdict::of(chance), change_probability: Some(chance), ..self }
    }

    /// Whether the margin was measured on a real server that showed no drift to speak of, so that its wobble is only
    /// the assumed minimum, `LEAST_WOBBLE`.
    pub fn saw_no_drift(&self) -> bool {
        !self.measure.is_simulated() && self.wobble <= LEAST_WOBBLE
    }

    /// Orders margins from the most fragile to the safest. Where the chances are equal or unknown, the gaps decide.
    pub fn by_fragility(&self, other: &Self) -> Ordering {
        let [own_chance, other_chance] = [self, other].map(|margin| margin.change_probability.unwrap_or(0.0));
        self.verdict
            .cmp(&other.verdict)
            .then(other_chance.total_cmp(&own_chance))
            .then(self.closest.gap.total_cmp(&other.closest.gap))
    }
}
