//! The chance that a request above T = 0 draws another answer than the audited one.
//!
//! At each token of the reply, some chance goes to other tokens. The likelier of those are followed to their own
//! answers. All the rest count as changing whatever isn't yet written, so the result errs on the high side.

use std::sync::Arc;

use anyhow::Result;

use super::chance;
use super::detours::{self, Detours};
use super::margin::Margin;
use super::token_race::{TokenRace, deciding_steps};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::Run;
use crate::scorer::Engine;

/// A rival with less chance than this isn't followed.
const FOLLOWED: f64 = 0.000_5;

/// What a draw may give at one position, other than the reply's own token.
#[derive(Clone, Debug, PartialEq)]
struct Fork {
    position: usize,
    /// Each rival that is known, with the chance that it is drawn.
    rivals: Vec<(TokenRace, f64)>,
    /// The chance of all tokens behind those.
    rest: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DrawRisk {
    reply: Run,
    /// Without a judge, every other token gives another reply, and nothing needs to be followed.
    judge: Option<Arc<Judge>>,
    forks: Vec<Fork>,
    /// With a judge, the detours are planned in the first step.
    detours: Option<Detours>,
}

impl Fork {
    fn at(reply: &Run, step: usize, races: &[TokenRace]) -> Self {
        let position = reply.start.ids.len() + step;
        let races = races.iter().filter(|race| race.position == position);
        let odds = |race: &TokenRace| (-race.gap / reply.settings.sampling.temperature()).exp();
        // Where a server's unseen tokens would be needed, the chance is a share among those that it shows.
        let among_shown = || 1.0 / (1.0 + races.clone().map(odds).sum::<f64>());
        let own = reply.steps[step].probability().filter(|&chance| chance > 0.0).unwrap_or_else(among_shown);
        // Filters cut from the bottom, so the chance that is left goes to the best rivals first.
        let mut rest = 1.0 - own;
        let mut take_share = |race: &TokenRace| {
            let share = (own * odds(race)).min(rest);
            rest -= share;
            share
        };
        Self { position, rivals: races.map(|race| (*race, take_share(race))).collect(), rest }
    }
}

impl DrawRisk {
    /// Gives `None` at T = 0.
    pub fn new(reply: &Run, judge: Option<&Arc<Judge>>) -> Option<Self> {
        if reply.settings.sampling.is_greedy() {
            return None;
        }
        let races = TokenRace::deciding(reply, judge.map(Arc::as_ref));
        let steps = 0..deciding_steps(reply, judge.map(Arc::as_ref));
        let forks = steps.map(|step| Fork::at(reply, step, &races)).collect();
        Some(Self { reply: reply.clone(), judge: judge.cloned(), forks, detours: None })
    }

    /// The rivals that change these parts of the answer.
    fn changing<'a>(&'a self, fork: &'a Fork, parts: Parts) -> impl Iterator<Item = (TokenRace, f64)> {
        let counts = move |race: &TokenRace| detours::counts(self.judge.as_deref(), self.detours.as_ref(), race, parts);
        fork.rivals.iter().copied().filter(move |(race, _)| counts(race))
    }

    /// Adds the draw's risk to these parts of the answer to a margin against rounding.
    ///
    /// The draw and the rounding tip the same races, so their chances don't add up. The larger one stands.
    pub fn added_to(&self, margin: Margin, parts: Parts) -> Margin {
        let changes_at = |fork: &Fork| {
            let is_open = self.judge.as_ref().is_none_or(|judge| judge.open_at(fork.position).overlaps(parts));
            let rest = if is_open { fork.rest } else { 0.0 };
            rest + self.changing(fork, parts).map(|(_, chance)| chance).sum::<f64>()
        };
        let mut with_draw = Margin { includes_draw: true, ..margin };
        with_draw = with_draw.at_least(chance::of_any(self.forks.iter().map(changes_at)));
        let rivals = self.forks.iter().flat_map(|fork| self.changing(fork, parts));
        if with_draw.change_probability > margin.change_probability
            && let Some((likeliest, _)) = rivals.max_by(|a, b| a.1.total_cmp(&b.1))
        {
            with_draw.closest = likeliest;
        }
        with_draw
    }
}

impl Job for DrawRisk {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(detours) = &mut self.detours {
            return detours.step(engine);
        }
        let Some(judge) = &self.judge else { return Ok(()) };
        let mut rivals: Vec<(TokenRace, f64)> = self.forks.iter().flat_map(|fork| &fork.rivals).copied().collect();
        rivals.retain(|&(_, chance)| chance >= FOLLOWED);
        rivals.sort_by(|a, b| b.1.total_cmp(&a.1));
        let may_generate = engine.info(&self.reply.start.source)?.capabilities.continues(&self.reply.start);
        let races = rivals.into_iter().map(|(race, _)| race).collect();
        self.detours = Some(Detours::new(judge, &self.reply, races, 0.0, may_generate));
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        self.detours.as_ref().is_some_and(Job::is_waiting)
    }

    fn progress(&self) -> f64 {
        if self.judge.is_none() { 1.0 } else { self.detours.as_ref().map_or(0.0, Job::progress) }
    }
}
