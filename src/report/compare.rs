//! The greedy run beside sampled ones.

use std::f64::consts::LN_2;
use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::{Report, Request, Table, table};
use crate::analysis::Job;
use crate::analysis::compare::{self, Comparison, Lineup, Loop};
use crate::analysis::runs::{Mode, Run};
use crate::analysis::sweep::{Point, Sweep};
use crate::analysis::ties::Departures;
use crate::text::format::{self, percent};
use crate::token::{ReplyContent, Spelling, TokenId};

#[derive(Serialize)]
struct Body {
    greedy: Entry,
    runs: Vec<Entry>,
    beam: Option<Entry>,
    yours: Option<Entry>,
    sweep: Option<Vec<Point>>,
    distinct: usize,
    greedy_probability: Option<f64>,
    greedy_log_probability: Option<f64>,
}

#[derive(Serialize)]
struct Entry {
    kind: &'static str,
    /// `None` unless it is sampled.
    seed: Option<u64>,
    /// `None` for the user's text.
    temperature: Option<f64>,
    ids: Vec<TokenId>,
    #[serde(flatten)]
    message: Arc<ReplyContent>,
    diverges_at: Option<usize>,
    r#loop: Option<Loop>,
    repetition: f64,
    mean_log_probability: Option<f64>,
    raw_probabilities: Vec<Option<f64>>,
    /// Of a beam search.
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

pub fn kind(run: &Run) -> &'static str {
    match run.mode {
        Mode::Greedy => "greedy",
        Mode::Draw | Mode::Isolated => "sampled",
        Mode::Beam => "beam",
        Mode::Given => "yours",
    }
}

/// Its kind, or if it is sampled, `seed 7` or `T 0.70`.
pub fn name(run: &Run, lineup: Lineup) -> String {
    match (run.mode, lineup) {
        (Mode::Draw, Lineup::Seeds(_)) => format!("seed {}", run.settings.seed),
        (Mode::Draw, Lineup::Ladder) => format!("T {}", format::setting(run.settings.sampling.temperature())),
        _ => kind(run).into(),
    }
}

/// In bits a token.
pub fn surprise(mean_log_probability: Option<f64>) -> Option<f64> {
    mean_log_probability.map(|mean| 0.0 - mean / LN_2)
}

/// Where a run leaves the greedy one, and why.
pub fn departure(greedy: &Run, run: &Run, spelling: &Spelling) -> Option<String> {
    let index = compare::divergence(greedy, run)?;
    let step = &run.steps[index];
    let token = spelling.mention(step.id);
    let Some(rank) = step.rank.or(step.standing.map(|standing| standing.rank)) else {
        return Some(format!("leaves at token {}: {token}, which isn't among those that the server shows", index + 1));
    };
    let chance = step.probability().map(|chance| format!(", {}", percent(chance))).unwrap_or_default();
    let draw = step.drawn().map(|draw| format!(", draw {draw:.2}")).unwrap_or_default();
    let gap = step.summary.shown_gap();
    Some(format!("leaves at token {}: {token} (rank {}{chance}), gap {gap}{draw}", index + 1, format::count(rank)))
}

pub fn loop_note(found: Loop) -> String {
    format!("loops from token {}, every {}", found.start + 1, format::counted(found.period, "token"))
}

pub fn summary(greedy: &Run, runs: &[Run]) -> String {
    let runs_gave = format!(
        "{} gave {}.",
        format::counted(runs.len(), "sampled run"),
        format::counted(compare::distinct(runs), "different text")
    );
    if let Some(why) = runs.iter().find_map(Run::why_no_answer) {
        let unanswered = runs.iter().filter(|run| run.why_no_answer().is_some()).count();
        return format!("{runs_gave} In {}, there is no answer: {why}.", format::count(unanswered));
    }
    // The chance of the greedy text is another at each temperature.
    if runs.iter().any(|run| run.settings.sampling != greedy.settings.sampling) {
        return runs_gave;
    }
    match Departures::of(greedy) {
        None => {
            format!("{runs_gave} The chance of the greedy text depends on figures that the server doesn't show.")
        }
        Some(Departures { log_stays, .. }) => format!(
            "{runs_gave} The chance that one gives the greedy text (always the top token) is {}.",
            format::chance(log_stays)
        ),
    }
}

/// What the traces show. `None` where some of their chances are unknown.
pub fn sureness(comparison: &Comparison) -> Option<String> {
    let (greedy, sampled) = comparison.runs.runs.split_first()?;
    let mut parts = vec![
        format!("{} for greedy's tokens", percent(compare::mean_chance([greedy])?)),
        format!("{} for the sampled ones", percent(compare::mean_chance(sampled)?)),
    ];
    let mut yours = String::new();
    for run in comparison.rows().skip(sampled.len() + 1) {
        if run.mode == Mode::Beam {
            parts.push(format!("{} for the beam's", percent(compare::mean_chance([run])?)));
        } else {
            // A mean would flatter a long word, whose later tokens are all but sure.
            let whole = compare::mean_log_probability(run)? * run.steps.len() as f64;
            yours = format!("Your text's chance is {}. ", format::chance(whole));
        }
    }
    let last = parts.pop()?;
    let loops = compare::find_loop(&greedy.ids()).map(|found| format!(" Greedy loops from token {}.", found.start + 1));
    Some(format!("{yours}The model's mean chance is {} and {last}.{}", parts.join(", "), loops.unwrap_or_default()))
}

/// The value of a sweep at which the runs are about as surprising as the user's text.
pub fn nearest_to_yours(sweep: &Sweep, yours: &Run) -> Option<String> {
    let own = compare::mean_log_probability(yours)?;
    let distance = |point: Point| Some((point.value, (point.mean_log_probability? - own).abs()));
    let (value, _) = sweep.points().into_iter().filter_map(distance).min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(format!("In surprise, the runs come nearest to yours at {} {value}.", sweep.swept.stage().name()))
}

fn entry(request: &Request, greedy: &Run, run: &Run) -> Entry {
    let ids = run.ids();
    Entry {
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
        Some(Entry { dropped: Some(dropped.collect()), ..entry(request, greedy, &search.best()?.run) })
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
