//! Works out the request for each prompt of an audit: its tokens, its sampling settings, its length and how its answer
//! is read.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::record::Subject;
use crate::analysis::answer::{Expected, LabelNames, Lengths, Reader, Reading};
use crate::analysis::labels::Labels;
use crate::analysis::runs::{Mode, Run};
use crate::backend::ModelInfo;
use crate::prompts::Case;
use crate::sampling::{Sampling, Schema, Settings, Stage};
use crate::scorer::{Arithmetic, Prefix};

#[derive(Clone)]
pub struct Plan {
    pub subject: Subject,
    pub model: Arc<ModelInfo>,
    pub arithmetic: Arithmetic,
    /// The settings for greedy sampling, with the user's schema, penalties and bias. The user's other settings, such as
    /// the temperature, are in `subject.settings`.
    pub sampling: Sampling,
    pub(super) label_names: Option<Arc<LabelNames>>,
    /// The labels, tokenised for this model so that their chances can be computed. It is `None` if the audit has no
    /// labels.
    pub(super) labels: Option<Arc<Labels>>,
}

impl Plan {
    pub fn new(subject: Subject, model: &Arc<ModelInfo>, arithmetic: Arithmetic, sampling: &Sampling) -> Result<Self> {
        let label_names = subject.labels.as_ref().map(|names| Arc::new(LabelNames::new(names)));
        let labels = subject.labels.as_ref().map(|names| Labels::new(names, model).map(Arc::new)).transpose()?;
        Ok(Self { subject, model: model.clone(), arithmetic, sampling: sampling.to_greedy(), label_names, labels })
    }

    /// Tokenises one of the audit's prompts, and returns it with any warning about how its text was read.
    pub fn prompt(&self, case: Case) -> Result<(Prefix, Option<&'static str>)> {
        case.input().read(Some(&self.model), self.arithmetic).context("there is no model")?
    }

    pub fn reader(&self, case: Case) -> Reader {
        Reader {
            rule: self.subject.rule.clone(),
            labels: self.label_names.clone(),
            expected: case.expected().map(Expected::parse),
        }
    }

    /// Returns the number of tokens that is requested for the reply to this prompt. The reply may be extended beyond
    /// that if its answer isn't complete.
    pub(super) fn usual_length(&self, case: Case) -> usize {
        case.length().filter(|_| !self.subject.is_length_given).unwrap_or(self.subject.length)
    }

    pub(super) fn reading(&self, case: Case) -> Reading {
        let request_limit = case.length().or(self.subject.request_length);
        Reading::new(self.reader(case), self.usual_length(case), request_limit, &self.model.tokenizer.vocabulary)
    }

    /// Returns the sampling settings for this prompt's request. They don't include any schema that the prompt's row in
    /// the audited file sets. `first_run` adds that schema later.
    pub fn settings(&self, case: Case) -> Settings {
        let mut settings = self.subject.settings.clone().unwrap_or_else(|| Settings::of(self.sampling.clone()));
        // The penalties, the bias and the schema come from `self.sampling`, so that an audit in the terminal interface
        // uses the current values of the sliders.
        for stage in Stage::all().filter(|stage| stage.adjusts()) {
            settings.sampling.copy(stage, &self.sampling);
        }
        settings.sampling.window = self.sampling.window.or(settings.sampling.window);
        case.settings_under(settings)
    }

    /// Builds the run that generates the reply to this prompt. A local model runs greedily with the longest allowed
    /// length, and is stopped as soon as its answer is complete. A server gets the user's settings unchanged. A server
    /// can't be stopped part-way, so it is first asked only for the length that the user requested, without the extra
    /// tokens that completing an answer may need.
    pub(super) fn first_run(&self, case: Case, prompt: Prefix, lengths: Lengths) -> Result<Run> {
        let mut settings = self.settings(case);
        let is_served = prompt.source.scorer.capabilities().writes_replies;
        if let Some(own) = case.schema().filter(|_| settings.sampling.schema.is_none()) {
            settings.sampling.schema = Some(Schema::new(own).map_err(anyhow::Error::msg)?);
        }
        if is_served {
            return Ok(Run::new(prompt, settings, Mode::Draw, lengths.usual));
        }
        if let Some(schema) = &settings.sampling.schema {
            schema.check_start(prompt.reply_start()).map_err(anyhow::Error::msg)?;
        }
        Ok(Run::new(prompt, settings, Mode::Greedy, lengths.longest))
    }
}
