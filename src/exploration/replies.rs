//! The replies that Compare, Repeat and the verdict got from a server. A local model's runs aren't saved, as they can be made again.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::view_state::Experiment;
use crate::analysis::compare::Comparison;
use crate::analysis::repeat::RepeatCheck;
use crate::analysis::runs::{Mode, Runs};
use crate::analysis::saved_runs::SavedRuns;
use crate::analysis::sweep::{Sweep, Swept};
use crate::analysis::ties::Ties;
use crate::analysis::verdict::Margin;
use crate::backend::ModelInfo;
use crate::sampling::Settings;
use crate::scorer::Prefix;
use crate::token::{TokenId, Transcript};

/// The latest replies of each experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Replies {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compare: Option<Answered>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Answered>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Answered>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<SavedVerdict>,
}

/// The margin of a server's greedy reply, which took several requests to measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedVerdict {
    asked: Asked,
    pub reply: Vec<TokenId>,
    pub margin: Margin,
}

impl SavedVerdict {
    /// Gives `None` for a local model, and for a job that has found no margin.
    pub fn of(model: &ModelInfo, found: &Ties) -> Option<Self> {
        let greedy = found.greedy();
        let asked = Self::question(model, &greedy.start, &greedy.settings)?;
        Some(Self { asked, reply: greedy.ids(), margin: found.margin()? })
    }

    /// Whether this is the verdict on that prompt under those settings.
    pub fn is_about(&self, model: &ModelInfo, prompt: &Prefix, settings: &Settings) -> bool {
        Self::question(model, prompt, settings).is_some_and(|asked| asked == self.asked)
    }

    fn question(model: &ModelInfo, prompt: &Prefix, settings: &Settings) -> Option<Asked> {
        Asked::new(model, prompt, &Settings::of(settings.sampling.to_greedy()), Experiment::new(1, 1))
    }
}

/// An experiment's runs, with the question that they answer. They are shown whenever the screen asks the same again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    pub asked: Asked,
    pub got: Arc<SavedRuns>,
}

/// The screen compares these after every key, so the runs themselves aren't read.
impl PartialEq for Answered {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.got, &other.got)
    }
}

/// All that an experiment's requests depend on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    model_hash: String,
    prompt: Arc<[TokenId]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<Arc<Transcript>>,
    settings: Settings,
    /// The size that the screen is set to. A command may have made more runs than a screen can, or longer ones.
    size: Experiment,
    pub ladder: bool,
    pub swept: Option<Swept>,
}

impl Asked {
    /// Gives `None` for a model whose runs cost no requests.
    pub fn new(model: &ModelInfo, prompt: &Prefix, settings: &Settings, size: Experiment) -> Option<Self> {
        prompt.source.scorer.capabilities().costs_requests.then(|| Self {
            model_hash: model.hash.clone(),
            prompt: prompt.ids.clone(),
            transcript: prompt.transcript.clone(),
            settings: settings.clone(),
            size,
            ladder: false,
            swept: None,
        })
    }

    pub fn with_ladder(self, ladder: bool) -> Self {
        Self { ladder, ..self }
    }

    pub fn sweeping(self, swept: Swept) -> Self {
        Self { swept: Some(swept), ..self }
    }

    pub fn answered_by(self, runs: &Runs) -> Answered {
        Answered { asked: self, got: Arc::new(SavedRuns::of(runs)) }
    }
}

impl Replies {
    fn all(&self) -> impl Iterator<Item = &Answered> {
        [&self.compare, &self.sweep, &self.repeat].into_iter().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none() && self.verdict.is_none()
    }

    /// For undo: brings back the earlier replies to other questions. Gives whether there were any.
    pub fn take_back(&mut self, then: &Self) -> bool {
        let mut has_changed = false;
        for (now, then) in
            [(&mut self.compare, &then.compare), (&mut self.sweep, &then.sweep), (&mut self.repeat, &then.repeat)]
        {
            if let Some(then) = then
                && now.as_ref().is_none_or(|now| now.asked != then.asked)
            {
                *now = Some(then.clone());
                has_changed = true;
            }
        }
        has_changed
    }

    /// Every token that the replies name.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        let of_verdict = self.verdict.iter().flat_map(|it| it.reply.iter().copied().chain([it.margin.closest.second]));
        self.all().flat_map(|answered| answered.got.ids()).chain(of_verdict)
    }

    /// Checks replies that come from a file.
    pub fn check(&self) -> Result<()> {
        if let Some(SavedVerdict { asked, reply, margin }) = &self.verdict {
            let positions = asked.prompt.len()..asked.prompt.len() + reply.len();
            ensure!(positions.contains(&margin.closest.position), "a saved verdict's race lies outside its reply");
        }
        self.all().try_for_each(|answered| answered.got.check())
    }
}

/// A job whose result on a server is a list of runs.
pub trait MadeOfRuns: Sized {
    /// Where its replies are kept.
    fn place(replies: &mut Replies) -> &mut Option<Answered>;

    fn runs(&self) -> &Runs;

    /// The job as it is once these runs have come back. `None` if they are too few to show.
    fn finished_with(self, runs: Runs) -> Option<Self>;
}

impl MadeOfRuns for Comparison {
    fn place(replies: &mut Replies) -> &mut Option<Answered> {
        &mut replies.compare
    }

    fn runs(&self) -> &Runs {
        &self.runs
    }

    fn finished_with(self, Runs { mut runs, requests, .. }: Runs) -> Option<Self> {
        runs.retain(|run| run.has_reply());
        // Without the greedy run there is nothing to compare with.
        (runs.first()?.mode == Mode::Greedy).then(|| Self { runs: Runs::ended(runs, requests), ..self })
    }
}

impl MadeOfRuns for Sweep {
    fn place(replies: &mut Replies) -> &mut Option<Answered> {
        &mut replies.sweep
    }

    fn runs(&self) -> &Runs {
        &self.runs
    }

    fn finished_with(self, runs: Runs) -> Option<Self> {
        let runs_each = runs.runs.len() / self.swept.values().len();
        (runs_each > 0).then_some(Self { runs_each, runs, ..self })
    }
}

impl MadeOfRuns for RepeatCheck {
    fn place(replies: &mut Replies) -> &mut Option<Answered> {
        &mut replies.repeat
    }

    fn runs(&self) -> &Runs {
        &self.runs
    }

    fn finished_with(mut self, runs: Runs) -> Option<Self> {
        self.length = runs.runs.iter().find(|run| run.has_reply())?.length;
        self.runs = runs;
        Some(self)
    }
}
