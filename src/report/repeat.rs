//! Writes the report of the `repeat` command, which runs one request many times and lists the different outputs.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::data::items;
use super::earlier::{self, Change};
use super::{Report, Request, Table, Token};
use crate::analysis::forecast::NoiseForecast;
use crate::analysis::repeat::{self, Output, RepeatCheck};
use crate::analysis::runs::{Runs, Step};
use crate::analysis::verdict::drift;
use crate::kernels::Precision;
use crate::text::format::{self, count, counted, percent};
use crate::text::one_line;
use crate::token::{ReplyContent, TokenId};
use crate::view::outputs::{BUSY_NOTE, drift_in_words, unanswered_in_words};

#[derive(Serialize)]
struct Repeated<'a> {
    version: u64,
    vocabulary_hash: String,
    outputs: Vec<OutputFields>,
    distinct: usize,
    /// Whether every run produced a reply, and every reply contains an answer.
    complete: bool,
    unchecked: usize,
    unanswered: usize,
    shared_prefix: usize,
    rows_computed: Option<usize>,
    #[serde(flatten)]
    served: Option<Served<'a>>,
    noise: Option<NoiseForecast>,
    against: Option<&'a Change>,
}

#[derive(Serialize)]
struct Served<'a> {
    drift: Option<f64>,
    /// Whether neartie sent other requests between the runs, so that the server's prompt cache was sometimes warm and
    /// sometimes cold.
    traffic: bool,
    failed: usize,
    failures: BTreeSet<&'a str>,
    server_fingerprints: &'a BTreeSet<String>,
}

#[derive(Serialize)]
struct OutputFields {
    hash: String,
    count: usize,
    ids: Vec<TokenId>,
    #[serde(flatten)]
    message: Arc<ReplyContent>,
    answered: bool,
    fork: Option<Fork>,
}

#[derive(Serialize)]
struct Fork {
    /// The index in the report's `outputs` of the other reply that this reply starts out the same as, and then branches
    /// off from.
    from: usize,
    /// The index, in this reply's token ids, of the first token at which it differs from the reply that it branches off
    /// from.
    at: usize,
    draw: Option<f64>,
    there: Side,
    here: Side,
    cause: String,
}

#[derive(Serialize)]
struct Side {
    #[serde(flatten)]
    token: Token,
    gap: Option<f64>,
    stretch: [Option<f64>; 2],
}

const COLUMNS: &[&str] = &["hash", "count", "fork/at", "fork/cause", "ids", "text"];

pub fn report(request: &Request, check: &RepeatCheck, against: Option<&Change>) -> Result<Report> {
    let RepeatCheck { runs, length, .. } = check;
    let outputs = repeat::outputs(&runs.runs);
    let side = |step: &Step| Side {
        token: request.token(step.id),
        gap: step.summary.gap(),
        stretch: step.draw.as_ref().map_or([None; 2], |draw| [draw.stretch.start, draw.stretch.end].map(Some)),
    };
    let entry = |output: &Output| OutputFields {
        hash: repeat::hash(&output.ids),
        count: output.count,
        ids: output.ids.clone(),
        message: output.run.message(request.vocabulary),
        answered: output.run.why_no_answer().is_none(),
        fork: output.fork.as_ref().map(|fork| Fork {
            from: fork.from,
            at: fork.step,
            draw: fork.ours.drawn(),
            there: side(fork.theirs),
            here: side(fork.ours),
            cause: fork.cause(output.run.is_greedy(), &request.spelling()),
        }),
    };
    let body = Repeated {
        version: earlier::VERSION,
        vocabulary_hash: request.vocabulary.hash(),
        outputs: outputs.iter().map(entry).collect(),
        distinct: repeat::distinct(&outputs),
        complete: runs.unchecked() == 0 && runs.unanswered().is_empty(),
        unanswered: runs.unanswered().values().sum(),
        unchecked: runs.unchecked(),
        shared_prefix: repeat::shared_prefix(&outputs),
        rows_computed: (!request.capabilities().writes_replies).then_some(runs.rows_computed),
        served: request.capabilities().writes_replies.then(|| Served {
            traffic: runs.requests.had_traffic,
            drift: drift(&runs.runs),
            failed: runs.requests.failures.len(),
            failures: runs.requests.failures.iter().map(|(_, why)| &why[..]).collect(),
            server_fingerprints: &runs.requests.fingerprints,
        }),
        noise: check.noise_forecast(),
        against,
    };
    let text = text(request, &body, runs)?;
    request.report(json!({ "n": length, "runs": runs.runs.len() }), &body, Table::new(COLUMNS, rows), &text)
}

/// Returns one CSV row for each distinct output, and one more row that counts the runs that gave no output, if there
/// were any.
fn rows(report: &Value) -> Vec<Value> {
    let unchecked = (report["unchecked"] != 0).then(|| json!({ "hash": "unchecked", "count": report["unchecked"] }));
    items(&report["outputs"]).iter().cloned().chain(unchecked).collect()
}

fn text(request: &Request, repeated: &Repeated, all: &Runs) -> Result<String> {
    let runs = &all.runs;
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
        writeln!(text, "  {}\n", one_line(&entry.message.shown()))?;
    }
    let distinct = counted(repeated.distinct, "distinct output");
    let is_in_words = runs.iter().flat_map(|run| &run.steps).all(|step| step.logit.is_none());
    let shared = counted(repeated.shared_prefix, if is_in_words { "word" } else { "token" });
    write!(text, "{distinct} in {}", counted(runs.len() - repeated.unchecked, "run"))?;
    if repeated.unchecked > 0 {
        write!(text, ", with {} more unchecked", count(repeated.unchecked))?;
    }
    write!(text, ". Shared start: {shared}.")?;
    match &repeated.served {
        None => writeln!(text, " Rows computed: {}.", count(all.rows_computed))?,
        Some(served) => {
            let parallel = request.setup.resources.request_limits.parallel;
            let company = if served.traffic {
                "each after another request, with the prompt's cache cold, partly warm and warm in turn"
            } else {
                "with no other traffic of its own; --traffic on adds some"
            };
            writeln!(text, "\nSent up to {parallel} at a time, {company}.\n{}", drift_in_words(all))?;
            let fingerprints: Vec<String> = all.requests.fingerprints.iter().map(|print| one_line(print)).collect();
            if !fingerprints.is_empty() {
                writeln!(text, "The server's fingerprints: {}.", fingerprints.join(", "))?;
            }
        }
    }
    text.extend(unanswered_in_words(all).map(|words| words + "\n"));
    let arithmetic = request.prompt.source.arithmetic;
    if arithmetic.busy
        && let Some(logit) = runs.first().and_then(|run| run.steps.first()?.logit)
    {
        let precision = arithmetic.precision;
        let step = format::setting(precision.step_near(logit));
        let beside = if precision.is_coarse_near(logit) { ", which is coarser than in most models" } else { "" };
        writeln!(text, "{BUSY_NOTE}")?;
        // The other precisions leave the logits in f32, whose steps explain nothing.
        if matches!(precision, Precision::F16 | Precision::Bf16) {
            writeln!(
                text,
                "This model's logits lie near {logit:.0} here, where {}'s step is {step}{beside}.",
                precision.name()
            )?;
        }
    }
    if let Some(noise) = &repeated.noise {
        let predicted = percent(noise.predicted_change);
        let measured = percent(noise.measured_change);
        writeln!(text, "Simulated noise changes the reply: {predicted} predicted, {measured} measured.")?;
    }
    if let Some(change) = repeated.against {
        writeln!(text, "\n{change}")?;
    }
    Ok(text)
}
