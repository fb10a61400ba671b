//! The margin on a local model, which is simulated by scoring the reply again as a server would compute it.
//!
//! One trial scores the reply as far as its smallest gap, which shows how large the wobble is. The others score it only as
//! far as its last close race. Every reply gets the same arithmetics, so prompts that start alike share that work in the cache.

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

/// How often a close race is scored again.
pub const TRIALS: usize = 3;

/// One arithmetic's way along the reply.
#[derive(Clone, Debug, PartialEq)]
struct Walk {
    arithmetic: Arithmetic,
    /// How many steps of the reply it has scored, and how many it is to score.
    done: usize,
    goal: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rescore {
    greedy: Run,
    judge: Option<Arc<Judge>>,
    measure: Measure,
    /// One for each step of the reply, up to the last one that has a say in the answer.
    steps: Vec<Trials>,
    /// The first walk gives the scores that the trials are measured from. As a rule it is in the reply's own arithmetic,
    /// whose scores are mostly still cached. The others are the trials.
    walks: Vec<Walk>,
    /// With a judge, the rivals of the close races are followed once the trials are done.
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

        // A trial in the reply's own arithmetic would move nothing.
        let others = Arithmetic::of_a_busy_server(precision).into_iter().filter(|&other| other != own.steady());
        let trials = others.take(TRIALS).map(|other| Arithmetic { leaves_logits_unrounded: true, ..other });
        // A trial can't also quantise the weights, and a server that has them quantised keeps them so. The trials' moves
        // are therefore measured from the plain weights, and then applied to the reply's own gaps.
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

    /// The risk of every race. A step that no trial has reached is taken to move as far as the most restless one so far.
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

    /// Makes the reply's own walk and so many trials go at least as far as this step.
    fn extend_walks(&mut self, trials: usize, step: usize) {
        for walk in self.walks.iter_mut().take(1 + trials) {
            walk.goal = walk.goal.max(step + 1);
        }
    }

    fn is_walking(&self) -> bool {
        self.walks.iter().any(|walk| walk.done < walk.goal)
    }

    /// Decides what comes once every walk has reached its goal: longer walks, or else the detours.
    fn plan(&mut self) {
        let risks = self.risks();
        let close_steps = risks.iter().filter(|risk| risk.is_close()).map(|risk| risk.race.step_in(&self.greedy));
        if let Some(last) = close_steps.max() {
            // A race that only seems close by an assumed wobble gets a single trial first.
            let trials = if last < self.walks[1].done { TRIALS } else { 1 };
            self.extend_walks(trials, last);
        }
        if let Some(judge) = &self.judge
            && !self.is_walking()
        {
            self.detours = Some(Detours::of_close_races(judge, &self.greedy, &risks, true));
        }
    }

    /// Runs about one pass of the walks that are due.
    fn walk(&mut self, engine: &mut Engine) -> Result<()> {
        let text = self.greedy.start.then(&self.greedy.ids());
        let mut due: Vec<usize> =
            (0..self.walks.len()).filter(|&walk| self.walks[walk].done < self.walks[walk].goal).collect();
        // The trials need the reply's own scores first. They then share their passes, unless they would push each
        // other out of the cache.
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

    /// Counts as if every trial were needed.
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
