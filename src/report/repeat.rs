//! The repeat check, and its comparison with an earlier one.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Report, Request, Rows, Token};
use crate::analysis::forecast::NoiseForecast;
use crate::analysis::repeat::{self, Output, RepeatCheck};
use crate::analysis::runs::{Runs, Step};
use crate::exploration::{Input, Setup};
use crate::limits;
use crate::scorer::{List, Typed};
use crate::text::files;
use crate::text::format::{count, counted, percent};
use crate::token::{TokenId, shared_start};

const VERSION: u64 = 1;

#[derive(Serialize)]
struct Repeated<'a> {
    version: u64,
    vocabulary_hash: String,
    outputs: Vec<Entry>,
    distinct: usize,
    shared_prefix: usize,
    rows_computed: usize,
    noise: Option<NoiseForecast>,
    against: Option<&'a Change>,
}

#[derive(Serialize)]
struct Entry {
    hash: String,
    count: usize,
    ids: Vec<TokenId>,
    text: String,
    fork: Option<Fork>,
}

#[derive(Serialize)]
struct Fork {
    /// Indexes `outputs`.
    from: usize,
    /// Indexes `ids`.
    at: usize,
    draw: f64,
    there: Side,
    here: Side,
    cause: String,
}

#[derive(Serialize)]
struct Side {
    #[serde(flatten)]
    token: Token,
    gap: Option<f64>,
    stretch: [f64; 2],
}

const ROWS: Rows = Rows { fields: &["outputs"], columns: &["hash", "count", "fork/at", "fork/cause", "ids", "text"] };

pub const BUSY_NOTE: &str = "The load is modelled; the rounding is real.";

pub fn report(request: &Request, check: &RepeatCheck, against: Option<&Change>) -> Result<Report> {
    let RepeatCheck { runs, length, .. } = check;
    let outputs = repeat::outputs(&runs.runs);
    let side = |step: &Step| Side {
        token: request.token(step.id),
        gap: step.summary.gap(),
        stretch: [step.stretch.start, step.stretch.end],
    };
    let entry = |output: &Output| Entry {
        hash: repeat::hash(&output.ids),
        count: output.count,
        ids: output.ids.clone(),
        text: request.vocabulary.text(&output.ids),
        fork: output.fork.as_ref().map(|fork| Fork {
            from: fork.from,
            at: fork.step,
            draw: fork.ours.draw,
            there: side(fork.theirs),
            here: side(fork.ours),
            cause: fork.cause(output.run.is_greedy(), request.vocabulary),
        }),
    };
    let body = Repeated {
        version: VERSION,
        vocabulary_hash: request.vocabulary.hash(),
        outputs: outputs.iter().map(entry).collect(),
        distinct: outputs.len(),
        shared_prefix: repeat::shared_prefix(&outputs),
        rows_computed: runs.rows_computed,
        noise: check.noise_forecast(),
        against,
    };
    let text = text(request, &body, runs.runs.len())?;
    request.report(json!({ "n": length, "runs": runs.runs.len() }), &body, ROWS, &text)
}

fn text(request: &Request, repeated: &Repeated, runs: usize) -> Result<String> {
    let mut text = String::new();
    for entry in &repeated.outputs {
        writeln!(text, "{} × {}", count(entry.count), &entry.hash[..8])?;
        if let Some(fork) = &entry.fork {
            writeln!(
                text,
                "  (leaves {} at token {}: {})",
                &repeated.outputs[fork.from].hash[..8],
                fork.at + 1,
                fork.cause
            )?;
        }
        writeln!(text, "  {}\n", request.line(&entry.ids))?;
    }
    let (distinct, shared) = (counted(repeated.distinct, "distinct output"), counted(repeated.shared_prefix, "token"));
    writeln!(
        text,
        "{distinct} in {}. Shared start: {shared}. Rows computed: {}.",
        counted(runs, "run"),
        count(repeated.rows_computed)
    )?;
    if request.prompt.source.arithmetic.busy {
        writeln!(
            text,
            "{BUSY_NOTE} Large logits round coarsely: GPT-2's lie near -100,\nwhere bf16's step is 0.5, so it shows this more than most models."
        )?;
    }
    if let Some(noise) = &repeated.noise {
        let (predicted, measured) = (percent(noise.predicted_change), percent(noise.measured_change));
        writeln!(text, "Simulated noise changes the reply: {predicted} predicted, {measured} measured.")?;
    }
    if let Some(change) = repeated.against {
        writeln!(text, "\n{change}")?;
    }
    Ok(text)
}

/// A report that `repeat --json` wrote.
#[derive(Deserialize)]
pub struct Earlier {
    fingerprint: String,
    vocabulary_hash: String,
    prompt_ids: Vec<TokenId>,
    pub settings: EarlierSettings,
    outputs: Vec<EarlierOutput>,
}

#[derive(Deserialize)]
pub struct EarlierSettings {
    #[serde(flatten)]
    pub setup: Setup,
    pub n: usize,
    pub runs: usize,
    logits: Option<String>,
    probs: Option<String>,
}

#[derive(Deserialize)]
struct EarlierOutput {
    count: usize,
    ids: Vec<TokenId>,
}

#[derive(Serialize)]
pub struct Change {
    earlier_fingerprint: String,
    fingerprint_changed: bool,
    pub outputs_changed: bool,
    /// The first index into `ids` at which an output of one report leaves all outputs of the other.
    diverges_at: Option<usize>,
}

impl Earlier {
    pub fn open(path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::JSON_BYTES)?;
        let parse = || {
            let value: serde_json::Value = serde_json::from_str(&text)?;
            if value["version"].as_u64().is_some_and(|version| version > VERSION) {
                bail!("a newer neartie wrote it; upgrade neartie");
            }
            let earlier: Self = serde_json::from_value(value)?;
            earlier.settings.setup.arithmetic.check().map_err(|error| anyhow!(error))?;
            Ok(earlier)
        };
        parse().with_context(|| format!("{} isn't a readable report from repeat --json", path.display()))
    }

    pub fn input(&self) -> Result<Input> {
        let EarlierSettings { logits, probs, .. } = &self.settings;
        Ok(match logits.clone().map(List::Logits).or(probs.clone().map(List::Probs)) {
            Some(list) => Input::Typed(Arc::new(Typed::try_from(list).map_err(|error| anyhow!(error))?)),
            None => Input::Ids(self.prompt_ids.clone()),
        })
    }

    /// The prompt and the outputs are ids, which mean nothing to a model with other tokens.
    pub fn check_tokens(&self, request: &Request) -> Result<()> {
        let (then, now) = (&self.settings.setup.spec.model, &request.setup.spec.model);
        ensure!(
            self.vocabulary_hash == request.vocabulary.hash(),
            "the report was made with {then}, and the tokens of {now} differ from its own, so the outputs can't be compared; make a new report"
        );
        Ok(())
    }

    pub fn compare(&self, request: &Request, runs: &Runs) -> Change {
        let outputs = repeat::outputs(&runs.runs);
        let mut now: Vec<(&[TokenId], usize)> = outputs.iter().map(|output| (&output.ids[..], output.count)).collect();
        let mut then: Vec<(&[TokenId], usize)> =
            self.outputs.iter().map(|output| (&output.ids[..], output.count)).collect();
        now.sort_unstable();
        then.sort_unstable();
        // In sorted order, the most similar output is a neighbour of the place where this one would go.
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
        let fingerprint_changed = self.fingerprint != request.fingerprint();
        Change {
            earlier_fingerprint: self.fingerprint.clone(),
            fingerprint_changed,
            // Counts can be compared only between equal numbers of runs.
            outputs_changed: diverges_at.is_some() || (runs.runs.len() == self.settings.runs && now != then),
            diverges_at,
        }
    }
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.fingerprint_changed {
            true => write!(f, "The fingerprint changed (it was {}). ", self.earlier_fingerprint)?,
            false => write!(f, "The fingerprint is the same. ")?,
        }
        match (self.outputs_changed, self.diverges_at) {
            (false, _) => write!(f, "The outputs are the same."),
            (true, Some(index)) => write!(f, "The outputs changed, first at token {}.", index + 1),
            (true, None) => write!(f, "The outputs changed in how often each came."),
        }
    }
}
