//! An audit's inputs and results, in the form in which an exploration saves them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::score::Grades;
use super::{Audit, DEFAULT_LENGTH, Plan};
use crate::analysis::answer::{AnswerRule, Rule};
use crate::analysis::labels::LabelChances;
use crate::analysis::verdict::{Margin, Verdict};
use crate::limits;
use crate::prompts::PromptSet;
use crate::sampling::Settings;
use crate::scorer::Arithmetic;
use crate::text::fields;
use crate::token::{ReplyContent, TokenId, Vocabulary};

/// The inputs of an audit that don't depend on the model: the prompts, the length of the replies, and how answers are
/// read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    #[serde(rename = "prompts")]
    pub set: Arc<PromptSet>,
    #[serde(rename = "n", deserialize_with = "fields::up_to::<{ limits::TOKENS }, _>")]
    pub length: usize,
    pub labels: Option<Arc<[String]>>,
    #[serde(rename = "answer", skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// The `max_tokens` of the API request that the user supplied for the audit, or `None` if there is no such limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_length: Option<usize>,
    /// Whether the user set the reply's length in tokens (`length`) with the `-n` flag. If so, that length applies even
    /// to a row of the file that is an API request with its own token limit.
    #[serde(default, rename = "n_is_given")]
    pub is_length_given: bool,
    /// The sampling settings from the user's request file and flags. It is `None` for an audit that was started in the
    /// terminal interface, which is greedy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
}

/// Compares the inputs of two audits. Their sets of prompts are compared by pointer and not by content, because the
/// terminal interface makes this comparison after every key press.
impl PartialEq for Subject {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.set, &other.set)
            && (self.length, &self.labels, &self.rule, self.request_length)
                == (other.length, &other.labels, &other.rule, other.request_length)
            && (self.is_length_given, &self.settings) == (other.is_length_given, &other.settings)
    }
}

impl From<PromptSet> for Subject {
    fn from(set: PromptSet) -> Self {
        Self {
            set: Arc::new(set),
            length: DEFAULT_LENGTH,
            labels: None,
            rule: None,
            request_length: None,
            is_length_given: false,
            settings: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    /// The index of the audited prompt among all the audit's prompts. An audit has one prompt for each combination of a
    /// row of the file and a template.
    pub case: usize,
    pub prompt_length: usize,
    pub reply: Vec<TokenId>,
    /// The reply split into its text, thinking and tool calls. It is `None` if the split would show nothing more than
    /// the plain text of the reply's tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<ReplyContent>,
    /// The answer that was extracted from the reply, or `None` if the reply has no answer.
    pub answer: Option<String>,
    /// The margin of the answer. It is `None` if the reply's races are unknown, as when a server gives no
    /// log-probabilities. The answer is still graded as right or wrong.
    pub margin: Option<Margin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_no_margin: Option<String>,
    /// If the expected answer is a JSON object, this has the margin of each of its fields. An entry is `None` if no
    /// race can change that field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub field_margins: Vec<Option<Margin>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_replies: Vec<OtherReply>,
    pub labels: Option<LabelChances>,
    /// A cache of whether the answer, and each of its JSON fields, is right. This can be recomputed from the answers,
    /// but the terminal interface needs it in every frame.
    #[serde(skip)]
    pub(super) grades: OnceLock<Grades>,
}

/// A reply that a server gave when the same request was sent again, and that differs from the server's first reply.
#[derive(Debug, Serialize, Deserialize)]
pub struct OtherReply {
    pub reply: String,
    pub answer: Option<String>,
    /// Whether this reply is complete enough for its answer to be checked. It is false if the reply was cut off in the
    /// middle of its answer.
    pub is_complete: bool,
    pub count: usize,
}

impl Finding {
    /// Returns the answer of the first reply to this prompt, and then those of the different replies that a server gave
    /// to repeated requests. Replies that were cut off in the middle of their answer are left out.
    pub fn answers(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        let others = self.other_replies.iter().filter(|other| other.is_complete).map(|other| other.answer.as_deref());
        [self.answer.as_deref()].into_iter().chain(others)
    }

    /// Returns the margin of the whole answer, followed by the margin of each of its JSON fields.
    fn margins(&self) -> impl Iterator<Item = &Margin> {
        self.margin.iter().chain(self.field_margins.iter().flatten())
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.margin.map(|margin| margin.verdict)
    }

    pub fn message(&self, vocabulary: &Vocabulary) -> ReplyContent {
        self.message
            .clone()
            .unwrap_or_else(|| ReplyContent { text: vocabulary.text(&self.reply), ..ReplyContent::default() })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    /// The result of each prompt that has been checked, sorted by the prompt's index.
    pub(super) findings: Vec<Arc<Finding>>,
    /// The error message of each prompt that couldn't be checked, keyed by the prompt's index.
    pub(super) failures: BTreeMap<usize, Arc<str>>,
    /// Warnings about how the prompts were read. Each warning maps to the number of the first line in the audited file
    /// that caused that warning.
    pub warnings: BTreeMap<String, usize>,
}

impl Results {
    /// Searches `findings` for the result of the prompt with index `case`. As with `binary_search`, `Ok` has the
    /// result's index, and `Err` has the index at which to insert it.
    pub(super) fn place_of(&self, case: usize) -> Result<usize, usize> {
        self.findings.binary_search_by_key(&case, |finding| finding.case)
    }

    pub(super) fn add(&mut self, finding: Finding) {
        self.failures.remove(&finding.case);
        if let Err(place) = self.place_of(finding.case) {
            self.findings.insert(place, Arc::new(finding));
        }
    }
}

/// The model, arithmetic and settings under which an audit's results were computed. Saved results are reused only if
/// these still match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Basis {
    model_hash: String,
    arithmetic: Arithmetic,
    settings: Settings,
}

impl Basis {
    fn of(plan: &Plan) -> Self {
        let mut settings = Settings::of(plan.sampling.clone());
        // `given`, the list of the settings that the user gave explicitly, is cleared so that it doesn't affect whether
        // saved results are reused. The audit's saved inputs (`Subject::settings`) already record that list.
        settings.sampling.given = None;
        Self { model_hash: plan.model.hash.clone(), arithmetic: plan.arithmetic.effective(), settings }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub subject: Subject,
    /// The model, arithmetic and settings under which `results` were computed. It is `None` until the audit has
    /// started.
    basis: Option<Basis>,
    results: Arc<Results>,
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        (&self.subject, &self.basis) == (&other.subject, &other.basis) && Arc::ptr_eq(&self.results, &other.results)
    }
}

impl Record {
    pub fn new(subject: Subject) -> Self {
        Self { subject, basis: None, results: Arc::default() }
    }

    pub fn of(audit: &Audit) -> Self {
        Self {
            subject: audit.plan.subject.clone(),
            basis: Some(Basis::of(&audit.plan)),
            results: audit.results.clone(),
        }
    }

    /// Returns the saved results if there are any, and they were computed with the same model, arithmetic and settings
    /// as `plan` has.
    pub fn results_for(&self, plan: &Plan) -> Option<Arc<Results>> {
        (self.basis == Some(Basis::of(plan)) && !self.results.findings.is_empty()).then(|| self.results.clone())
    }

    /// Whether `later` is a saved state of the same audit as `self`, and differs at most by having more prompts
    /// checked.
    pub fn goes_on_in(&self, later: &Self) -> bool {
        self.subject == later.subject && (self.basis.is_none() || self.basis == later.basis)
    }

    /// Returns the id of every token that the audit's results refer to: the tokens of the replies, and the rivals that
    /// the margins name.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        let findings = self.results.findings.iter();
        findings.flat_map(|finding| {
            finding.reply.iter().copied().chain(finding.margins().map(|margin| margin.closest.second))
        })
    }

    /// Checks a saved audit that was read from a file, and fails if its prompts, labels and results are inconsistent.
    pub fn check(&self) -> Result<()> {
        let Results { findings, failures, .. } = &*self.results;
        self.subject.set.check()?;
        let labels = self.subject.labels.as_deref();
        AnswerRule { labels: self.subject.labels.clone(), rule: self.subject.rule.clone() }.check()?;
        let cases = findings.iter().map(|finding| finding.case);
        ensure!(
            cases.clone().is_sorted_by(|a, b| a < b)
                && cases.chain(failures.keys().copied()).all(|case| case < self.subject.set.case_count()),
            "its audit has a finding for no prompt, or out of order"
        );
        for finding in findings {
            let is_in_reply = |margin: &Margin| {
                margin
                    .closest
                    .position
                    .checked_sub(finding.prompt_length)
                    .is_some_and(|step| step < finding.reply.len())
            };
            let chances = finding.labels.as_ref().map(|chances| chances.probabilities.len());
            ensure!(
                finding.margins().all(is_in_reply) && chances == labels.map(<[_]>::len),
                "its audit's finding {} doesn't fit its reply or its labels",
                finding.case
            );
        }
        Ok(())
    }
}
