//! What an audit asks of each prompt.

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
    /// Greedy, with any schema, penalties and bias. The subject has the rest of what the user has set.
    pub sampling: Sampling,
    pub(super) label_names: Option<Arc<LabelNames>>,
    /// The labels in the model's tokens, for their chances.
    pub(super) labels: Option<Arc<Labels>>,
}

impl Plan {
    pub fn new(subject: Subject, model: &Arc<ModelInfo>, arithmetic: Arithmetic, sampling: &Sampling) -> Result<Self> {
        let label_names = subject.labels.as_ref().map(|names| Arc::new(LabelNames::new(names)));
        let labels = subject.labels.as_ref().map(|names| Labels::new(names, model).map(Arc::new)).transpose()?;
        Ok(Self { subject, model: model.clone(), arithmetic, sampling: sampling.to_greedy(), label_names, labels })
    }

    /// Gives the prompt in tokens, with any warning about how it was read.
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

    /// How many tokens of this case's reply are always read.
    pub(super) fn usual_length(&self, case: Case) -> usize {
        case.length().filter(|_| !self.subject.is_length_given).unwrap_or(self.subject.length)
    }

    pub(super) fn reading(&self, case: Case) -> Reading {
        let request_limit = case.length().or(self.subject.request_length);
        Reading::new(self.reader(case), self.usual_length(case), request_limit, &self.model.tokenizer.vocabulary)
    }

    /// The settings of this case's request, but for a schema of its own.
    pub fn settings(&self, case: Case) -> Settings {
        let mut settings = self.subject.settings.clone().unwrap_or_else(|| Settings::of(self.sampling.clone()));
        // On screen, the penalties follow the sliders.
        for stage in Stage::all().filter(|stage| stage.adjusts()) {
            settings.sampling.copy(stage, &self.sampling);
        }
        settings.sampling.window = self.sampling.window.or(settings.sampling.window);
        case.settings_under(settings)
    }

    /// A server gets the request as it is. A local model writes its likeliest reply, which is ended as soon as it has
    /// been read far enough. A server can't be stopped, so it is first asked for less.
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
