//! Finds out whether each race of a reply that is close enough to flip can change the answer, and if the answer is
//! JSON, which of its fields. It lets the rival win, continues the reply greedily from there (a "detour"), and compares
//! the two answers.

use std::sync::Arc;

use anyhow::Result;

use super::chance::{self, RaceRisk};
use super::token_race::TokenRace;
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::{Mode, Run, Runs, Stop};
use crate::scorer::Engine;
use crate::token::TokenId;

/// The most continuations from rival tokens that are generated for one reply, to see whether they change its answer.
/// Once they are used up, a rival is assumed to change all of the answer that isn't yet written.
const MOST_PATHS: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub struct Detours {
    judge: Arc<Judge>,
    greedy: Run,
    /// The reply is continued from a rival token to see what answer follows, and races within that continuation may
    /// flip too. If such a race has a gap of at most this, the text is continued from both of its tokens.
    close_gap: f64,
    /// Whether the model may be asked to continue the reply from a rival's token. Some servers can't continue a partly
    /// written reply.
    may_generate: bool,
    /// Each race from whose rival the reply is being continued, with the parts of the answer (its JSON fields, or else
    /// the whole answer) that the rival has so far been found to change.
    followed: Vec<(TokenRace, Parts)>,
    /// For each race, the greedy run that follows its rival when no later race flips as well.
    first_paths: Vec<(TokenRace, Run)>,
    /// The runs that are now continuing the reply from rival tokens. For each run, `origins` has the index, in the list
    /// `followed`, of the race at which the run first left the original reply.
    runs: Runs,
    origins: Vec<usize>,
    paths_left: usize,
}

/// The start of an alternative reply, which ends with a rival's token in place of the `displaced` token that had won
/// the race.
struct Turn {
    /// Identifies the race at which this alternative reply first left the original reply. It is an index into
    /// `Detours::followed`, the list of races whose rivals are being tried.
    origin: usize,
    reply: Vec<TokenId>,
    displaced: TokenId,
}

impl Detours {
    pub fn new(judge: &Arc<Judge>, greedy: &Run, races: Vec<TokenRace>, close_gap: f64, may_generate: bool) -> Self {
        // A different token in a reasoning model's thinking could lead to any answer, so the reply is continued only
        // from rivals that come after the thinking.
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

    /// Sets up the generation of a continuation of the reply from the rival of each race in `risks` that is close
    /// enough to flip. It starts with the rival that is likeliest to win.
    pub fn of_close_races(judge: &Arc<Judge>, greedy: &Run, risks: &[RaceRisk], may_generate: bool) -> Self {
        let mut close: Vec<&RaceRisk> =
            risks.iter().filter(|risk| risk.is_close() && !risk.race.stands_for_the_rest(greedy)).collect();
        close.sort_by(|a, b| b.chance.total_cmp(&a.chance));
        let races = close.iter().map(|risk| risk.race).collect();
        Self::new(judge, greedy, races, chance::close_gap(risks), may_generate)
    }

    /// Returns the parts of the answer (its JSON fields, or else the whole answer) that change if `rival` wins at
    /// `position`. Returns `None` if the reply wasn't continued from that rival.
    pub fn changes_by(&self, position: usize, rival: TokenId) -> Option<Parts> {
        let followed = self.followed.iter().find(|(race, _)| (race.position, race.second) == (position, rival));
        followed.map(|&(_, parts)| parts)
    }

    /// Returns the greedy run that continues the reply after this race's rival, or `None` if no such run was generated.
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

/// Whether a flip of `race` could change any of `parts`, which are some JSON fields of the answer or the whole answer.
/// Only such a race counts towards the verdict on those parts. `judge` compares the answers of two replies. Without it,
/// whole replies are compared, and every race counts.
pub fn counts(judge: Option<&Judge>, detours: Option<&Detours>, race: &TokenRace, parts: Parts) -> bool {
    let followed = detours.and_then(|detours| detours.changes_by(race.position, race.second));
    judge.is_none_or(|judge| followed.unwrap_or_else(|| judge.open_at(race.position)).overlaps(parts))
}

/// Returns the entries of `risks` whose races could change any of `parts`, which are some JSON fields of the answer or
/// the whole answer. Only those races count towards the verdict on those parts.
pub fn changing(judge: Option<&Judge>, detours: Option<&Detours>, risks: &[RaceRisk], parts: Parts) -> Vec<RaceRisk> {
    risks.iter().copied().filter(|risk| counts(judge, detours, &risk.race, parts)).collect()
}

/// Returns all the tokens after the prompt along `path`, which is a run that branches off the reply `greedy`.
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
            // A server returns its whole reply at once, so it may have written past the point at which the answer was
            // decided. The extra tokens are dropped.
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
