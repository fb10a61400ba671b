//! How far a server's log-probabilities move between identical requests, before any token differs.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::Job;
use super::detours::Detours;
use super::labels::Labels;
use super::margin::{Margin, Measure, Race, Verdict};
use super::runs::{Mode, Run, Runs};
use crate::sampling::{Sampling, Settings};
use crate::scorer::Engine;
use crate::token::{TokenId, shared_start};

/// How often a greedy request is sent again for its margin.
pub const REPEATS: usize = 4;
/// Two tokens may each drift, and towards each other.
const AT_RISK_WOBBLES: f64 = 2.0;

/// The largest difference between two runs' log-probabilities for one token after the same text.
/// `None` if no token has two.
pub fn drift<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<f64> {
    // A trie numbers the texts.
    let mut texts: HashMap<(usize, TokenId), usize> = HashMap::new();
    let mut ranges: HashMap<(usize, TokenId), (f64, f64)> = HashMap::new();
    let mut drift: Option<f64> = None;
    for run in runs {
        let mut text = 0;
        for step in &run.steps {
            for (id, value) in step.summary.seen() {
                let widen = |(least, most): &mut (f64, f64)| {
                    *least = least.min(value);
                    *most = most.max(value);
                    drift = Some(drift.unwrap_or(0.0).max(*most - *least));
                };
                ranges.entry((text, id)).and_modify(widen).or_insert((value, value));
            }
            let new = texts.len() + 1;
            text = *texts.entry((text, step.id)).or_insert(new);
        }
    }
    drift
}

/// The margin on a server, where the wobble is the measured drift.
#[derive(Clone, Debug)]
pub struct Repeats {
    greedy: Run,
    labels: Option<Arc<Labels>>,
    races: Vec<Race>,
    runs: Runs,
    /// With labels, once the drift is known.
    detours: Option<Detours>,
}

impl PartialEq for Repeats {
    fn eq(&self, other: &Self) -> bool {
        self.runs == other.runs && self.greedy.ids() == other.greedy.ids()
    }
}

impl Repeats {
    pub fn new(greedy: &Run, labels: Option<&Arc<Labels>>) -> Self {
        let repeat = Run::new(greedy.start.clone(), Settings::of(Sampling::greedy()), Mode::Isolated, greedy.length);
        let races = Race::deciding(greedy, labels.map(Arc::as_ref));
        let runs = Runs::new(vec![repeat; if races.is_empty() { 0 } else { REPEATS }]);
        Self { greedy: greedy.clone(), labels: labels.cloned(), races, runs, detours: None }
    }

    fn wobble(&self) -> f64 {
        drift(self.runs.runs.iter().chain([&self.greedy])).unwrap_or(0.0)
    }

    fn has_changed(&self, other: &Run) -> bool {
        match &self.labels {
            Some(labels) => labels.answer(&other.ids()) != labels.answer(&self.greedy.ids()),
            None => other.reply_key() != self.greedy.reply_key(),
        }
    }

    pub fn margin(&self) -> Option<Margin> {
        let ids = self.greedy.ids();
        let wobble = self.wobble();
        let harmless = self.detours.as_ref().map_or(&[][..], Detours::harmless);
        let races: Vec<Race> = self.races.iter().copied().filter(|race| !harmless.contains(race)).collect();
        let others = self.runs.runs.iter().filter(|other| self.has_changed(other)).map(Run::ids);
        let first_change = others.map(|other| self.greedy.start.ids.len() + shared_start(&ids, &other)).min();
        let verdict = if first_change.is_some() || races.iter().any(|race| race.gap <= 0.0) {
            Verdict::Flips
        } else if races.iter().any(|race| race.wobbles(wobble) <= AT_RISK_WOBBLES) {
            Verdict::AtRisk
        } else {
            Verdict::Holds
        };
        let margin = Margin::new(verdict, Measure::RealRepeats, races.iter().map(|&race| (race, wobble)).collect())?;
        let changed = races.iter().find(|race| Some(race.position) == first_change);
        let unmeasured = self.greedy.steps.iter().filter(|step| step.standing.is_none()).count();
        Some(Margin { unmeasured, closest: changed.copied().unwrap_or(margin.closest), ..margin })
    }
}

impl Job for Repeats {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(detours) = &mut self.detours {
            return detours.step(engine);
        }
        self.runs.step(engine)?;
        if let Some(labels) = self.labels.as_ref().filter(|_| self.runs.is_done()) {
            let close_gap = AT_RISK_WOBBLES * self.wobble();
            let close =
                self.races.iter().copied().filter(|race| race.gap <= close_gap && race.has_runner_up(&self.races));
            let start = &self.greedy.start;
            let may_generate = engine.info(&start.source)?.capabilities.continues(start);
            self.detours = Some(Detours::new(labels, &self.greedy, close.collect(), close_gap, may_generate));
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.detours.as_ref().map_or_else(|| self.runs.progress(), |detours| if detours.is_done() { 1.0 } else { 0.9 })
    }
}
