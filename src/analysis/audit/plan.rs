//! What an audit asks of each prompt.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::reading::Reading;
use super::record::Subject;
use crate::analysis::answer::{Expected, LabelNames, Lengths, Reader};
use crate::analysis::labels::Labels;
use crate::analysis::runs::{Mode, Run};
use crate::backend::ModelInfo;
use crate::limits;
use crate::prompts::Case;
use crate::sampling::{Sampling, Schema, Settings, Stage};
use crate::scorer::{Arithmetic, Prefix};

/// How many tokens past `-n` a reply is read to see its answer end: a label at its start, or any other answer.
const READ_ON_FOR_A_LABEL: usize = 16;
const READ_ON: usize = 128;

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
        let reader = self.reader(case);
        Reading { lengths: self.lengths(case, &reader), reader, vocabulary: self.model.tokenizer.vocabulary.clone() }
    }

    fn lengths(&self, case: Case, reader: &Reader) -> Lengths {
        let usual = self.usual_length(case);
        let read_on = match reader {
            _ if reader.takes_whole_reply() && reader.expected.is_none() => 0,
            _ if reader.labels_at_start().is_some() => READ_ON_FOR_A_LABEL,
            _ => READ_ON,
        };
        let longest = (usual + read_on).min(limits::TOKENS);
        // A `-n` above the request's own limit overrides that limit.
        match case.length().or(self.subject.request_length).filter(|limit| (usual..=longest).contains(limit)) {
            Some(limit) => Lengths { usual, longest: limit, ends_at_longest: true },
            None => Lengths { usual, longest, ends_at_longest: false },
        }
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
