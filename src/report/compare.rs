//! Writes the report of the `compare` command, which sets the greedy run beside sampled runs.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::{Report, Request, Table};
use crate::analysis::Job;
use crate::analysis::compare::{self, Comparison, Lineup, Loop};
use crate::analysis::runs::{Mode, Run};
use crate::analysis::sweep::{Point, Sweep};
use crate::analysis::ties::Departures;
use crate::text::format::{self, percent};
use crate::token::{ReplyContent, TokenId};
use crate::view::grid::table;
use crate::view::race_words::{departure, kind, loop_note, name, nearest_to_yours, summary, surprise};

#[derive(Serialize)]
struct Body {
    greedy: RunFields,
    runs: Vec<RunFields>,
    beam: Option<RunFields>,
    yours: Option<RunFields>,
    sweep: Option<Vec<Point>>,
    distinct: usize,
    greedy_probability: Option<f64>,
    greedy_log_probability: Option<f64>,
}

#[derive(Serialize)]
struct RunFields {
    kind: &'static str,
    /// The run's seed. Only a sampled run has one.
    seed: Option<u64>,
    /// The run's temperature. It is `None` if the run is a continuation that the user wrote, which the model only
    /// scored.
    temperature: Option<f64>,
    ids: Vec<TokenId>,
    #[serde(flatten)]
    message: Arc<ReplyContent>,
    diverges_at: Option<usize>,
    r#loop: Option<Loop>,
    repetition: f64,
    mean_log_probability: Option<f64>,
    raw_probabilities: Vec<Option<f64>>,
    /// The candidate texts that a beam search discarded along the way. This is `None` for every other kind of run.
    #[serde(skip_serializing_if = "Option::is_none")]
    dropped: Option<Vec<DroppedBeam>>,
}

#[derive(Serialize)]
struct DroppedBeam {
    ids: Vec<TokenId>,
    text: String,
    log_probability: f64,
}

const COLUMNS: &[&str] = &[
    "seed",
    "temperature",
    "diverges_at",
    "loop/start",
    "loop/period",
    "repetition",
    "mean_log_probability",
    "ids",
    "text",
    "kind",
    "raw_probabilities",
];
const SWEEP_COLUMNS: &[&str] = &["value", "distinct", "loops", "repetition", "mean_log_probability"];

fn entry(request: &Request, greedy: &Run, run: &Run) -> RunFields {
    let ids = run.ids();
    RunFields {
        kind: kind(run),
        seed: (run.mode == Mode::Draw).then_some(run.settings.seed),
        temperature: match run.mode {
            Mode::Given => None,
            Mode::Greedy | Mode::Beam => Some(0.0),
            Mode::Draw | Mode::Isolated => Some(run.settings.sampling.temperature()),
        },
        message: run.message(request.vocabulary),
        diverges_at: compare::divergence(greedy, run),
        r#loop: compare::find_loop(&ids),
        repetition: compare::repetition(&ids),
        mean_log_probability: compare::mean_log_probability(run),
        raw_probabilities: compare::trace(run),
        dropped: None,
        ids,
    }
}

pub fn report(
    request: &Request,
    comparison: &Comparison,
    sweep: Option<&Sweep>,
    lineup: Lineup,
    length: usize,
) -> Result<Report> {
    let (greedy, runs) = comparison.runs.runs.split_first().context("there is no greedy run")?;
    let departures = Departures::of(greedy);
    let beam = comparison.beam.as_ref().and_then(|search| {
        let dropped = search.dropped().into_iter().map(|beam| DroppedBeam {
            text: request.vocabulary.text(&beam.ids),
            ids: beam.ids,
            log_probability: beam.log_probability,
        });
        Some(RunFields { dropped: Some(dropped.collect()), ..entry(request, greedy, &search.best()?.run) })
    });
    let body = Body {
        greedy: entry(request, greedy, greedy),
        runs: runs.iter().map(|run| entry(request, greedy, run)).collect(),
        beam,
        yours: comparison.yours.as_ref().map(|yours| entry(request, greedy, &yours.run)),
        sweep: sweep.map(Sweep::points),
        distinct: compare::distinct(runs),
        greedy_probability: departures.as_ref().map(|departures| departures.stays),
        greedy_log_probability: departures.map(|departures| departures.log_stays),
    };

    let mut text = String::new();
    let entries = [&body.greedy].into_iter().chain(&body.runs).chain(&body.beam).chain(&body.yours);
    for (run, entry) in comparison.rows().zip(entries) {
        let repeats = percent(entry.repetition);
        let mean = format::decimal(entry.mean_log_probability, 2);
        writeln!(text, "{} · repetition {repeats} · mean log-probability {mean}", name(run, lineup))?;
        let same = (run.mode != Mode::Greedy).then(|| "the greedy text".to_owned());
        for note in departure(greedy, run, &request.spelling()).or(same).into_iter().chain(entry.r#loop.map(loop_note))
        {
            writeln!(text, "  ({note})")?;
        }
        writeln!(text, "  {}\n", request.said(run))?;
    }
    writeln!(text, "{}", summary(greedy, runs))?;
    if let Some(sweep) = sweep {
        text += &sweep_text(sweep, comparison.yours.as_ref().map(|yours| &yours.run));
    }
    let own = json!({
        "n": length,
        "runs": runs.len(),
        "ladder": lineup == Lineup::Ladder,
        "beams": comparison.beam.as_ref().map(|search| search.width),
        "sweep": sweep.map(|sweep| sweep.swept),
    });
    let table = match sweep {
        Some(_) => Table::of_fields(&["sweep"], SWEEP_COLUMNS),
        None => Table::of_fields(&["greedy", "runs", "beam", "yours"], COLUMNS),
    };
    request.report(own, &body, table, &text)
}

fn sweep_text(sweep: &Sweep, yours: Option<&Run>) -> String {
    let of_runs = |count: usize| format!("{count} of {}", sweep.runs_each);
    let bits = |mean| format::decimal(surprise(mean), 1);
    let row = |point: Point| {
        let Point { value, distinct, loops, repetition, mean_log_probability } = point;
        [value.to_string(), of_runs(distinct), of_runs(loops), percent(repetition), bits(mean_log_probability)]
    };
    let own_row = |run: &Run| {
        let repetition = percent(compare::repetition(&run.ids()));
        ["yours".into(), String::new(), String::new(), repetition, bits(compare::mean_log_probability(run))]
    };
    let headings = [sweep.swept.stage().name(), ">different", ">loops", ">repetition", ">surprise, bits a token"];
    let rows = table(headings, sweep.points().into_iter().map(row).chain(yours.map(own_row)));
    let ending = match yours {
        _ if !sweep.is_done() => Some("The sweep was stopped before its other values.".into()),
        Some(yours) => nearest_to_yours(sweep, yours),
        None => None,
    };
    format!("\n{rows}{}", ending.map(|ending| ending + "\n").unwrap_or_default())
}
