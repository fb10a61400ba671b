//! The margin: how likely another answer is, and which race is likeliest to bring it.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::chance::{self, RaceRisk, Verdict};
use super::token_race::TokenRace;

/// A server that has shown no drift may yet have this much.
pub const LEAST_WOBBLE: f64 = 0.01;

/// What a verdict was measured against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// A simulation of a busy server that computes in bf16.
    SimulatedServer,
    /// A simulation of the same GGUF file in llama.cpp.
    SimulatedLlamaCpp,
    /// Repeats with nothing else sent between them, as a server that may charge gets them.
    RealRepeats,
    /// Repeats among other requests, with the cache warm and cold.
    RealTraffic,
}

impl Measure {
    pub fn is_simulated(self) -> bool {
        matches!(self, Self::SimulatedServer | Self::SimulatedLlamaCpp)
    }
}

/// What a real server did with the same request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// How many replies it gave, the first one included.
    pub runs: usize,
    /// How many of them had another answer than the first.
    pub changed: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margin {
    pub verdict: Verdict,
    pub measure: Measure,
    /// The race with the nearest rival that can change the answer, at the token where such a rival is likeliest to win.
    pub closest: TokenRace,
    /// The standard deviation of that race's gap from run to run.
    pub wobble: f64,
    pub smallest_gap: f64,
    /// How many of the reply's tokens a server gave no figures for.
    pub unmeasured: usize,
    /// The chance that one run gives another answer. A margin that an earlier version saved may have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_probability: Option<f64>,
    /// Whether that chance includes the draw, as it does above T = 0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub includes_draw: bool,
    /// `None` for a simulated margin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

impl Margin {
    /// The margin of a reply in which each of these races can change the answer. It is `None` without any.
    /// At each position, the races come with the nearest rival first.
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

    /// The margin of a reply in which none of these races can change the answer. It still names the closest.
    pub(super) fn of_harmless(measure: Measure, risks: &[RaceRisk]) -> Option<Self> {
        Some(Self { verdict: Verdict::Holds, change_probability: Some(0.0), ..Self::of(measure, risks)? })
    }

    /// The same margin with at least this chance, and the verdict that follows from that.
    pub(super) fn at_least(self, least: f64) -> Self {
        let chance = self.change_probability.map_or(least, |own| own.max(least));
        Self { verdict: Verdict::of(chance), change_probability: Some(chance), ..self }
    }

    /// Whether a server's wobble is only the least that is assumed.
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
