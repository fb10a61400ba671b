//! Generates the texts for the Compare view. It continues one prompt in several ways: greedily, by sampling, by beam
//! search, and with a text that the user types.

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
/// The fewest tokens that a repetition at the end of a text must span to be reported as a loop. One token that is
/// merely doubled or tripled at the very end isn't a loop.
const SHORTEST_LOOP: usize = 4;
/// When a text ends by repeating a long sequence of tokens, it is reported as a loop once this many tokens of the
/// sequence have been repeated. A sequence shorter than this must be repeated in full.
const SURE_REPEAT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lineup {
    /// The Compare view samples this many runs, with consecutive seeds.
    Seeds(usize),
    /// The Compare view samples one run at each of a fixed series of rising temperatures (`LADDER`), all with the same
    /// seed.
    Ladder,
}

/// Returns the runs to generate for a comparison: a greedy run, followed by the sampled runs that `lineup` asks for.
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

/// Continues one prompt in several ways, for display side by side. The greedy run, the sampled runs and the beam search
/// advance at the same pace.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The greedy run, followed by the sampled runs.
    pub runs: Runs,
    pub beam: Option<BeamSearch>,
    pub yours: Option<Given>,
}

impl Comparison {
    /// Returns the texts to show: the greedy and sampled runs, then the beam search's best text, and then the text that
    /// the user typed.
    pub fn rows(&self) -> impl Iterator<Item = &Run> {
        let beam = self.beam.iter().filter_map(|search| Some(&search.best()?.run));
        self.runs.runs.iter().chain(beam).chain(self.yours.iter().map(|yours| &yours.run))
    }

    /// Stops the comparison after an interrupt such as Ctrl-C, and removes the runs, the beam search and the user's
    /// text if they are unfinished.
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

/// Returns the index of the first token at which two runs differ. Returns `None` if they are equal, or if one is the
/// beginning of the other.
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

/// Finds a loop at the end of `ids`: the longest suffix that repeats the same tokens over and over. Returns where it
/// starts and its shortest period, or `None` if there is no loop.
pub fn find_loop(ids: &[TokenId]) -> Option<Loop> {
    let with_period = |period: usize| {
        let length = period + (period..ids.len()).rev().take_while(|&index| ids[index] == ids[index - period]).count();
        (length >= SHORTEST_LOOP.max(period + period.min(SURE_REPEAT)))
            .then(|| Loop { start: ids.len() - length, period })
    };
    (1..ids.len()).filter_map(with_period).min_by_key(|found| found.start)
}

/// Returns the share of the three-token sequences in `ids` that repeat an earlier three-token sequence.
pub fn repetition(ids: &[TokenId]) -> f64 {
    let all = ids.windows(3).count();
    let different = ids.windows(3).collect::<HashSet<_>>().len();
    (all - different) as f64 / all.max(1) as f64
}

/// Returns the mean log-probability of the run's tokens, by the model's own chances. Returns `None` if any token's
/// chance is unknown.
pub fn mean_log_probability(run: &Run) -> Option<f64> {
    let sum: Option<f64> = run.steps.iter().map(|step| step.raw_probability().map(f64::ln)).sum();
    Some(sum? / run.steps.len().max(1) as f64)
}

/// Returns the mean of the model's own chances for all the tokens of these runs. Returns `None` if there are no tokens,
/// or if any token's chance is unknown.
pub fn mean_chance<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<f64> {
    let chances: Vec<f64> = runs.into_iter().flat_map(trace).collect::<Option<_>>()?;
    (!chances.is_empty()).then(|| chances.iter().sum::<f64>() / chances.len() as f64)
}

/// The model's own chance for each token of a run.
pub fn trace(run: &Run) -> Vec<Option<f64>> {
    run.steps.iter().map(Step::raw_probability).collect()
}
