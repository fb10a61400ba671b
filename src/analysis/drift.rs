//! How far a server's log-probabilities move between identical requests, before any token differs.

use std::collections::HashMap;

use super::margin::{Margin, Measure, Race, Verdict};
use super::runs::{Mode, Run, Runs};
use crate::sampling::{Sampling, Settings};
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
    pub runs: Runs,
}

impl PartialEq for Repeats {
    fn eq(&self, other: &Self) -> bool {
        self.runs == other.runs && self.greedy.ids() == other.greedy.ids()
    }
}

impl Repeats {
    pub fn new(greedy: &Run) -> Self {
        let repeat = Run::new(greedy.start.clone(), Settings::of(Sampling::greedy()), Mode::Isolated, greedy.length);
        let has_race = Race::all_in(greedy).next().is_some();
        Self { greedy: greedy.clone(), runs: Runs::new(vec![repeat; if has_race { REPEATS } else { 0 }]) }
    }

    pub fn margin(&self) -> Option<Margin> {
        let ids = self.greedy.ids();
        let wobble = drift(self.runs.runs.iter().chain([&self.greedy])).unwrap_or(0.0);
        let races: Vec<(Race, f64)> = Race::all_in(&self.greedy).map(|race| (race, wobble)).collect();
        let others = self.runs.runs.iter().filter(|other| other.reply_key() != self.greedy.reply_key()).map(Run::ids);
        let first_change = others.map(|other| self.greedy.start.ids.len() + shared_start(&ids, &other)).min();
        let verdict = if first_change.is_some() || races.iter().any(|(race, _)| race.gap <= 0.0) {
            Verdict::Flips
        } else if races.iter().any(|(race, _)| race.wobbles(wobble) <= AT_RISK_WOBBLES) {
            Verdict::AtRisk
        } else {
            Verdict::Holds
        };
        let margin = Margin::new(verdict, Measure::RealRepeats, &races)?;
        let changed = races.iter().find(|(race, _)| Some(race.position) == first_change);
        let unmeasured = self.greedy.steps.iter().filter(|step| step.standing.is_none()).count();
        Some(Margin { unmeasured, closest: changed.map_or(margin.closest, |&(race, _)| race), ..margin })
    }
}
