//! Follows the rivals of a reply's close races to their own answers, to find out what each of those races can change.

use std::sync::Arc;

use anyhow::Result;

use super::chance::{self, RaceRisk};
use super::token_race::TokenRace;
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::{Mode, Run, Runs, Stop};
use crate::scorer::Engine;
use crate::token::TokenId;

/// The most paths that are followed for one reply. A rival that would need more counts as changing all that it still can.
const MOST_PATHS: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub struct Detours {
    judge: Arc<Judge>,
    greedy: Run,
    /// A race on a detour with at most this gap may tip as well, so both its sides are followed.
    close_gap: f64,
    /// Whether the scorer may be asked to go on from a rival.
    may_generate: bool,
    /// Each race that is followed, with the parts of the answer that it has been seen to change so far.
    followed: Vec<(TokenRace, Parts)>,
    /// Where each rival has led when no further race tipped.
    first_paths: Vec<(TokenRace, Run)>,
    /// The paths that are being followed, and for each the index of the race that it began with.
    runs: Runs,
    origins: Vec<usize>,
    paths_left: usize,
}

/// A reply up to a race, which the rival has won.
struct Turn {
    /// The index of the followed race that led here.
    origin: usize,
    reply: Vec<TokenId>,
    displaced: TokenId,
}

impl Detours {
    pub fn new(judge: &Arc<Judge>, greedy: &Run, races: Vec<TokenRace>, close_gap: f64, may_generate: bool) -> Self {
        // Another turn in the thinking may lead anywhere, so only races after it are followed.
        let greedy = &greedy.answering();
        let races: Vec<TokenRace> = races.into_iter().filter(|race| race.position >= greedy.start.ids.len()).collect();
        let mut detours = Self {
            judge: judge.clone(),
            greedy: greedy.clone(),
            close_gap,
            may_generate,
            followed: races.iter().map(|&race| (race, Parts::NONE)).collect(),
            first_paths: Vec::new(),
            runs: Runs::default(),
            origins: Vec::new(),
            paths_left: MOST_PATHS,
        };
        detours
            .set_out(races.into_iter().enumerate().map(|(origin, race)| turn(origin, greedy, greedy, race)).collect());
        detours
    }

    /// Follows the rivals of the close races among these, the likeliest first.
    pub fn of_close_races(judge: &Arc<Judge>, greedy: &Run, risks: &[RaceRisk], may_generate: bool) -> Self {
        let mut close: Vec<&RaceRisk> =
            risks.iter().filter(|risk| risk.is_close() && !risk.race.stands_for_the_rest(greedy)).collect();
        close.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        let races = close.iter().map(|risk| risk.race).collect();
        Self::new(judge, greedy, races, chance::close_gap(risks), may_generate)
    }

    /// The parts of the answer that change if this rival wins at this position. `None` if it wasn't followed.
    pub fn changes_by(&self, position: usize, rival: TokenId) -> Option<Parts> {
        let followed = self.followed.iter().find(|(race, _)| (race.position, race.second) == (position, rival));
        followed.map(|&(_, parts)| parts)
    }

    /// The greedy run that starts after this race's rival, if it was written.
    pub fn path_after(&self, race: &TokenRace) -> Option<&Run> {
        self.first_paths.iter().find(|(own, _)| own == race).map(|(_, path)| path)
    }

    fn set_out(&mut self, turns: Vec<Turn>) {
        let mut runs = Vec::new();
        self.origins.clear();
        for Turn { origin, reply, displaced } in turns {
            let changes = &mut self.followed[origin].1;
            if self.judge.all_parts().without(*changes) == Parts::NONE {
                continue;
            }
            let is_context_full = self.greedy.stop == Some(Stop::Context) && reply.len() >= self.greedy.steps.len();
            if is_context_full || self.judge.is_settled(&reply) {
                *changes |= self.judge.changes_in(&reply);
            } else if self.may_generate && self.paths_left > 0 {
                self.paths_left -= 1;
                self.origins.push(origin);
                let tokens_left = self.judge.longest() - reply.len();
                runs.push(Run::new(
                    self.greedy.start.then(&reply),
                    self.greedy.settings.clone(),
                    Mode::Greedy,
                    tokens_left,
                ));
            } else {
                *changes |= self.judge.possible_changes(&reply, displaced);
            }
        }
        self.runs = Runs::new(runs);
    }
}

/// Whether a race counts towards the verdict on these parts of the answer. Without a judge, every race counts.
pub fn counts(judge: Option<&Judge>, detours: Option<&Detours>, race: &TokenRace, parts: Parts) -> bool {
    let followed = detours.and_then(|detours| detours.changes_by(race.position, race.second));
    judge.is_none_or(|judge| followed.unwrap_or_else(|| judge.open_at(race.position)).overlaps(parts))
}

/// The risks of the races that count towards the verdict on these parts of the answer.
pub fn changing(judge: Option<&Judge>, detours: Option<&Detours>, risks: &[RaceRisk], parts: Parts) -> Vec<RaceRisk> {
    risks.iter().copied().filter(|risk| counts(judge, detours, &risk.race, parts)).collect()
}

/// The reply along a path, from the end of the prompt on.
fn reply_of(greedy: &Run, path: &Run) -> Vec<TokenId> {
    [&path.start.ids[greedy.start.ids.len()..], &path.ids()].concat()
}

fn turn(origin: usize, greedy: &Run, path: &Run, race: TokenRace) -> Turn {
    let reply = [&reply_of(greedy, path)[..race.position - greedy.start.ids.len()], &[race.second]].concat();
    Turn { origin, reply, displaced: race.first }
}

impl Job for Detours {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        self.runs.step(engine)?;
        for run in self.runs.runs.iter_mut().filter(|run| run.stop.is_none() && !run.steps.is_empty()) {
            if self.judge.is_settled(&reply_of(&self.greedy, run)) {
                run.stop = Some(Stop::Length);
            }
        }
        if !self.runs.is_done() {
            return Ok(());
        }
        let mut further = Vec::new();
        for (origin, path) in std::mem::take(&mut self.origins).into_iter().zip(std::mem::take(&mut self.runs).runs) {
            let mut reply = reply_of(&self.greedy, &path);
            // A server writes its whole reply at once, and so may have gone past the point at which it is settled.
            let turn_length = reply.len() - path.steps.len();
            let settled = (turn_length + 1..reply.len()).find(|&length| self.judge.is_settled(&reply[..length]));
            reply.truncate(settled.unwrap_or(reply.len()));
            self.followed[origin].1 |= self.judge.changes_in(&reply);
            let end = self.greedy.start.ids.len() + reply.len();
            let close =
                TokenRace::with_each_rival(&path).filter(|race| race.position < end && race.gap <= self.close_gap);
            further.extend(close.map(|race| turn(origin, &self.greedy, &path, race)));
            let race = self.followed[origin].0;
            if path.start.ids.len() == race.position + 1 {
                self.first_paths.push((race, path));
            }
        }
        self.set_out(further);
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        self.runs.is_waiting()
    }

    fn progress(&self) -> f64 {
        if self.origins.is_empty() { 1.0 } else { 0.0 }
    }
}
