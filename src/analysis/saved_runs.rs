//! The saved form, in an exploration, of runs that a server generated. They are saved in full because generating them
//! again would take more requests.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::requests::Requests;
use super::runs::{Chance, Mode, Run, Runs, Step, Stop};
use crate::sampling::{RankAndChance, Settings, Summary};
use crate::scorer::Prefix;
use crate::token::{ReplyContent, TokenId};

/// The saved form of a group of runs that a server generated together. They all have the same prompt, which is saved
/// separately.
#[derive(Debug, Serialize, Deserialize)]
pub struct SavedRuns {
    runs: Vec<SavedRun>,
    /// The index of each run whose request failed, with the message.
    failures: Vec<(usize, Arc<str>)>,
    server_fingerprints: BTreeSet<String>,
    traffic: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedRun {
    settings: Settings,
    mode: Mode,
    n: usize,
    stop: Stop,
    steps: Vec<SavedStep>,
    message: Option<Arc<ReplyContent>>,
    answer_start: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    lacks_figures: Option<Cow<'static, str>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    more_choices: Vec<SavedRun>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedStep {
    token: TokenId,
    log_probability: Option<f64>,
    standing: Option<RankAndChance>,
    rank: Option<usize>,
    chance: Option<Chance>,
    /// The top tokens that the server showed at this position, with their scores from before any penalty.
    seen: Summary,
    /// Those of the server's top tokens at this position that the schema allows. It is `None` if no schema was applied
    /// to the top tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed: Option<Summary>,
}

impl SavedRuns {
    /// Converts runs to their saved form. A run that hasn't ended is saved as if the user had interrupted it.
    pub fn of(runs: &Runs) -> Self {
        let Requests { failures, fingerprints, had_traffic, .. } = &runs.requests;
        Self {
            runs: runs.runs.iter().map(SavedRun::of).collect(),
            failures: failures.clone(),
            server_fingerprints: fingerprints.clone(),
            traffic: *had_traffic,
        }
    }

    /// Rebuilds the finished runs from their saved form, with `prompt` as the start of each.
    pub fn after(&self, prompt: &Prefix) -> Runs {
        let requests = Requests::ended(self.failures.clone(), self.server_fingerprints.clone(), self.traffic);
        Runs::ended(self.runs.iter().map(|run| run.after(prompt)).collect(), requests)
    }

    /// Returns how many of the saved runs have a reply, which a run that failed or was interrupted doesn't.
    pub fn replies(&self) -> usize {
        self.runs.iter().filter(|run| !matches!(run.stop, Stop::Failed | Stop::Interrupted)).count()
    }

    pub fn was_interrupted(&self) -> bool {
        self.runs.iter().any(|run| run.stop == Stop::Interrupted)
    }

    fn all_choices(&self) -> impl Iterator<Item = &SavedRun> {
        self.runs.iter().flat_map(|run| [run].into_iter().chain(&run.more_choices))
    }

    /// Returns the id of every token that is stored in these runs, whether it was chosen or only listed among the top
    /// tokens.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        let steps = self.all_choices().flat_map(|run| &run.steps);
        steps.flat_map(|step| {
            step.allowed
                .iter()
                .chain([&step.seen])
                .flat_map(|summary| &summary.leaders)
                .map(|&(id, _)| id)
                .chain([step.token])
        })
    }

    /// Checks runs that were read from a file, and fails if there are none or their lengths are inconsistent.
    pub fn check(&self) -> Result<()> {
        let fits = |run: &SavedRun| run.answer_start <= run.steps.len() && run.n > 0;
        ensure!(
            !self.runs.is_empty() && self.all_choices().all(fits),
            "the lengths of a server's saved replies don't agree"
        );
        Ok(())
    }
}

impl SavedRun {
    fn of(run: &Run) -> Self {
        let step = |step: &Step| SavedStep {
            token: step.id,
            log_probability: step.logit,
            standing: step.standing,
            rank: step.rank,
            chance: step.chance,
            seen: step.summary.own().clone(),
            allowed: (step.summary.own.is_some() && !step.summary.leaders.is_empty()).then(|| step.summary.clone()),
        };
        Self {
            settings: run.settings.clone(),
            mode: run.mode,
            n: run.length,
            stop: run.stop.unwrap_or(Stop::Interrupted),
            steps: run.steps.iter().map(step).collect(),
            message: run.message.clone(),
            answer_start: run.answer_start,
            lacks_figures: run.lacks_figures.clone(),
            more_choices: run.more_choices.iter().map(Self::of).collect(),
        }
    }

    fn after(&self, prompt: &Prefix) -> Run {
        let step = |step: &SavedStep| Step {
            id: step.token,
            logit: step.log_probability,
            standing: step.standing,
            rank: step.rank,
            chance: step.chance,
            draw: None,
            summary: match &step.allowed {
                Some(allowed) => Summary { own: Some(Box::new(step.seen.clone())), ..allowed.clone() },
                None if self.settings.sampling.has_penalty_or_bias() => step.seen.clone().before_penalties(),
                None => step.seen.clone(),
            },
        };
        Run {
            steps: self.steps.iter().map(step).collect(),
            stop: Some(self.stop),
            message: self.message.clone(),
            answer_start: self.answer_start,
            lacks_figures: self.lacks_figures.clone(),
            more_choices: self.more_choices.iter().map(|choice| choice.after(prompt)).collect(),
            ..Run::new(prompt.clone(), self.settings.clone(), self.mode, self.n)
        }
    }
}
