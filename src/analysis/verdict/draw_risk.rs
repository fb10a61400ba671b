//! The chance that a request above T = 0 draws another answer than the audited one.
//!
//! At each token of the reply, some chance goes to other tokens. The likelier of those are followed to their own
//! answers. All the rest count as changing whatever isn't yet written, so the result errs on the high side.

use std::sync::Arc;

use anyhow::Result;

use super::detours::{self, Detours};
use super::margin::{Margin, Verdict};
use super::token_race::{TokenRace, deciding_steps};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::Run;
use crate::scorer::Engine;

/// A rival with less chance than this isn't followed.
const FOLLOWED: f64 = 0.002;
/// An answer that changes in one run of twenty flips, and one that does in one of a hundred is at risk.
const FLIPS: f64 = 0.05;
const AT_RISK: f64 = 0.01;

/// What a draw may give at one position, other than the reply's own token.
#[derive(Clone)]
struct Fork {
    position: usize,
    /// Each with its chance.
    rivals: Vec<(TokenRace, f64)>,
    /// The chance of all tokens behind those.
    rest: f64,
}

#[derive(Clone)]
pub struct DrawRisk {
    reply: Run,
    judge: Arc<Judge>,
    forks: Vec<Fork>,
    /// `None` until the first step.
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
    /// `None` at T = 0.
    pub fn new(reply: &Run, judge: &Arc<Judge>) -> Option<Self> {
        if reply.settings.sampling.is_greedy() {
            return None;
        }
        let races = TokenRace::deciding(reply, Some(judge));
        let forks = (0..deciding_steps(reply, Some(judge))).map(|step| Fork::at(reply, step, &races)).collect();
        Some(Self { reply: reply.clone(), judge: judge.clone(), forks, detours: None })
    }

    /// The rivals that change these parts of the answer.
    fn changing<'a>(&'a self, fork: &'a Fork, parts: Parts) -> impl Iterator<Item = (TokenRace, f64)> {
        let counts = move |race: &TokenRace| {
            detours::counts(Some(&self.judge), self.detours.as_ref(), race.position, race.second, parts)
        };
        fork.rivals.iter().copied().filter(move |(race, _)| counts(race))
    }

    /// The margin against rounding, with this risk to these parts of the answer added.
    pub fn added_to(&self, margin: Margin, parts: Parts) -> Margin {
        let stays = |fork: &Fork| {
            let rest = if self.judge.open_at(fork.position).overlaps(parts) { fork.rest } else { 0.0 };
            1.0 - rest - self.changing(fork, parts).map(|(_, chance)| chance).sum::<f64>()
        };
        let chance = (1.0 - self.forks.iter().map(stays).product::<f64>()).clamp(0.0, 1.0);
        let verdict = match chance {
            FLIPS.. => Verdict::Flips,
            AT_RISK.. => Verdict::AtRisk,
            _ => Verdict::Holds,
        };
        let rivals = self.forks.iter().flat_map(|fork| self.changing(fork, parts));
        let likeliest = rivals.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| verdict < margin.verdict);
        Margin {
            verdict: verdict.min(margin.verdict),
            closest: likeliest.map_or(margin.closest, |(race, _)| race),
            change_probability: Some(chance),
            ..margin
        }
    }
}

impl Job for DrawRisk {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(detours) = &mut self.detours {
            return detours.step(engine);
        }
        let mut rivals: Vec<(TokenRace, f64)> = self.forks.iter().flat_map(|fork| &fork.rivals).copied().collect();
        rivals.retain(|&(_, chance)| chance >= FOLLOWED);
        rivals.sort_by(|a, b| b.1.total_cmp(&a.1));
        let may_generate = engine.info(&self.reply.start.source)?.capabilities.continues(&self.reply.start);
        let races = rivals.into_iter().map(|(race, _)| race).collect();
        self.detours = Some(Detours::new(&self.judge, &self.reply, races, 0.0, may_generate));
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.detours.as_ref().map_or(0.0, Job::progress)
    }
}
