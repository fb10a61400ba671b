//! Scoring a greedy reply again on the simulated busy server: with each split, and where a race is close, under changing load.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::Job;
use super::margin::{Margin, Measure, Race, Verdict};
use super::runs::Run;
use crate::kernels::Precision;
use crate::sampling::{Sampling, Scores};
use crate::scorer::{Arithmetic, Engine, OUTPUTS_A_PASS, Prefix, Query};

// `cargo bench --bench audit -- margin` calibrates these.
/// A race whose gap is at most this many wobbles is close.
const CLOSE_WOBBLES: f64 = 2.5;
/// Each has as many runs as there are splits.
const LOAD_ROUNDS: usize = 7;
/// A close race whose mean lead is within this many standard deviations of a loss is at risk.
const AT_RISK_DEVIATIONS: f64 = 2.5;
/// Rounding hides a spread that is small beside its step, so this share of a step is added to it.
const HIDDEN_SPREAD: f64 = 0.25;
/// Any will do, but the calibration's own runs must have another.
const LOAD_SEED: u64 = 987_654_321;

#[derive(Clone, Debug, PartialEq)]
struct Reading {
    race: Race,
    /// bf16's, at this logit.
    step: f64,
    /// The largest change in the gap under the splits, and at least that step.
    wobble: f64,
    /// How far the greedy token was ahead, in each trial so far.
    leads: Vec<f64>,
    has_flipped: bool,
}

impl Reading {
    fn is_close(&self) -> bool {
        self.race.wobbles(self.wobble) <= CLOSE_WOBBLES
    }

    fn is_at_risk(&self) -> bool {
        let trials = self.leads.len() as f64;
        let mean = self.leads.iter().sum::<f64>() / trials;
        let deviation = (self.leads.iter().map(|lead| (lead - mean).powi(2)).sum::<f64>() / trials).sqrt();
        // Leads come in whole steps, and an exact tie goes to the lower id.
        let losing_lead = if self.race.first < self.race.second { -0.5 } else { 0.5 } * self.step;
        let comes_near = mean - losing_lead <= AT_RISK_DEVIATIONS * deviation.hypot(HIDDEN_SPREAD * self.step);
        self.race.gap <= self.wobble || (self.is_close() && comes_near)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rescore {
    /// The prompt and the reply.
    text: Prefix,
    sampling: Sampling,
    readings: Vec<Reading>,
    /// 0 is that of the splits.
    round: usize,
    /// For each arithmetic of this round, the positions that it has yet to score.
    due: Vec<(Arithmetic, Range<usize>)>,
}

impl Rescore {
    pub fn new(greedy: &Run) -> Self {
        let reading = |race: Race| {
            let step = Precision::Bf16.step_near(greedy.steps[race.position - greedy.start.ids.len()].logit);
            Reading { race, step, wobble: step, leads: Vec::new(), has_flipped: false }
        };
        let readings = Race::all_in(greedy).map(reading).collect();
        let sampling = greedy.settings.sampling.to_greedy();
        let mut rescore =
            Self { text: greedy.start.then(&greedy.ids()), sampling, readings, round: 0, due: Vec::new() };
        rescore.plan_round();
        rescore
    }

    pub fn margin(&self) -> Option<Margin> {
        let verdict = if self.has_flipped() {
            Verdict::Flips
        } else if self.readings.iter().any(Reading::is_at_risk) {
            Verdict::AtRisk
        } else {
            Verdict::Holds
        };
        let races: Vec<_> = self.readings.iter().map(|reading| (reading.race, reading.wobble)).collect();
        Margin::new(verdict, Measure::SimulatedServer, &races)
    }

    fn has_flipped(&self) -> bool {
        self.readings.iter().any(|reading| reading.has_flipped)
    }

    fn plan_round(&mut self) {
        let wanted = || {
            self.readings
                .iter()
                .filter(|reading| self.round == 0 || reading.is_close())
                .map(|reading| reading.race.position)
        };
        let Some((first, last)) = wanted().min().zip(wanted().max()) else { return };
        let splits = Arithmetic::of_a_busy_server();
        let arithmetic = |(index, split): (usize, Arithmetic)| match self.round {
            0 => split,
            round => Arithmetic {
                busy: true,
                split: 1,
                server_seed: LOAD_SEED,
                run: (round - 1) * splits.len() + index,
                ..split
            },
        };
        self.due = splits.into_iter().enumerate().map(|trial| (arithmetic(trial), first..last + 1)).collect();
    }

    fn end_round(&mut self) {
        self.round += 1;
        if self.round <= LOAD_ROUNDS && !self.has_flipped() {
            self.plan_round();
        }
    }
}

/// How far the race's leader is ahead of the best other token, and whether it is still the one chosen.
fn trial(scores: &Scores, race: &Race) -> (f64, bool) {
    let rival = scores.top(2).iter().find(|&&other| other != race.first);
    let lead = rival.map_or(f64::INFINITY, |&other| scores.logit(race.first) - scores.logit(other));
    (lead, scores.at_rank(1) == race.first)
}

impl Job for Rescore {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        // The arithmetics share their passes, unless they would push each other out of the cache.
        let all_fit = engine.has_room(&self.text.source, self.due.len() * self.text.ids.len(), OUTPUTS_A_PASS);
        let together = if all_fit { self.due.len() } else { 1 };
        let query = |(arithmetic, positions): &(Arithmetic, Range<usize>)| {
            let end = positions.end.min(positions.start + OUTPUTS_A_PASS / together);
            Query { prefix: self.text.cut(end - 1).under(*arithmetic), from: positions.start, owner: None }
        };
        let queries: Vec<Query> = self.due.iter().take(together).map(query).collect();
        let answers = engine.predict(&queries)?;

        let mut scored: Vec<(usize, &Arc<Scores>)> = Vec::new();
        for (query, answer) in queries.iter().zip(&answers) {
            let reading =
                |position| self.readings.binary_search_by_key(&position, |reading| reading.race.position).ok();
            scored
                .extend((query.from..).zip(answer).filter_map(|(position, scores)| Some((reading(position)?, scores))));
        }
        let vocabulary = engine.info(&self.text.source)?.vocabulary;
        let trials = engine.compute.map(&scored, |_, &(index, scores)| {
            let race = &self.readings[index].race;
            trial(&self.text.adjust(race.position, scores, &self.sampling, &vocabulary), race)
        })?;
        for (&(index, _), (lead, is_chosen)) in scored.iter().zip(trials) {
            let reading = &mut self.readings[index];
            reading.leads.push(lead);
            reading.has_flipped |= !is_chosen;
            if self.round == 0 {
                reading.wobble = reading.wobble.max((lead - reading.race.gap).abs());
                reading.has_flipped |= lead == 0.0;
            }
        }
        for ((_, positions), answer) in self.due.iter_mut().zip(&answers) {
            positions.start += answer.len();
        }
        self.due.retain(|(_, positions)| !positions.is_empty());
        if self.due.is_empty() {
            self.end_round();
        }
        Ok(())
    }

    /// As if every round were needed.
    fn progress(&self) -> f64 {
        if self.due.is_empty() { 1.0 } else { self.round as f64 / (LOAD_ROUNDS + 1) as f64 }
    }
}
