//! Stores the replies that a server gave for the Compare screen, the Repeat screen and the verdict, so that they can be
//! saved. A local model's runs aren't stored here, because they can be computed again.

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

/// The most recent replies that a server gave for each kind of work: a comparison, a sweep over one setting's values, a
/// repeat check, and a verdict.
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

/// The margin of a server's greedy reply, with the reply and the request that it belongs to. It is saved because
/// measuring it took several requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedVerdict {
    asked: Asked,
    pub reply: Vec<TokenId>,
    pub margin: Margin,
}

impl SavedVerdict {
    /// Builds the verdict to save from the result of a search for near-ties. Returns `None` for a local model, or if
    /// the search found no margin.
    pub fn of(model: &ModelInfo, found: &Ties) -> Option<Self> {
        let greedy = found.greedy();
        let asked = Self::question(model, &greedy.start, &greedy.settings)?;
        Some(Self { asked, reply: greedy.ids(), margin: found.margin()? })
    }

    /// Returns whether this saved verdict was measured for the given model, prompt and settings.
    pub fn is_about(&self, model: &ModelInfo, prompt: &Prefix, settings: &Settings) -> bool {
        Self::question(model, prompt, settings).is_some_and(|asked| asked == self.asked)
    }

    fn question(model: &ModelInfo, prompt: &Prefix, settings: &Settings) -> Option<Asked> {
        Asked::new(model, prompt, &Settings::of(settings.sampling.to_greedy()), Experiment::new(1, 1))
    }
}

/// The runs that a server returned, together with a record of what was requested. If a screen would later send exactly
/// the same requests, it shows these runs again instead.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    pub asked: Asked,
    pub got: Arc<SavedRuns>,
}

/// Compares two sets of runs by pointer, and not by content. The interactive program makes this comparison after every
/// key press, so it must be cheap.
impl PartialEq for Answered {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.got, &other.got)
    }
}

/// Everything that determines the requests for a set of runs on a server, such as the model, the prompt and the
/// settings. Saved replies are reused only if all of this is unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asked {
    model_hash: String,
    prompt: Arc<[TokenId]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transcript: Option<Arc<Transcript>>,
    settings: Settings,
    /// The number of runs and the number of tokens in each, as set on the Compare or Repeat screen. A command-line call
    /// may have made more or longer runs than those screens allow, and this field then has the screens' limits.
    size: Experiment,
    pub ladder: bool,
    pub swept: Option<Swept>,
}

impl Asked {
    /// Records the model, the prompt and the settings of a set of runs, and their number and length (`size`). Returns
    /// `None` unless the model is on a server, because only runs that cost requests are saved.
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

    /// Restores a server's stored replies from `then`, an earlier state, for undo. The replies for the comparison, the
    /// sweep and the repeat check are each restored only if the current ones are missing or belong to different
    /// requests. Returns whether anything was restored.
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

    /// Returns every token id that the stored replies and the stored verdict refer to.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        let of_verdict = self.verdict.iter().flat_map(|it| it.reply.iter().copied().chain([it.margin.closest.second]));
        self.all().flat_map(|answered| answered.got.ids()).chain(of_verdict)
    }

    /// Checks that a server's stored replies are consistent, after they have been read from a saved file.
    pub fn check(&self) -> Result<()> {
        if let Some(SavedVerdict { asked, reply, margin }) = &self.verdict {
            let positions = asked.prompt.len()..asked.prompt.len() + reply.len();
            ensure!(positions.contains(&margin.closest.position), "a saved verdict's race lies outside its reply");
        }
        self.all().try_for_each(|answered| answered.got.check())
    }
}

/// A computation, such as a repeat check, whose result on a server is a list of runs. It can be rebuilt from saved runs
/// without new requests.
pub trait MadeOfRuns: Sized {
    /// Returns the field of `replies` in which a server's runs are stored for this kind of computation (a comparison, a
    /// sweep or a repeat check).
    fn place(replies: &mut Replies) -> &mut Option<Answered>;

    fn runs(&self) -> &Runs;

    /// Returns this computation in its finished state, with the saved `runs` as its result. Returns `None` if too few
    /// of the runs have a reply for a result to be shown.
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
        // The first run must be the greedy one. Without it there is nothing to compare the sampled runs with.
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
