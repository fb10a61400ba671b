//! The user's instructions for extracting the answer from a reply (the `--labels` and `--answer` flags), in the form in
//! which an exploration saves them.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::label::LabelNames;
use super::reader::Reader;
use super::rule::Rule;
use crate::limits;

/// The values of the `--labels` and `--answer` flags, which together say how to extract the answer from a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnswerRule {
    pub labels: Option<Arc<[String]>>,
    #[serde(rename = "answer")]
    pub rule: Option<Rule>,
}

impl AnswerRule {
    /// Combines the labels and the `--answer` rule. Returns `None` if neither is given, in which case the whole reply
    /// is the answer.
    pub fn new(labels: Option<Arc<[String]>>, rule: Option<Rule>) -> Option<Self> {
        (labels.is_some() || rule.is_some()).then_some(Self { labels, rule })
    }

    pub fn reader(&self) -> Reader {
        let labels = self.labels.as_ref().map(|names| Arc::new(LabelNames::new(names)));
        Reader { rule: self.rule.clone(), labels, expected: None }
    }

    /// Checks the labels and the `--answer` rule, which says where in a reply the answer is, after they were read from
    /// a file. Fails if a label is empty, if there are too many labels, or if the rule needs labels and there are none.
    pub fn check(&self) -> Result<()> {
        let are_labels = |names: &[String]| names.len() <= limits::LABELS && names.iter().all(|name| !name.is_empty());
        ensure!(self.labels.as_deref().is_none_or(are_labels), "it has an empty label, or too many");
        ensure!(self.labels.is_some() || self.rule != Some(Rule::LastLabel), "it reads labels, but has none");
        Ok(())
    }
}
