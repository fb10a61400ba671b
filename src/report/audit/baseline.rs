//! Reads the JSON report of an earlier audit, and matches its prompts with those of the current audit.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::Path;

use anyhow::{Context, Result};
use jiff::civil::Date;
use serde::Deserialize;

use super::VERSION;
use crate::analysis::verdict::Verdict;
use crate::limits;
use crate::prompts::PromptSet;
use crate::report::earlier::check_label;
use crate::text::{fields, files};

/// An earlier audit, as read from the report that `audit --json` wrote.
#[derive(Deserialize)]
pub struct Baseline {
    pub(super) fingerprint: String,
    pub settings: EarlierSettings,
    pub(super) prompts: Vec<EarlierPrompt>,
}

#[derive(Deserialize)]
pub struct EarlierSettings {
    #[serde(deserialize_with = "fields::up_to::<{ limits::TOKENS }, _>")]
    pub n: usize,
    pub date: Option<Date>,
    template: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(super) struct EarlierPrompt {
    id: Option<String>,
    template: Option<String>,
    prompt: String,
    pub reply: String,
    #[serde(default)]
    pub read_on: bool,
    #[serde(default)]
    pub other_replies: Vec<EarlierReply>,
    pub is_right: Option<bool>,
    pub fields: Option<BTreeMap<String, EarlierField>>,
    pub margin: Option<EarlierMargin>,
}

#[derive(Deserialize)]
pub(super) struct EarlierReply {
    pub reply: String,
}

#[derive(Deserialize)]
pub(super) struct EarlierField {
    pub is_right: bool,
}

#[derive(Deserialize)]
pub(super) struct EarlierMargin {
    pub verdict: Verdict,
}

/// For each prompt of the current audit, the index of the same prompt in the baseline, or `None` if the baseline
/// doesn't have it.
pub struct Pairing(pub(super) Vec<Option<usize>>);

impl Baseline {
    pub fn open(path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::JSON_BYTES)?;
        let parsed = check_label(&text, VERSION).and_then(|()| fields::from_json(&text));
        parsed.with_context(|| format!("{} isn't a readable report from audit --json", path.display()))
    }

    /// Returns whether the baseline audit had expected answers, and so records which of its replies were right.
    pub fn is_graded(&self) -> bool {
        self.prompts.iter().any(|prompt| prompt.is_right.is_some())
    }

    /// Matches each prompt in `set` with the same prompt in the baseline. Rows are matched by their id if they have one
    /// in both audits, and otherwise by their text, so rows may be added, removed or reordered. Rows that share an id
    /// are told apart by their text, and then by their order.
    pub fn pair_with(&self, set: &PromptSet) -> Pairing {
        let templates = self.settings.template.as_deref().unwrap_or_default();
        let mut by_id: HashMap<(&str, usize), VecDeque<usize>> = HashMap::new();
        for (index, prompt) in self.prompts.iter().enumerate() {
            if let Some(id) = &prompt.id {
                let template = templates.iter().position(|source| Some(source) == prompt.template.as_ref());
                by_id.entry((id, template.unwrap_or(0))).or_default().push_back(index);
            }
        }
        let mut pairs: Vec<Option<usize>> = set
            .cases()
            .map(|case| {
                let same_id = by_id.get_mut(&(case.id()?, case.template.unwrap_or(0)))?;
                let text = case.text();
                same_id.remove(same_id.iter().position(|&index| self.prompts[index].prompt == text).unwrap_or(0))
            })
            .collect();

        let mut is_paired = vec![false; self.prompts.len()];
        for &index in pairs.iter().flatten() {
            is_paired[index] = true;
        }
        let mut by_text: HashMap<(&str, bool), VecDeque<usize>> = HashMap::new();
        for (index, prompt) in self.prompts.iter().enumerate().filter(|&(index, _)| !is_paired[index]) {
            by_text.entry((&prompt.prompt, prompt.id.is_some())).or_default().push_back(index);
        }
        let mut by_text: HashMap<(String, bool), _> =
            by_text.into_iter().map(|((text, has_id), indexes)| ((text.into(), has_id), indexes)).collect();
        for (case, pair) in set.cases().zip(&mut pairs).filter(|(_, pair)| pair.is_none()) {
            let mut take = |has_id: bool| by_text.get_mut(&(case.text(), has_id))?.pop_front();
            // A row of the file of prompts may have an id. If it does, it is matched by its text only with a baseline
            // row that has no id, because two rows with different ids are different rows even if their text is equal.
            *pair = take(false).or_else(|| if case.id().is_none() { take(true) } else { None });
        }
        Pairing(pairs)
    }
}
