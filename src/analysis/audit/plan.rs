//! What an audit asks of each prompt, and how far it reads each reply.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::record::Subject;
use crate::analysis::answer::{Expected, LabelNames, Lengths, Reader};
use crate::analysis::labels::Labels;
use crate::analysis::runs::{CUT_SHORT, Mode, Run, Stop};
use crate::limits;
use crate::model::ModelInfo;
use crate::prompts::Case;
use crate::sampling::{Sampling, Settings};
use crate::scorer::{Arithmetic, Prefix};
use crate::text::format::counted;

/// How many tokens past `-n` a reply is read to see its answer end: a label at its start, or any other answer.
const READ_ON_FOR_A_LABEL: usize = 16;
const READ_ON: usize = 128;

#[derive(Clone)]
pub struct Plan {
    pub subject: Subject,
    pub model: Arc<ModelInfo>,
    pub arithmetic: Arithmetic,
    /// Greedy, with any penalties and bias.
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

    pub(super) fn lengths(&self, reader: &Reader) -> Lengths {
        let usual = self.subject.length;
        let read_on = match reader {
            _ if reader.takes_whole_reply() && reader.expected.is_none() => 0,
            _ if reader.labels_at_start().is_some() => READ_ON_FOR_A_LABEL,
            _ => READ_ON,
        };
        let longest = (usual + read_on).min(limits::TOKENS);
        // A `-n` above the request's own limit overrides that limit.
        match self.subject.request_length.filter(|limit| (usual..=longest).contains(limit)) {
            Some(limit) => Lengths { usual, longest: limit, ends_at_longest: true },
            None => Lengths { usual, longest, ends_at_longest: false },
        }
    }

    /// A local run is ended as soon as it has been read far enough. A server can't be stopped, so it is first asked for less.
    pub(super) fn first_run(&self, case: Case, prompt: Prefix, lengths: Lengths) -> Run {
        let mut settings = Settings::of(self.sampling.clone());
        settings.sampling.stop = [&settings.sampling.stop, case.stop()].concat().into();
        let length = if prompt.source.scorer.capabilities().writes_replies { lengths.usual } else { lengths.longest };
        Run::new(prompt, settings, Mode::Greedy, length)
    }

    /// Whether the run has got far enough for its answer to be graded. Thinking isn't read on, as it may take far longer.
    pub(super) fn is_read_far_enough(&self, reader: &Reader, run: &Run) -> bool {
        let vocabulary = &self.model.tokenizer.vocabulary;
        let message = run.message(vocabulary);
        let is_mid_character = reader.expected.is_some() && vocabulary.ends_mid_character(&run.ids());
        self.lengths(reader).has_ended(run)
            || message.ends_in_thinking()
            || (!is_mid_character && reader.is_complete(&reader.text_of(&message)))
    }

    /// A server that was asked again with more room writes on past the answer's end. Where the whole reply is the
    /// answer, that would change it, so the reply is cut where a local one would have been ended.
    pub(super) fn cut_after_answer(&self, reader: &Reader, run: &mut Run) {
        let vocabulary = &self.model.tokenizer.vocabulary;
        let ids = run.ids();
        if !reader.takes_whole_reply() || run.message(vocabulary).answer() != vocabulary.text(&ids) {
            return;
        }
        let is_enough =
            |&length: &usize| !vocabulary.is_stop(ids[length]) && reader.is_complete(&vocabulary.text(&ids[..length]));
        if let Some(length) = (self.subject.length..ids.len()).find(is_enough) {
            run.cut(length, vocabulary);
        }
    }

    /// The answer of a run that has stopped. It fails if the reply can't be graded.
    pub(super) fn answer(&self, reader: &Reader, run: &Run) -> Result<Option<String>> {
        let message = run.message(&self.model.tokenizer.vocabulary);
        ensure!(run.stop != Some(Stop::Server), CUT_SHORT);
        if let Some(why) = message.why_no_answer().filter(|_| message.ends_in_thinking()) {
            bail!(why);
        }
        ensure!(
            self.is_read_far_enough(reader, run),
            "its answer hadn't ended after {}; raise -n, or say where a reply ends with --stop",
            counted(run.steps.len(), "token")
        );
        Ok(reader.read(&reader.text_of(&message)).map(|answer| answer.text))
    }
}
