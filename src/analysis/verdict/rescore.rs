//! Finds the margin of a local model's reply by simulation. In each trial, the model scores the reply again with an
//! arithmetic that a busy server might use. The first trial scores the reply up to the token with the smallest gap,
//! which shows how large the wobble is. The other trials score the reply only up to the last race that is close enough
//! to flip. Every reply is tried with the same arithmetics, so prompts that start alike share their cached keys and
//! values.

use std::sync::Arc;

use anyhow::Result;

use super::chance::RaceRisk;
use super::detours::{self, Detours};
use super::margin::{Margin, Measure};
use super::token_race::TokenRace;
use super::trials::{Rounding, Trials};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::{Run, Step};
use crate::kernels::Precision;
use crate::scorer::{Arithmetic, Engine, OUTPUTS_A_PASS, Query, TieBreak};

/// How many times a race that is close enough to flip is scored again to measure its wobble, each time under a
/// different arithmetic.
pub const TRIALS: usize = 3;

/// The progress of scoring the reply, token by token, under one arithmetic.
#[derive(Clone, Debug, PartialEq)]
struct Walk {
    arithmetic: Arithmetic,
    /// How many of the reply's tokens have been scored under this arithmetic. `goal` is how many are to be scored.
    done: usize,
    goal: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rescore {
    greedy: Run,
    judge: Option<Arc<Judge>>,
    measure: Measure,
    /// For each token of the reply, its races and how its logits changed under other arithmetics. Tokens that come too
    /// late to affect the answer have no races.
    steps: Vec<Trials>,
    /// How far the reply has been scored under each of several arithmetics. The first entry gives the reference scores.
    /// It normally uses the arithmetic with which the reply was generated, whose scores are mostly still cached. The
    /// other entries use a busy server's arithmetics, and their scores are compared with the reference scores.
    walks: Vec<Walk>,
    /// Continues the reply from the rival of each race that is close enough to flip, to see whether the answer changes.
    /// It starts once the reply has been scored under the other arithmetics, and only if an answer is being extracted
    /// from the reply.
    detours: Option<Detours>,
}

impl Rescore {
    pub fn new(greedy: &Run, judge: Option<&Arc<Judge>>) -> Self {
        let own = greedy.start.source.arithmetic;
        let precision = greedy.start.source.scorer.capabilities().served_in;
        let favours_lower_id = own.tie_break == TieBreak::First && !greedy.settings.sampling.to_greedy().adjusts();
        let trials_at = |step: &Step| {
            let step = precision.step_near(step.logit.unwrap_or_default());
            Trials::new(Vec::new(), Rounding { step, favours_lower_id })
        };
        let mut steps: Vec<Trials> = greedy.steps.iter().map(trials_at).collect();
        let races = TokenRace::deciding(greedy, judge.map(Arc::as_ref));
        for race in &races {
            steps[race.step_in(greedy)].races.push(*race);
        }

        // The reply is scored again under each of a busy server's arithmetics, except the one with which it was
        // generated, because that one would change no logit.
        let others = Arithmetic::of_a_busy_server(precision).into_iter().filter(|&other| other != own.steady());
        let trials = others.take(TRIALS).map(|other| Arithmetic { leaves_logits_unrounded: true, ..other });
        // The arithmetics that simulate a busy server can't also quantise the weights, and a real server's quantised
        // weights are the same in every run. So if the reply was generated with quantised weights, the changes in the
        // logits are measured against unquantised f32 scores, and are then applied to the reply's own gaps.
        let start =
            if own.precision.quantises_weights() { Arithmetic { precision: Precision::F32, ..own } } else { own };
        let walks = [start].into_iter().chain(trials).map(|arithmetic| Walk { arithmetic, done: 0, goal: 0 }).collect();
        let measure = if precision == Precision::Ggml { Measure::SimulatedLlamaCpp } else { Measure::SimulatedServer };
        let mut rescore = Self { greedy: greedy.clone(), judge: judge.cloned(), measure, steps, walks, detours: None };
        if let Some(smallest) = races.iter().min_by(|a, b| a.gap.total_cmp(&b.gap)) {
            rescore.extend_walks(1, smallest.step_in(greedy));
        }
        rescore
    }

    /// Returns the wobble and the chance of a flip for every race in the reply. If a token hasn't yet been scored under
    /// another arithmetic, its gaps are assumed to vary as much as those of the most variable token so far.
    pub fn risks(&self) -> Vec<RaceRisk> {
        let largest_distance = self.steps.iter().filter_map(Trials::distance).fold(0.0, f64::max);
        self.steps.iter().flat_map(|trials| trials.risks(largest_distance)).collect()
    }

    pub fn detours(&self) -> Option<&Detours> {
        self.detours.as_ref()
    }

    pub fn margin(&self, parts: Parts) -> Option<Margin> {
        let risks = self.risks();
        let counted = detours::changing(self.judge.as_deref(), self.detours.as_ref(), &risks, parts);
        if counted.is_empty() && parts == Parts::ALL {
            return Margin::of_harmless(self.measure, &risks);
        }
        Margin::of(self.measure, &counted)
    }

    /// Requests that the reply be scored at least up to its token at index `step`. This applies to the reference
    /// arithmetic, and to the first `trials` of the busy server's arithmetics that are compared with it.
    fn extend_walks(&mut self, trials: usize, step: usize) {
        for walk in self.walks.iter_mut().take(1 + trials) {
            walk.goal = walk.goal.max(step + 1);
        }
    }

    fn is_walking(&self) -> bool {
        self.walks.iter().any(|walk| walk.done < walk.goal)
    }

    /// Plans the next work, once the reply has been scored as far as was requested under every arithmetic. If races
    /// that are close enough to flip need more scoring, that comes first. Otherwise, if answers are being compared, the
    /// reply is continued from the rivals of those races.
    fn plan(&mut self) {
        let risks = self.risks();
        let close_steps = risks.iter().filter(|risk| risk.is_close()).map(|risk| risk.race.step_in(&self.greedy));
        if let Some(last) = close_steps.max() {
            // `last` is the last token with a race that seems close enough to flip. If that token hasn't been scored
            // under another arithmetic yet, its wobble is only an assumption. Just one arithmetic is then tried first,
            // to see whether the race really is close.
            let trials = if last < self.walks[1].done { TRIALS } else { 1 };
            self.extend_walks(trials, last);
        }
        if let Some(judge) = &self.judge
            && !self.is_walking()
        {
            self.detours = Some(Detours::of_close_races(judge, &self.greedy, &risks, true));
        }
    }

    /// Scores more of the reply, about one forward pass's worth, under each arithmetic that hasn't yet scored as many
    /// of the reply's tokens as were requested.
    fn walk(&mut self, engine: &mut Engine) -> Result<()> {
        let text = self.greedy.start.then(&self.greedy.ids());
        let mut due: Vec<usize> =
            (0..self.walks.len()).filter(|&walk| self.walks[walk].done < self.walks[walk].goal).collect();
        // The reference arithmetic (index 0) must be scored first, as the scores under the other arithmetics are
        // compared with its scores. The other arithmetics then run together in one batch, unless the cache is too small
        // for all of them.
        let all_fit = engine.has_room(&text.source, due.len() * text.ids.len(), OUTPUTS_A_PASS);
        if due.first() == Some(&0) || !all_fit {
            due.truncate(1);
        }
        let prompt_length = self.greedy.start.ids.len();
        let query = |&walk: &usize| {
            let Walk { arithmetic, done, goal } = self.walks[walk];
            let end = goal.min(done + OUTPUTS_A_PASS / due.len());
            let prefix = text.cut(prompt_length + end - 1).under(arithmetic);
            Query { prefix, from: prompt_length + done, owner: None }
        };
        let answers = engine.predict(&due.iter().map(query).collect::<Vec<_>>())?;

        for (walk, answer) in due.into_iter().zip(answers) {
            for (trials, scores) in self.steps[self.walks[walk].done..].iter_mut().zip(&answer) {
                if walk == 0 { trials.start_from(scores) } else { trials.add(scores) }
            }
            self.walks[walk].done += answer.len();
        }
        Ok(())
    }
}

impl Job for Rescore {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(detours) = &mut self.detours {
            return detours.step(engine);
        }
        self.walk(engine)?;
        if !self.is_walking() {
            self.plan();
        }
        Ok(())
    }

    /// Estimates the share of the work that is done, as if the whole reply had to be scored under every arithmetic,
    /// which is the worst case.
    fn progress(&self) -> f64 {
        match &self.detours {
            Some(detours) if !detours.is_done() => 0.9,
            _ if !self.is_walking() => 1.0,
            _ => {
                let done: usize = self.walks.iter().map(|walk| walk.done).sum();
                0.9 * done as f64 / (self.walks.len() * self.steps.len()) as f64
            }
        }
    }
}
