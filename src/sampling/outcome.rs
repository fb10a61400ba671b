//! Runs the sampling stages in order. A stage that acts only with some chance, as XTC does, leads to two outcomes: one
//! in which it acts and one in which it doesn't.

use std::sync::{Arc, OnceLock};

use super::candidates::Candidates;
use super::scores::Mass;
use super::stages::{Definition, StageKind, bias};
use super::{Context, Scores, Stage};
use crate::token::TokenId;

/// One possible result of running all the stages, with the chance of that result. There is more than one only if a
/// stage acts by chance.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    pub chance: f64,
    /// Each stage with the tokens that were left after it, in the order in which the stages ran.
    pub after: Vec<(Stage, Candidates)>,
    pub candidates: Candidates,
    mass: OnceLock<Mass>,
    /// A cache for `mass_left_by`, which returns the share of the model's own probability that is left after a stage.
    /// Each share is stored at the index in `after` of the first stage that left exactly that set of tokens.
    raw_masses: [OnceLock<f64>; Stage::COUNT],
}

/// Applies all the stages to `scores`, and returns the possible results. There are two results if a stage acts only by
/// chance, as XTC may, and the second is then the one in which that stage did act. A stage that can't be applied is
/// skipped, and the returned message gives the reason for the first such stage.
pub(super) fn run(scores: &Arc<Scores>, context: &Context) -> (Vec<Outcome>, Option<String>) {
    let candidates = Candidates::all(scores.clone());
    let mut outcomes = vec![Outcome {
        chance: 1.0,
        after: Vec::new(),
        candidates,
        mass: OnceLock::new(),
        raw_masses: Default::default(),
    }];
    let mut problem = None;
    for stage in context.sampling.order.stages() {
        if context.sampling.is_on(stage) {
            match check(stage, outcomes[0].candidates.ranking(), context) {
                Ok(()) => apply(stage, &mut outcomes, context),
                Err(why) => problem = problem.or(Some(why)),
            }
        }
        for outcome in &mut outcomes {
            outcome.after.push((stage, outcome.candidates.clone()));
        }
    }
    (outcomes, problem)
}

fn apply(stage: Stage, outcomes: &mut Vec<Outcome>, context: &Context) {
    let Definition { kind, apply, .. } = stage.definition();
    let value = context.sampling.get(stage);
    if *kind != StageKind::ShapesByChance || value == 1.0 {
        return outcomes.iter_mut().for_each(|outcome| apply(&mut outcome.candidates, value, context));
    }
    let mut acted = Outcome { chance: value, ..outcomes[0].clone() };
    apply(&mut acted.candidates, value, context);
    if acted.candidates.len() < outcomes[0].candidates.len() {
        outcomes[0].chance = 1.0 - value;
        outcomes.push(acted);
    }
}

fn check(stage: Stage, scores: &Arc<Scores>, context: &Context) -> Result<(), String> {
    if stage.definition().needs_every_score && !scores.is_whole() {
        return Err(format!(
            "{} needs more than the top scores that a server shows, so only whole runs have it",
            stage.name()
        ));
    }
    match (stage, &context.sampling.schema) {
        (Stage::Bias, _) => bias::check(scores, context),
        (Stage::Schema, Some(schema)) => schema.restrict(scores, context).map(|_| ()),
        _ => Ok(()),
    }
}

impl Outcome {
    pub fn mass(&self) -> Mass {
        *self.mass.get_or_init(|| self.candidates.mass())
    }

    /// Returns a token's probability in this result of running the stages. No stage may have cut the token in this
    /// result.
    pub fn probability(&self, id: TokenId) -> f64 {
        self.candidates.weight(id) / self.mass().total
    }

    /// Returns the share of the model's own probability that belongs to the tokens left after `stage`. Returns `None`
    /// if the share depends on tokens that a server didn't report.
    pub fn mass_left_by(&self, stage: Stage) -> Option<f64> {
        let left = self.left_by(stage);
        let scores = left.ranking();
        let keeps_unseen = left.unseen_weight() != Some(0.0);
        if left.len() == scores.len() && keeps_unseen != scores.is_whole() {
            return Some(1.0);
        }
        if keeps_unseen {
            return None;
        }
        // Stages that leave the same number of tokens leave the same tokens, so their share is summed only once.
        let cut = self.after.iter().position(|(_, earlier)| earlier.len() == left.len()).unwrap_or(0);
        let share = self.raw_masses[cut].get_or_init(|| {
            if left.len() == scores.possible() {
                scores.raw_probability_left()
            } else {
                scores.raw_probability_of(left.ids()).min(1.0)
            }
        });
        Some(*share)
    }

    pub fn left_by(&self, stage: Stage) -> &Candidates {
        self.after.iter().find(|(other, _)| *other == stage).map_or(&self.candidates, |(_, left)| left)
    }
}
