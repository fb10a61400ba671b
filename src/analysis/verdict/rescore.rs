//! Scoring a greedy reply again on the simulated busy server: with each split, and where a race is close, under changing load.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::detours::{self, Detours};
use super::margin::{Margin, Measure, Verdict};
use super::token_race::TokenRace;
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::Run;
use crate::kernels::{Precision, to_bf16};
use crate::sampling::{Sampling, Scores};
use crate::scorer::{Arithmetic, Engine, OUTPUTS_A_PASS, Prefix, Query, TieBreak};
use crate::token::TokenId;

// These two are fitted to benches/prompts, and `cargo bench --bench audit -- margin` tries them on others.
/// A race that is within this many times its largest shift of a loss is close.
const CLOSE_SHIFTS: f64 = 3.0;
/// A close race whose mean lead is within this many standard deviations of a loss is at risk.
const AT_RISK_DEVIATIONS: f64 = 3.0;
/// On a GGUF file, a real llama.cpp scatters around the exact gap by chances of its own. So a race is at risk if
/// that gap is within so many times the trials' root mean square distance from it. Fitted with `cargo bench --bench server`.
const AT_RISK_DISTANCES: f64 = 3.0;
/// Each has as many runs as there are splits.
const LOAD_ROUNDS: usize = 7;
/// The calibration's own runs must have another.
const LOAD_SEED: u64 = 987_654_321;

/// One race, over the trials so far.
#[derive(Clone, Debug, PartialEq)]
struct Contest {
    race: TokenRace,
    /// The largest change in the gap under the splits, and at least the precision's step at this logit.
    largest_shift: f64,
    /// Before the logits' last rounding, a lead under this can lose.
    safe_lead: f64,
    /// How far the greedy token was ahead before that rounding, in each trial.
    leads: Vec<f64>,
}

impl Contest {
    fn close_gap(&self) -> f64 {
        self.safe_lead + CLOSE_SHIFTS * self.largest_shift
    }

    fn is_close(&self) -> bool {
        self.race.gap <= self.close_gap()
    }

    fn is_at_risk(&self, precision: Precision) -> bool {
        let trials = self.leads.len() as f64;
        if precision == Precision::Ggml {
            let squares = self.leads.iter().map(|lead| (lead - self.race.gap).powi(2)).sum::<f64>();
            return self.race.gap <= AT_RISK_DISTANCES * (squares / trials).sqrt();
        }
        let mean = self.leads.iter().sum::<f64>() / trials;
        let deviation = (self.leads.iter().map(|lead| (lead - mean).powi(2)).sum::<f64>() / trials).sqrt();
        self.is_close() && mean - self.safe_lead <= AT_RISK_DEVIATIONS * deviation
    }
}

/// One position under one arithmetic.
struct Trial {
    position: usize,
    unrounded: Arc<Scores>,
    rounded: Arc<Scores>,
    /// After penalties and bias.
    adjusted: Arc<Scores>,
}

impl Trial {
    fn lead(&self, race: &TokenRace) -> f64 {
        self.adjusted.logit(race.first) - self.adjusted.logit(race.second)
    }

    fn unrounded_lead(&self, race: &TokenRace) -> f64 {
        let lost = |id| self.unrounded.logit(id) - self.rounded.logit(id);
        self.lead(race) + lost(race.first) - lost(race.second)
    }

    /// Any of these may be chosen.
    fn winners(&self, tie_break: TieBreak) -> &[TokenId] {
        self.adjusted.top(if tie_break == TieBreak::Coin { self.adjusted.tied(0.0) } else { 1 })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rescore {
    greedy: Run,
    /// The prompt and the reply.
    text: Prefix,
    sampling: Sampling,
    /// That of the trials.
    precision: Precision,
    judge: Option<Arc<Judge>>,
    contests: Vec<Contest>,
    /// Each position at which a trial chose another token, with that token.
    upsets: Vec<(usize, TokenId)>,
    /// With a judge, these are followed after the splits and before the load.
    detours: Option<Detours>,
    /// 0 is that of the splits.
    round: usize,
    /// For each arithmetic of this round, the positions that it has yet to score.
    due: Vec<(Arithmetic, Range<usize>)>,
}

impl Rescore {
    pub fn new(greedy: &Run, judge: Option<&Arc<Judge>>) -> Self {
        let sampling = greedy.settings.sampling.to_greedy();
        let precision = greedy.start.source.scorer.capabilities().served_in;
        let contest = |race: TokenRace| {
            let logit = greedy.steps[race.position - greedy.start.ids.len()].logit;
            let step = precision.step_near(logit.unwrap_or_default());
            // Rounding can make a tie of a lead, but never a loss. The lower id wins a tie.
            let wins_ties = race.first < race.second && greedy.start.source.arithmetic.tie_break == TieBreak::First;
            let safe_lead = if wins_ties && !sampling.adjusts() { 0.0 } else { step };
            Contest { race, largest_shift: step, safe_lead, leads: Vec::new() }
        };
        let mut rescore = Self {
            contests: TokenRace::deciding(greedy, judge.map(Arc::as_ref)).into_iter().map(contest).collect(),
            greedy: greedy.clone(),
            text: greedy.start.then(&greedy.ids()),
            sampling,
            precision,
            judge: judge.cloned(),
            upsets: Vec::new(),
            detours: None,
            round: 0,
            due: Vec::new(),
        };
        rescore.plan_round();
        rescore
    }

    pub fn margin(&self, parts: Parts) -> Option<Margin> {
        let verdict = if self.has_flipped(parts) {
            Verdict::Flips
        } else if self.counted(parts).any(|contest| contest.is_at_risk(self.precision)) {
            Verdict::AtRisk
        } else {
            Verdict::Holds
        };
        let mut races: Vec<_> = self.counted(parts).map(|contest| (contest.race, contest.largest_shift)).collect();
        if races.is_empty() && parts == Parts::ALL {
            // No race can change the answer, so the margin names the closest of those that can't.
            races = self.contests.iter().map(|contest| (contest.race, contest.largest_shift)).collect();
        }
        Margin::new(
            verdict,
            if self.precision == Precision::Ggml { Measure::SimulatedLlamaCpp } else { Measure::SimulatedServer },
            races,
        )
    }

    fn counts(&self, position: usize, rival: TokenId, parts: Parts) -> bool {
        detours::counts(self.judge.as_deref(), self.detours.as_ref(), position, rival, parts)
    }

    fn counted(&self, parts: Parts) -> impl Iterator<Item = &Contest> {
        self.contests.iter().filter(move |contest| self.counts(contest.race.position, contest.race.second, parts))
    }

    fn has_flipped(&self, parts: Parts) -> bool {
        self.upsets.iter().any(|&(position, winner)| self.counts(position, winner, parts))
    }

    /// The parts of the answer that no trial has changed yet. More trials can tell nothing new of the others.
    fn unflipped(&self) -> Parts {
        let all = self.judge.as_ref().map_or(Parts::only(0), |judge| judge.all_parts());
        let each = (0..Parts::MOST).map(Parts::only).filter(|part| part.overlaps(all));
        each.filter(|&part| self.has_flipped(part)).fold(all, Parts::without)
    }

    fn plan_round(&mut self) {
        let unflipped = self.unflipped();
        if unflipped == Parts::NONE {
            return;
        }
        // The splits score every race, as any that turns out to be close is then followed.
        let is_wanted = |contest: &&Contest| {
            self.round == 0
                || (contest.is_close() && self.counts(contest.race.position, contest.race.second, unflipped))
        };
        let wanted = || self.contests.iter().filter(is_wanted).map(|contest| contest.race.position);
        let Some((first, last)) = wanted().min().zip(wanted().max()) else { return };
        let splits = Arithmetic::of_a_busy_server(self.precision)
            .map(|split| Arithmetic { leaves_logits_unrounded: true, ..split });
        let arithmetic = |(index, split): (usize, Arithmetic)| match self.round {
            0 => split,
            round => Arithmetic {
                busy: true,
                split: 1,
                server_seed: LOAD_SEED,
                run: (round - 1) * splits.len() + index,
                ..split
            },
        };
        self.due = splits.into_iter().enumerate().map(|trial| (arithmetic(trial), first..last + 1)).collect();
    }

    fn plan_detours(&mut self) {
        let Some(judge) = &self.judge else { return };
        let close = self
            .contests
            .iter()
            .filter(|contest| contest.is_close() && !contest.race.stands_for_the_rest(&self.greedy));
        let close_gap = self.contests.iter().map(Contest::close_gap).fold(0.0, f64::max);
        self.detours =
            Some(Detours::new(judge, &self.greedy, close.map(|contest| contest.race).collect(), close_gap, true));
    }

    fn is_on_detours(&self) -> bool {
        self.detours.as_ref().is_some_and(|detours| !detours.is_done())
    }

    /// Runs about one pass of the round's trials.
    fn run_trials(&mut self, engine: &mut Engine) -> Result<()> {
        // The arithmetics share their passes, unless they would push each other out of the cache.
        let all_fit = engine.has_room(&self.text.source, self.due.len() * self.text.ids.len(), OUTPUTS_A_PASS);
        let together = if all_fit { self.due.len() } else { 1 };
        let query = |(arithmetic, positions): &(Arithmetic, Range<usize>)| {
            let end = positions.end.min(positions.start + OUTPUTS_A_PASS / together);
            Query { prefix: self.text.cut(end - 1).under(*arithmetic), from: positions.start, owner: None }
        };
        let queries: Vec<Query> = self.due.iter().take(together).map(query).collect();
        let answers = engine.predict(&queries)?;

        let scored = queries.iter().zip(&answers).flat_map(|(query, answer)| (query.from..).zip(answer));
        let vocabulary = engine.info(&self.text.source)?.vocabulary;
        let trials = engine.compute.map(&scored.collect::<Vec<_>>(), |_, &(position, unrounded)| {
            let rounded = match self.precision {
                Precision::Bf16 => {
                    Arc::new(Scores::new(unrounded.logits().iter().map(|&logit| to_bf16(logit as f32).into())))
                }
                _ => unrounded.clone(),
            };
            let adjusted = self.text.adjust(position, &rounded, &self.sampling, &vocabulary);
            Trial { position, unrounded: unrounded.clone(), rounded, adjusted }
        })?;
        trials.iter().for_each(|trial| self.record(trial));
        for ((_, positions), answer) in self.due.iter_mut().zip(&answers) {
            positions.start += answer.len();
        }
        self.due.retain(|(_, positions)| !positions.is_empty());
        Ok(())
    }

    fn record(&mut self, trial: &Trial) {
        for &winner in trial.winners(self.text.source.arithmetic.tie_break) {
            if winner != self.text.ids[trial.position] && !self.upsets.contains(&(trial.position, winner)) {
                self.upsets.push((trial.position, winner));
            }
        }
        for contest in self.contests.iter_mut().filter(|contest| contest.race.position == trial.position) {
            contest.leads.push(trial.unrounded_lead(&contest.race));
            if self.round == 0 {
                contest.largest_shift = contest.largest_shift.max((trial.lead(&contest.race) - contest.race.gap).abs());
            }
        }
    }
}

impl Job for Rescore {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match &mut self.detours {
            Some(detours) if !detours.is_done() => detours.step(engine)?,
            _ => self.run_trials(engine)?,
        }
        if self.due.is_empty() && self.round == 0 && self.detours.is_none() {
            self.plan_detours();
        }
        if self.due.is_empty() && !self.is_on_detours() {
            self.round += 1;
            if self.round <= LOAD_ROUNDS {
                self.plan_round();
            }
        }
        Ok(())
    }

    /// As if every round were needed.
    fn progress(&self) -> f64 {
        if self.due.is_empty() && !self.is_on_detours() { 1.0 } else { self.round as f64 / (LOAD_ROUNDS + 1) as f64 }
    }
}
