//! Estimates the chance that sampling again, above T = 0, gives a different answer from that of a given reply. At each
//! token of the reply, the draw could pick a rival token instead. The reply is continued from the likelier rivals, to
//! see what answers they lead to. Every less likely rival is assumed to change all of the answer that isn't yet
//! written, so the estimate errs on the high side.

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

/// The reply is continued from a rival, to see what answer it leads to, only if the rival's chance of being drawn is at
/// least this.
const FOLLOWED: f64 = 0.000_5;

/// The tokens that could be drawn at one position in place of the reply's own token, with their chances.
#[derive(Clone, Debug, PartialEq)]
struct Fork {
    position: usize,
    /// One race for each of the top tokens that could be drawn here in place of the reply's token, with the chance that
    /// this rival is drawn.
    rivals: Vec<(TokenRace, f64)>,
    /// The total chance of drawing any token at this position that is neither the reply's own token nor one of the top
    /// tokens listed in `rivals`.
    rest: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DrawRisk {
    reply: Run,
    /// Compares the answers of two replies. If it is `None`, whole replies are compared, so any other token counts as a
    /// change and no rival needs to be continued.
    judge: Option<Arc<Judge>>,
    forks: Vec<Fork>,
    /// Continues the reply from each likely rival token, to see whether the answer changes. It is `None` until the work
    /// starts, and stays `None` if whole replies are compared and not the answers in them.
    detours: Option<Detours>,
}

impl Fork {
    fn at(reply: &Run, step: usize, races: &[TokenRace]) -> Self {
        let position = reply.start.ids.len() + step;
        let races = races.iter().filter(|race| race.position == position);
        let odds = |race: &TokenRace| (-race.gap / reply.settings.sampling.temperature()).exp();
        // The exact chance of the reply's token may depend on tokens that a server didn't show. That chance is then
        // approximated by the token's share of the total chance of the tokens that were shown.
        let among_shown = || 1.0 / (1.0 + races.clone().map(odds).sum::<f64>());
        let own = reply.steps[step].probability().filter(|&chance| chance > 0.0).unwrap_or_else(among_shown);
        // The chance of not drawing the reply's token is shared out among its rivals, from the best rival downwards,
        // until none is left. That order is right because filters cut the least likely tokens first.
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
    /// Sets up the estimate of how likely random sampling is to change this reply's answer. Returns `None` at T = 0,
    /// where nothing is drawn.
    pub fn new(reply: &Run, judge: Option<&Arc<Judge>>) -> Option<Self> {
        if reply.settings.sampling.is_greedy() {
            return None;
        }
        let races = TokenRace::deciding(reply, judge.map(Arc::as_ref));
        let steps = 0..deciding_steps(reply, judge.map(Arc::as_ref));
        let forks = steps.map(|step| Fork::at(reply, step, &races)).collect();
        Some(Self { reply: reply.clone(), judge: judge.cloned(), forks, detours: None })
    }

    /// Returns the rivals at this fork that would change any of `parts`, which are some JSON fields of the answer or
    /// the whole answer. Each rival comes with its chance of being drawn.
    fn changing<'a>(&'a self, fork: &'a Fork, parts: Parts) -> impl Iterator<Item = (TokenRace, f64)> {
        let counts = move |race: &TokenRace| detours::counts(self.judge.as_deref(), self.detours.as_ref(), race, parts);
        fork.rivals.iter().copied().filter(move |(race, _)| counts(race))
    }

    /// Takes a `margin` that allows only for a server's rounding, and returns a margin that also allows for random
    /// sampling changing any of `parts` (some JSON fields of the answer, or the whole answer). Sampling and rounding
    /// flip the same races, so their two chances aren't added. The larger chance is used.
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
