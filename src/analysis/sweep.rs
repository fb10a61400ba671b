//! A sweep samples several runs at each of a range of values for the temperature or top-p. It measures how repetitive
//! and how surprising the runs are at each value.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Job;
use super::compare::{self, Lineup};
use super::runs::{Run, Runs};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Engine, Prefix};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Swept {
    Temperature,
    #[serde(alias = "top_p")]
    #[value(alias = "top_p")]
    TopP,
}

impl Swept {
    pub fn stage(self) -> Stage {
        match self {
            Self::Temperature => Stage::Temperature,
            Self::TopP => Stage::TopP,
        }
    }

    pub fn values(self) -> &'static [f64] {
        match self {
            Self::Temperature => &[0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0],
            Self::TopP => &[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
        }
    }
}

/// Statistics of the runs that a sweep sampled at one value of the temperature or of top-p.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Point {
    pub value: f64,
    pub distinct: usize,
    /// How many of the runs at this value of the temperature or top-p end in a loop, repeating the same tokens over and
    /// over.
    pub loops: usize,
    /// The share of a run's three-token sequences that repeat an earlier one. This field and `mean_log_probability` are
    /// both averaged over the runs.
    pub repetition: f64,
    pub mean_log_probability: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    pub swept: Swept,
    /// How many runs the sweep samples at each value of the temperature or top-p. Every value uses the same seeds.
    pub runs_each: usize,
    pub runs: Runs,
}

impl Sweep {
    pub fn new(start: &Prefix, settings: &Settings, swept: Swept, runs_each: usize, length: usize) -> Self {
        let at = |&value: &f64| {
            let settings = settings.with(settings.sampling.clone().with(swept.stage(), value));
            compare::plan(start, &settings, Lineup::Seeds(runs_each), length).into_iter().skip(1)
        };
        Self { swept, runs_each, runs: Runs::new(swept.values().iter().flat_map(at)) }
    }

    /// Returns the statistics for each value of the temperature or top-p in the sweep. A value is left out unless all
    /// its runs have ended with a reply.
    pub fn points(&self) -> Vec<Point> {
        let point = |(&value, runs): (&f64, &[Run])| {
            let count = runs.len() as f64;
            Point {
                value,
                distinct: compare::distinct(runs),
                loops: runs.iter().filter_map(|run| compare::find_loop(&run.ids())).count(),
                repetition: runs.iter().map(|run| compare::repetition(&run.ids())).sum::<f64>() / count,
                mean_log_probability: runs.iter().map(|run| Some(compare::mean_log_probability(run)? / count)).sum(),
            }
        };
        let groups = self.swept.values().iter().zip(self.runs.runs.chunks(self.runs_each));
        groups.filter(|(_, runs)| runs.iter().all(|run| run.stop.is_some() && run.has_reply())).map(point).collect()
    }
}

impl Job for Sweep {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        self.runs.step(engine)
    }

    fn progress(&self) -> f64 {
        self.runs.progress()
    }
}
