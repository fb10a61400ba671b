//! What an audit is of and what it has found, as an exploration saves it.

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

/// What to audit, with any model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    #[serde(rename = "prompts")]
    pub set: Arc<PromptSet>,
    #[serde(rename = "n", deserialize_with = "fields::up_to::<{ limits::TOKENS }, _>")]
    pub length: usize,
    pub labels: Option<Arc<[String]>>,
    #[serde(rename = "answer", skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// The `max_tokens` of the user's own request, if it has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_length: Option<usize>,
    /// Whether `-n` has set the length, which then holds also for a row whose request has a limit of its own.
    #[serde(default, rename = "n_is_given")]
    pub is_length_given: bool,
    /// What the user's request and flags have set. An audit that was begun on screen has none, and is greedy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Settings>,
}

/// The screen compares these after every key, so the prompts themselves aren't read.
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
    /// Its number among the set's cases.
    pub case: usize,
    pub prompt_length: usize,
    pub reply: Vec<TokenId>,
    /// If the reply says anything but its tokens' text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<ReplyContent>,
    /// What the rule in use has read out of the reply.
    pub answer: Option<String>,
    /// `None` where the reply's races can't be seen. Its answer is graded all the same.
    pub margin: Option<Margin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why_no_margin: Option<String>,
    /// If an object is expected: the margin of each of its fields. `None` for one that no race can change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub field_margins: Vec<Option<Margin>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_replies: Vec<OtherReply>,
    pub labels: Option<LabelChances>,
    /// These follow from the answers. They are kept because the screen asks for them in every frame.
    #[serde(skip)]
    pub(super) grades: OnceLock<Grades>,
}

/// A different reply that a server gave when the same request was sent again.
#[derive(Debug, Serialize, Deserialize)]
pub struct OtherReply {
    pub reply: String,
    pub answer: Option<String>,
    /// False if it was cut off inside its answer, and so isn't graded.
    pub is_complete: bool,
    pub count: usize,
}

impl Finding {
    /// The answer of every reply that was seen and can be graded, the first reply's first.
    pub fn answers(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        let others = self.other_replies.iter().filter(|other| other.is_complete).map(|other| other.answer.as_deref());
        [self.answer.as_deref()].into_iter().chain(others)
    }

    /// The whole answer's margin, and each field's.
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
    /// In the order of the cases.
    pub(super) findings: Vec<Arc<Finding>>,
    /// The cases that couldn't be checked, and why.
    pub(super) failures: BTreeMap<usize, Arc<str>>,
    /// About how prompts were read, each with the first line that it fits.
    pub warnings: BTreeMap<String, usize>,
}

impl Results {
    /// Of a case's finding, or else where that would go.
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

/// All that a finding depends on, beside its subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Basis {
    model_hash: String,
    arithmetic: Arithmetic,
    settings: Settings,
}

impl Basis {
    fn of(plan: &Plan) -> Self {
        let mut settings = Settings::of(plan.sampling.clone());
        // What the user has given is a part of the subject.
        settings.sampling.given = None;
        Self { model_hash: plan.model.hash.clone(), arithmetic: plan.arithmetic.effective(), settings }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub subject: Subject,
    /// `None` until it has been begun.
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

    /// If there are findings, and they hold for this plan.
    pub fn results_for(&self, plan: &Plan) -> Option<Arc<Results>> {
        (self.basis == Some(Basis::of(plan)) && !self.results.findings.is_empty()).then(|| self.results.clone())
    }

    /// Whether the later record is this same audit, which has at most got further.
    pub fn goes_on_in(&self, later: &Self) -> bool {
        self.subject == later.subject && (self.basis.is_none() || self.basis == later.basis)
    }

    /// Every token that its findings name.
    pub fn ids(&self) -> impl Iterator<Item = TokenId> {
        let findings = self.results.findings.iter();
        findings.flat_map(|finding| {
            finding.reply.iter().copied().chain(finding.margins().map(|margin| margin.closest.second))
        })
    }

    /// Of one from a file.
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
