//! The greedy run beside sampled ones.

use std::collections::HashSet;

use serde::Serialize;

use super::runs::{Mode, Run};
use crate::sampling::{Settings, Stage};
use crate::scorer::Prefix;
use crate::token::{TokenId, shared_start};

pub const LADDER: [f64; 6] = [0.0, 0.3, 0.7, 1.0, 1.5, 2.0];
/// A doubled token or two at the very end is no loop.
const SHORTEST_LOOP: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lineup {
    /// This many runs, with consecutive seeds.
    Seeds(usize),
    /// One seed at each temperature of the ladder.
    Ladder,
}

/// The greedy run comes first.
pub fn plan(start: &Prefix, settings: &Settings, lineup: Lineup, length: usize) -> Vec<Run> {
    let others: Vec<Settings> = match lineup {
        Lineup::Seeds(runs) => {
            (0..runs as u64).map(|run| Settings { seed: settings.seed.wrapping_add(run), ..settings.clone() }).collect()
        }
        Lineup::Ladder => LADDER
            .map(|temperature| settings.with(settings.sampling.clone().with(Stage::Temperature, temperature)))
            .into(),
    };
    let sampled = others.into_iter().map(|settings| Run::new(start.clone(), settings, Mode::Draw, length));
    [Run::new(start.clone(), settings.clone(), Mode::Greedy, length)].into_iter().chain(sampled).collect()
}

/// The first step at which both runs have a token, and not the same one.
pub fn divergence(a: &Run, b: &Run) -> Option<usize> {
    Some(shared_start(&a.ids(), &b.ids())).filter(|&shared| shared < a.steps.len().min(b.steps.len()))
}

pub fn distinct(runs: &[Run]) -> usize {
    runs.iter()
        .flat_map(Run::choices)
        .filter(|run| run.why_no_answer().is_none())
        .map(Run::reply_key)
        .collect::<HashSet<_>>()
        .len()
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Loop {
    pub start: usize,
    pub period: usize,
}

/// The longest end of `ids` that repeats at least twice over, with its shortest period.
pub fn find_loop(ids: &[TokenId]) -> Option<Loop> {
    let with_period = |period: usize| {
        let length = period + (period..ids.len()).rev().take_while(|&index| ids[index] == ids[index - period]).count();
        (length >= SHORTEST_LOOP.max(2 * period)).then(|| Loop { start: ids.len() - length, period })
    };
    (1..=ids.len() / 2).filter_map(with_period).min_by_key(|found| found.start)
}

/// The share of three-token sequences that came earlier in the run.
pub fn repetition(ids: &[TokenId]) -> f64 {
    let all = ids.windows(3).count();
    let different = ids.windows(3).collect::<HashSet<_>>().len();
    (all - different) as f64 / all.max(1) as f64
}

/// By the model's own probabilities, in nats a token.
pub fn mean_log_probability(run: &Run) -> Option<f64> {
    let sum: Option<f64> = run.steps.iter().map(|step| step.raw_probability().map(f64::ln)).sum();
    Some(sum? / run.steps.len().max(1) as f64)
}
