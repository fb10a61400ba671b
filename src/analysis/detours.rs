//! Follows the rivals of a reply's close races, to find those that end in the same label and so change nothing.

use std::sync::Arc;

use anyhow::Result;

use super::Job;
use super::labels::Labels;
use super::margin::Race;
use super::runs::{Mode, Run, Runs, Stop};
use crate::scorer::Engine;
use crate::token::TokenId;

/// For one reply. A rival that would take more counts as changing the answer.
const MOST_PATHS: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub struct Detours {
    labels: Arc<Labels>,
    greedy: Run,
    /// A race on a detour with at most this gap may tip as well, so both its sides are followed.
    close_gap: f64,
    /// Whether the scorer may be asked to go on from a rival.
    may_generate: bool,
    /// Those that haven't led to another answer so far.
    harmless: Vec<Race>,
    /// The paths that are being followed, and the race that each began with.
    runs: Runs,
    origins: Vec<Race>,
    paths_left: usize,
}

impl Detours {
    pub fn new(labels: &Arc<Labels>, greedy: &Run, races: Vec<Race>, close_gap: f64, may_generate: bool) -> Self {
        // Another turn in the thinking may lead anywhere.
        let greedy = &greedy.answering();
        let races: Vec<Race> = races.into_iter().filter(|race| race.position >= greedy.start.ids.len()).collect();
        let mut detours = Self {
            labels: labels.clone(),
            greedy: greedy.clone(),
            close_gap,
            may_generate,
            harmless: races.clone(),
            runs: Runs::default(),
            origins: Vec::new(),
            paths_left: MOST_PATHS,
        };
        detours.set_out(races.into_iter().map(|race| (race, turn(greedy, greedy, race))).collect());
        detours
    }

    /// Once it is done.
    pub fn harmless(&self) -> &[Race] {
        &self.harmless
    }

    /// Each path is its origin, and its reply so far.
    fn set_out(&mut self, paths: Vec<(Race, Vec<TokenId>)>) {
        let length = if self.greedy.stop == Some(Stop::Context) { self.greedy.steps.len() } else { self.greedy.length };
        let mut runs = Vec::new();
        self.origins.clear();
        for (origin, reply) in paths {
            let tokens_left = length.saturating_sub(reply.len());
            if !self.harmless.contains(&origin) {
                continue;
            }
            if tokens_left == 0 || self.labels.is_settled(&reply) {
                self.arrive(origin, &reply);
            } else if self.may_generate && self.paths_left > 0 {
                self.paths_left -= 1;
                self.origins.push(origin);
                runs.push(Run::new(
                    self.greedy.start.then(&reply),
                    self.greedy.settings.clone(),
                    Mode::Greedy,
                    tokens_left,
                ));
            } else if !self.may_generate && self.labels.answer(&reply).is_some() {
                self.arrive(origin, &reply);
            } else {
                self.harmless.retain(|race| *race != origin);
            }
        }
        self.runs = Runs::new(runs);
    }

    fn arrive(&mut self, origin: Race, reply: &[TokenId]) {
        if self.labels.answer(reply) != self.labels.answer(&self.greedy.ids()) {
            self.harmless.retain(|race| *race != origin);
        }
    }
}

/// The reply along a path, from the end of the prompt on.
fn reply_of(greedy: &Run, path: &Run) -> Vec<TokenId> {
    [&path.start.ids[greedy.start.ids.len()..], &path.ids()].concat()
}

/// The reply along a path up to this race, which its rival then wins.
fn turn(greedy: &Run, path: &Run, race: Race) -> Vec<TokenId> {
    [&reply_of(greedy, path)[..race.position - greedy.start.ids.len()], &[race.second]].concat()
}

impl Job for Detours {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        self.runs.step(engine)?;
        for run in self.runs.runs.iter_mut().filter(|run| run.stop.is_none() && !run.steps.is_empty()) {
            run.stop = self.labels.is_settled(&reply_of(&self.greedy, run)).then_some(Stop::Length);
        }
        if !self.runs.is_done() {
            return Ok(());
        }
        let mut further = Vec::new();
        for (origin, path) in std::mem::take(&mut self.origins).into_iter().zip(std::mem::take(&mut self.runs).runs) {
            let reply = reply_of(&self.greedy, &path);
            self.arrive(origin, &reply);
            let end = self.greedy.start.ids.len() + self.labels.deciding_tokens(&reply);
            let close = Race::with_each_rival(&path).filter(|race| race.position < end && race.gap <= self.close_gap);
            further.extend(close.map(|race| (origin, turn(&self.greedy, &path, race))));
        }
        self.set_out(further);
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.origins.is_empty() { 1.0 } else { 0.0 }
    }
}
