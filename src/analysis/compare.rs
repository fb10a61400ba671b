//! The greedy run beside sampled ones, a beam search and the user's own text.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use super::Job;
use super::beam::BeamSearch;
use super::given::Given;
use super::runs::{Mode, Run, Runs, Step};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Engine, Prefix};
use crate::token::{TokenId, shared_start};

pub const LADDER: [f64; 6] = [0.0, 0.3, 0.7, 1.0, 1.5, 2.0];
/// A doubled token or two at the very end is no loop.
const SHORTEST_LOOP: usize = 4;
/// A long lap counts once this many of its tokens have come again.
const SURE_REPEAT: usize = 8;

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

/// All rows advance together.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The greedy run first.
    pub runs: Runs,
    pub beam: Option<BeamSearch>,
    pub yours: Option<Given>,
}

impl Comparison {
    /// The runs, then the beam, then yours.
    pub fn rows(&self) -> impl Iterator<Item = &Run> {
        let beam = self.beam.iter().filter_map(|search| Some(&search.best()?.run));
        self.runs.runs.iter().chain(beam).chain(self.yours.iter().map(|yours| &yours.run))
    }

    /// Leaves out what a signal has cut short, though a run keeps the tokens that it has.
    pub fn interrupt(&mut self) {
        self.runs.interrupt();
        self.runs.runs.retain(Run::has_reply);
        self.beam.take_if(|search| !search.is_done());
        self.yours.take_if(|yours| !yours.is_done());
    }
}

impl Job for Comparison {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match (&mut self.yours, &mut self.beam) {
            (Some(yours), _) if !yours.is_done() => yours.step(engine),
            (_, Some(search)) if search.progress() < self.runs.progress() => search.step(engine),
            _ => self.runs.step(engine),
        }
    }

    fn progress(&self) -> f64 {
        let others = self.beam.iter().map(Job::progress).chain(self.yours.iter().map(Job::progress));
        others.fold(self.runs.progress(), f64::min)
    }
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

/// The longest end of `ids` that repeats itself, with its shortest period.
pub fn find_loop(ids: &[TokenId]) -> Option<Loop> {
    let with_period = |period: usize| {
        let length = period + (period..ids.len()).rev().take_while(|&index| ids[index] == ids[index - period]).count();
        (length >= SHORTEST_LOOP.max(period + period.min(SURE_REPEAT)))
            .then(|| Loop { start: ids.len() - length, period })
    };
    (1..ids.len()).filter_map(with_period).min_by_key(|found| found.start)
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

/// The mean of the model's own chances for the tokens of these runs. `None` without any, or where one is unknown.
pub fn mean_chance<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<f64> {
    let chances: Vec<f64> = runs.into_iter().flat_map(trace).collect::<Option<_>>()?;
    (!chances.is_empty()).then(|| chances.iter().sum::<f64>() / chances.len() as f64)
}

/// The model's own chance for each token of a run.
pub fn trace(run: &Run) -> Vec<Option<f64>> {
    run.steps.iter().map(Step::raw_probability).collect()
}
