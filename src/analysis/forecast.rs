//! Predicts how likely random noise on the logits is to change a greedy reply, and compares that with how often runs
//! with the noise really changed.

use anyhow::Result;
use serde::Serialize;

use super::Job;
use super::runs::{Mode, Run, Runs};
use super::scan::Scan;
use crate::sampling::{Settings, noise};
use crate::scorer::{Arithmetic, Engine, Prefix};

#[derive(Serialize)]
pub struct NoiseForecast {
    pub flip_probabilities: Vec<f64>,
    pub predicted_change: f64,
    pub measured_change: f64,
}

/// Generates the greedy reply without noise, and then computes, for each of the reply's tokens, the chance that noise
/// on the logits would flip it.
#[derive(Clone, PartialEq)]
pub struct Forecast {
    sigma: f64,
    greedy: Runs,
    scan: Option<Scan>,
}

impl Forecast {
    /// Sets up the prediction of how often noise changes the reply. Returns `None` unless noise is the only thing that
    /// can change the reply: the noise must be on, the busy server off, and the sampling greedy.
    pub fn new(start: &Prefix, settings: &Settings, length: usize) -> Option<Self> {
        let arithmetic = start.source.arithmetic;
        if arithmetic.noise == 0.0 || arithmetic.busy || !settings.sampling.takes_the_best() {
            return None;
        }
        let quiet = start.under(Arithmetic { noise: 0.0, ..arithmetic });
        let greedy = Runs::new([Run::new(quiet, settings.clone(), Mode::Greedy, length)]);
        Some(Self { sigma: arithmetic.noise, greedy, scan: None })
    }

    /// Returns the predicted chance that noise changes the reply, together with the share of the noisy `runs` that
    /// really changed. Returns `None` until the prediction has been computed.
    pub fn against(&self, runs: &[Run]) -> Option<NoiseForecast> {
        let scan = self.scan.as_ref().filter(|scan| scan.is_done())?;
        let flip_probabilities: Vec<f64> = scan.readings[0].iter().map(|reading| reading.flip_probability).collect();
        let greedy = self.greedy.runs[0].ids();
        Some(NoiseForecast {
            predicted_change: noise::accumulate(flip_probabilities.iter().copied()).pop()?,
            measured_change: runs.iter().filter(|run| run.ids() != greedy).count() as f64 / runs.len() as f64,
            flip_probabilities,
        })
    }
}

impl Job for Forecast {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(scan) = &mut self.scan {
            return scan.step(engine);
        }
        self.greedy.step(engine)?;
        if self.greedy.is_done() {
            let run = &self.greedy.runs[0];
            let before_last = run.start.then(&run.ids()[..run.steps.len() - 1]);
            let context = engine.info(&run.start.source)?.context;
            let scan = Scan::new(vec![before_last], run.start.ids.len(), context, self.sigma);
            self.scan = Some(scan.under(&run.settings.sampling));
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        (self.greedy.progress() + self.scan.as_ref().map_or(0.0, Scan::progress)) / 2.0
    }
}

/// Returns a list with one entry for each token of the reply, which begins at position `start`. The entry is the chance
/// that noise on the logits has changed that token or an earlier one. If there is no reply yet, the list has one entry,
/// for the next token. These chances are valid only along the greedy text, so the list ends at the first token that
/// isn't the top one.
pub fn changes(scan: &Scan, source: usize, start: usize) -> Vec<f64> {
    let ids = &scan.prefixes[source].ids;
    let is_greedy = |position| scan.at(source, position).is_some_and(|reading| reading.best() == ids[position]);
    let greedy = (start..ids.len().max(start + 1)).take_while(|&position| position == start || is_greedy(position - 1));
    noise::accumulate(greedy.map_while(|position| Some(scan.at(source, position)?.flip_probability)))
}
