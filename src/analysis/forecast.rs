//! What simulated noise does to a whole greedy reply: predicted beside measured.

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

/// Runs greedy without the noise, and then scans that reply for the chance of a flip at each token.
#[derive(Clone, PartialEq)]
pub struct Forecast {
    sigma: f64,
    greedy: Runs,
    scan: Option<Scan>,
}

impl Forecast {
    /// `None` unless noise is the one thing that can change the reply.
    pub fn new(start: &Prefix, settings: &Settings, length: usize) -> Option<Self> {
        let arithmetic = start.source.arithmetic;
        if arithmetic.noise == 0.0 || arithmetic.busy || !settings.sampling.takes_the_best() {
            return None;
        }
        let quiet = start.under(Arithmetic { noise: 0.0, ..arithmetic });
        let greedy = Runs::new([Run::new(quiet, settings.clone(), Mode::Greedy, length)]);
        Some(Self { sigma: arithmetic.noise, greedy, scan: None })
    }

    /// Beside what these noisy runs did. `None` until it is done.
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

/// For each token of the reply that starts at `start`, the chance that the scan's noise has changed it
/// by then. Without a reply, that is the chance for the next token alone. The sum holds only along the
/// greedy text, so it ends where this text leaves that.
pub fn changes(scan: &Scan, source: usize, start: usize) -> Vec<f64> {
    let ids = &scan.prefixes[source].ids;
    let is_greedy = |position| scan.at(source, position).is_some_and(|reading| reading.best() == ids[position]);
    let greedy = (start..ids.len().max(start + 1)).take_while(|&position| position == start || is_greedy(position - 1));
    noise::accumulate(greedy.map_while(|position| Some(scan.at(source, position)?.flip_probability)))
}
