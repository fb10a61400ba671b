//! The margin: how a greedy reply fares when it is scored again with a busy server's arithmetics.

use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Job;
use super::runs::Run;
use crate::kernels::Precision;
use crate::sampling::Scores;
use crate::scorer::{Arithmetic, Engine, OUTPUTS_A_PASS, Prefix, Query, ScorerId};
use crate::token::TokenId;

/// A gap of at most this many wobbles is at risk. `cargo bench -- margin` calibrates it.
pub const AT_RISK_WOBBLES: f64 = 1.5;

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

    pub fn name(self) -> &'static str {
        match self {
            Self::Flips => "flips",
            Self::AtRisk => "at risk",
            Self::Holds => "holds",
        }
    }
}

/// Two tokens that compete for one position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Race {
    /// In the prompt and the reply together.
    pub position: usize,
    pub first: TokenId,
    pub second: TokenId,
    pub gap: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Margin {
    pub verdict: Verdict,
    /// The one with the least gap for its wobble.
    pub closest: Race,
    pub wobble: f64,
    pub smallest_gap: f64,
}

impl Margin {
    /// Less is more fragile.
    pub fn by_fragility(&self, other: &Self) -> std::cmp::Ordering {
        let wobbles = |margin: &Self| margin.closest.gap / margin.wobble;
        self.verdict.cmp(&other.verdict).then(wobbles(self).total_cmp(&wobbles(other)))
    }
}

/// Says why not, if this scorer's replies have no margin.
pub fn check_scorer(scorer: &ScorerId) -> Result<(), &'static str> {
    Arithmetic::of_a_busy_server().iter().try_for_each(|arithmetic| scorer.capabilities().check(arithmetic))
}

#[derive(Clone, Debug, PartialEq)]
struct Reading {
    race: Race,
    /// The largest change in the gap so far, and at least bf16's step.
    wobble: f64,
    has_flipped: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rescore {
    /// The prompt and the reply.
    text: Prefix,
    readings: Vec<Reading>,
    /// For each arithmetic, how many positions it has scored.
    done: Vec<(Arithmetic, usize)>,
}

impl Rescore {
    pub fn new(greedy: &Run) -> Self {
        let reading = |(step, position): (&super::runs::Step, usize)| {
            let rival = step.summary.leaders.iter().find(|&&(id, _)| id != step.id);
            let (second, gap) = rival.copied().unwrap_or((step.id, f64::INFINITY));
            let race = Race { position, first: step.id, second, gap };
            Reading { race, wobble: Precision::Bf16.step_near(step.logit), has_flipped: false }
        };
        Self {
            text: greedy.start.then(&greedy.ids()),
            readings: greedy.steps.iter().zip(greedy.start.ids.len()..).map(reading).collect(),
            done: Arithmetic::of_a_busy_server().map(|arithmetic| (arithmetic, 0)).into(),
        }
    }

    /// Once it is done. `None` for an empty reply.
    pub fn margin(&self) -> Option<Margin> {
        let wobbles = |reading: &Reading| reading.race.gap / reading.wobble;
        let closest = self.readings.iter().min_by(|a, b| wobbles(a).total_cmp(&wobbles(b)))?;
        let verdict = if self.readings.iter().any(|reading| reading.has_flipped) {
            Verdict::Flips
        } else if wobbles(closest) <= AT_RISK_WOBBLES {
            Verdict::AtRisk
        } else {
            Verdict::Holds
        };
        let smallest_gap = self.readings.iter().map(|reading| reading.race.gap).fold(f64::INFINITY, f64::min);
        Some(Margin { verdict, closest: closest.race, wobble: closest.wobble, smallest_gap })
    }
}

/// How far a token is ahead of the best other one.
fn lead(scores: &Scores, id: TokenId) -> f64 {
    scores
        .top(2)
        .iter()
        .find(|&&other| other != id)
        .map_or(f64::INFINITY, |&other| scores.logit(id) - scores.logit(other))
}

impl Job for Rescore {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let length = self.readings.len();
        let start = self.text.ids.len() - length;
        // The arithmetics share their passes, unless they would push each other out of the cache.
        let all_fit = engine.has_room(&self.text.source, self.done.len() * self.text.ids.len(), OUTPUTS_A_PASS);
        let together = if all_fit { self.done.len() } else { 1 };
        let due: Vec<&mut (Arithmetic, usize)> =
            self.done.iter_mut().filter(|(_, done)| *done < length).take(together).collect();
        let query = |&(arithmetic, done): &(Arithmetic, usize)| {
            let end = length.min(done + OUTPUTS_A_PASS / together);
            Query { prefix: self.text.cut(start + end - 1).under(arithmetic), from: start + done, owner: None }
        };
        let answers = engine.predict(&due.iter().map(|due| query(due)).collect::<Vec<_>>())?;

        let mut scored: Vec<(usize, Arc<Scores>)> = Vec::new();
        for ((_, done), scores) in due.iter().zip(&answers) {
            scored.extend((*done..).zip(scores.iter().cloned()));
        }
        let leads = engine.compute.map(&scored, |_, (step, scores)| lead(scores, self.readings[*step].race.first))?;
        for ((step, _), lead) in scored.iter().zip(leads) {
            let reading = &mut self.readings[*step];
            reading.wobble = reading.wobble.max((lead - reading.race.gap).abs());
            reading.has_flipped |= lead <= 0.0;
        }
        for ((_, done), scores) in due.into_iter().zip(&answers) {
            *done += scores.len();
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        match self.done.len() * self.readings.len() {
            0 => 1.0,
            all => self.done.iter().map(|(_, done)| done).sum::<usize>() as f64 / all as f64,
        }
    }
}
