//! Reads the scores that are typed in with `--logits` or `--probs`.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::token::Vocabulary;

/// The unparsed argument of `--logits` or `--probs`, exactly as the user typed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum List {
    Logits(String),
    Probs(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "List", into = "List")]
pub struct Typed {
    pub list: List,
    logits: Vec<f64>,
    pub vocabulary: Arc<Vocabulary>,
}

impl Typed {
    pub fn logits(&self) -> &[f64] {
        &self.logits
    }
}

/// Two sets of typed-in scores are equal if the user typed the same `list` for both, because the other fields are
/// computed from that list.
impl PartialEq for Typed {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

/// The largest logit that may be typed. It is within f16's range, so that every precision can hold it.
const LARGEST_LOGIT: f64 = 60_000.0;

impl TryFrom<List> for Typed {
    type Error = String;

    fn try_from(list: List) -> Result<Self, String> {
        let (text, form) = match &list {
            List::Logits(text) => (text, "name=number pairs between -60000 and 60000, such as three=2.005,four=2"),
            List::Probs(text) => (text, "name=number pairs from 0 up, such as nice=.75,dog=.25"),
        };
        let mut names = Vec::new();
        let mut logits = Vec::new();
        let mut seen = HashSet::new();
        for entry in text.trim().trim_end_matches(',').split(',') {
            let (name, number) = entry.rsplit_once('=').unwrap_or_default();
            let name = name.trim();
            let number = number.trim().parse().unwrap_or(f64::NAN);
            logits.push(match list {
                List::Logits(_) if !name.is_empty() && number.abs() <= LARGEST_LOGIT => number,
                List::Probs(_) if !name.is_empty() && number >= 0.0 && number.is_finite() => number.ln(),
                _ => return Err(format!("\"{entry}\" doesn't fit; give {form}")),
            });
            if !seen.insert(name) {
                return Err(format!("the name \"{name}\" is there twice; give each name once"));
            }
            names.push(name);
        }
        if names.len() > limits::TYPED_SCORES {
            return Err(format!("{} entries are over the limit of {}", names.len(), limits::TYPED_SCORES));
        }
        if !logits.iter().any(|logit| logit.is_finite()) {
            return Err("all the probabilities are zero; at least one must be above it".into());
        }
        let vocabulary = Arc::new(Vocabulary::of_names(&names));
        Ok(Self { list, logits, vocabulary })
    }
}

impl From<Typed> for List {
    fn from(typed: Typed) -> Self {
        typed.list
    }
}
