//! Reads an earlier JSON report of the `repeat` command, which sends one request many times, and says what has changed
//! since.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::Request;
use crate::analysis::repeat;
use crate::analysis::runs::Runs;
use crate::exploration::Setup;
use crate::limits;
use crate::scorer::{Input, List, Typed};
use crate::text::{fields, files};
use crate::token::{TokenId, shared_start};

pub(super) const VERSION: u64 = 4;

/// A report that `repeat --json` wrote.
pub struct Earlier {
    pub setup: Setup,
    pub size: Size,
    pub input: Input,
    results: Results,
}

#[derive(Deserialize)]
pub struct Size {
    #[serde(deserialize_with = "fields::up_to::<{ limits::TOKENS }, _>")]
    pub n: usize,
    #[serde(deserialize_with = "fields::up_to::<{ limits::RUNS }, _>")]
    pub runs: usize,
}

#[derive(Deserialize)]
struct InputKind {
    chat: Option<bool>,
    /// The prompt as text. Only a report about a server has this, as other reports give the prompt as token ids.
    prompt: Option<String>,
    logits: Option<String>,
    probs: Option<String>,
}

#[derive(Deserialize)]
struct Results {
    fingerprint: String,
    vocabulary_hash: String,
    prompt_ids: Vec<TokenId>,
    outputs: Vec<EarlierOutput>,
    #[serde(default)]
    server_fingerprints: BTreeSet<String>,
}

#[derive(Deserialize)]
struct EarlierOutput {
    count: usize,
    ids: Vec<TokenId>,
}

#[derive(Serialize)]
pub struct Change {
    earlier_fingerprint: String,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    earlier_server_fingerprints: BTreeSet<String>,
    fingerprint_changed: bool,
    pub outputs_changed: bool,
    #[serde(skip)]
    is_complete: bool,
    /// The earliest token index at which a reply in the earlier or the current report differs from every reply in the
    /// other report. It is `None` if both reports have the same replies.
    diverges_at: Option<usize>,
}

impl Earlier {
    pub fn open(path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::JSON_BYTES)?;
        Self::parse(&text).with_context(|| format!("{} isn't a readable report from repeat --json", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        check_label(text, VERSION)?;
        let results: Results = fields::from_json(text)?;
        let InputKind { chat, prompt, logits, probs } = settings(text)?;
        let input = match logits.map(List::Logits).or(probs.map(List::Probs)) {
            Some(list) => Input::Typed(Arc::new(Typed::try_from(list).map_err(anyhow::Error::msg)?)),
            None if chat == Some(true) => Input::Chat(settings(text)?),
            None => prompt.map_or_else(|| Input::Ids(results.prompt_ids.clone()), Input::Text),
        };
        // Resource limits, such as the number of threads, depend on the current machine, so they aren't read from the
        // report.
        let setup =
            Setup { settings: settings(text)?, arithmetic: settings(text)?, spec: settings(text)?, ..Setup::fresh() };
        Ok(Self { setup, size: settings(text)?, input, results })
    }

    /// Checks that the current model has the same vocabulary as the earlier report's model. The report stores its
    /// prompt and outputs as token ids, which would mean something else in another vocabulary.
    pub fn check_tokens(&self, request: &Request) -> Result<()> {
        let then = &self.setup.spec.model;
        let now = &request.setup.spec.model;
        ensure!(
            self.results.vocabulary_hash == request.vocabulary.hash(),
            "the report was made with {then}, and the tokens of {now} differ from its own, so the outputs can't be compared; make a new report"
        );
        Ok(())
    }

    pub fn compare(&self, request: &Request, runs: &Runs) -> Change {
        let outputs = repeat::outputs(&runs.runs);
        let mut now: Vec<(&[TokenId], usize)> = outputs.iter().map(|output| (&output.ids[..], output.count)).collect();
        let mut then: Vec<(&[TokenId], usize)> =
            self.results.outputs.iter().map(|output| (&output.ids[..], output.count)).collect();
        now.sort_unstable();
        then.sort_unstable();
        // The closure `leaves` returns the length of the longest prefix that the tokens `ids` share with any reply in
        // `others`, or `None` if `ids` is itself in `others`. `others` is sorted, so only the two neighbours of the
        // point where `ids` would be inserted need checking.
        let leaves = |ids: &[TokenId], others: &[(&[TokenId], usize)]| {
            let place = others.binary_search_by_key(&ids, |other| other.0).err()?;
            others.iter().skip(place.saturating_sub(1)).take(2).map(|other| shared_start(ids, other.0)).max()
        };
        let diverges_at = now
            .iter()
            .map(|ours| leaves(ours.0, &then))
            .chain(then.iter().map(|theirs| leaves(theirs.0, &now)))
            .flatten()
            .min();
        let fingerprint_changed = self.results.fingerprint != request.fingerprint()
            || self.results.server_fingerprints != runs.requests.fingerprints;
        // Compare how many runs gave each reply only if the earlier and the current report have the same number of
        // runs. Never compare those counts for a server, where they vary by chance.
        let total =
            |outputs: &[(&[TokenId], usize)]| outputs.iter().map(|&(_, count)| count).fold(0, usize::saturating_add);
        let counts_matter = total(&now) == total(&then) && request.capabilities().takes_arithmetic;
        Change {
            earlier_fingerprint: self.results.fingerprint.clone(),
            earlier_server_fingerprints: self.results.server_fingerprints.clone(),
            fingerprint_changed,
            outputs_changed: diverges_at.is_some() || (counts_matter && now != then),
            is_complete: runs.unchecked() == 0 && runs.unanswered().is_empty(),
            diverges_at,
        }
    }
}

/// Checks that the JSON is a report, and that its version isn't newer than `newest`.
pub(super) fn check_label(text: &str, newest: u64) -> Result<()> {
    #[derive(Deserialize)]
    struct Label {
        format: Option<IgnoredAny>,
        version: Option<u64>,
    }
    let Label { format, version } = fields::from_json(text)?;
    ensure!(format.is_none(), "it is an exploration; write its report with: neartie export FILE -o report.json");
    ensure!(version.is_none_or(|version| version <= newest), "a newer neartie wrote it; upgrade neartie");
    Ok(())
}

/// Deserialises the fields of `T` from the `settings` object of the report `text`. Each group of settings is read
/// separately, because `#[serde(flatten)]` would lose the line number of an error.
fn settings<T: DeserializeOwned>(text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Part<T> {
        settings: T,
    }
    fields::from_json::<Part<T>>(text).map(|part| part.settings)
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let earlier: Vec<&str> = [&self.earlier_fingerprint]
            .into_iter()
            .chain(&self.earlier_server_fingerprints)
            .map(String::as_str)
            .collect();
        match self.fingerprint_changed {
            true => write!(f, "The fingerprint changed (it was {}). ", earlier.join(", "))?,
            false => write!(f, "The fingerprint is the same. ")?,
        }
        match (self.outputs_changed, self.diverges_at) {
            (false, _) if !self.is_complete => write!(f, "Not every run was checked; those that were are the same."),
            (false, _) => write!(f, "The outputs are the same."),
            (true, Some(index)) => write!(f, "The outputs changed, first at token {}.", index + 1),
            (true, None) => write!(f, "The outputs changed in how often each came."),
        }
    }
}
