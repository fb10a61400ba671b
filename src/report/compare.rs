//! The greedy run beside sampled ones.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;

use super::{Report, Request, Table};
use crate::analysis::compare::{self, Lineup, Loop};
use crate::analysis::runs::Run;
use crate::analysis::ties::Departures;
use crate::text::format::{self, percent};
use crate::token::{ReplyContent, Spelling, TokenId};

#[derive(Serialize)]
struct Comparison {
    greedy: Entry,
    runs: Vec<Entry>,
    distinct: usize,
    greedy_probability: Option<f64>,
    greedy_log_probability: Option<f64>,
}

#[derive(Serialize)]
struct Entry {
    /// `None` for the greedy run.
    seed: Option<u64>,
    temperature: f64,
    ids: Vec<TokenId>,
    #[serde(flatten)]
    message: Arc<ReplyContent>,
    diverges_at: Option<usize>,
    r#loop: Option<Loop>,
    repetition: f64,
    mean_log_probability: Option<f64>,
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
];

/// `greedy`, `seed 7` or `T 0.70`.
pub fn name(index: usize, run: &Run, lineup: Lineup) -> String {
    match (index, lineup) {
        (0, _) => "greedy".into(),
        (_, Lineup::Seeds(_)) => format!("seed {}", run.settings.seed),
        (_, Lineup::Ladder) => format!("T {}", format::setting(run.settings.sampling.temperature())),
    }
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

pub fn report(request: &Request, all: &[Run], lineup: Lineup, length: usize) -> Result<Report> {
    let (greedy, runs) = all.split_first().context("there is no greedy run")?;
    let entry = |run: &Run| {
        let ids = run.ids();
        Entry {
            seed: Some(run.settings.seed),
            temperature: run.settings.sampling.temperature(),
            message: run.message(request.vocabulary),
            diverges_at: compare::divergence(greedy, run),
            r#loop: compare::find_loop(&ids),
            repetition: compare::repetition(&ids),
            mean_log_probability: compare::mean_log_probability(run),
            ids,
        }
    };
    let departures = Departures::of(greedy);
    let body = Comparison {
        greedy: Entry { seed: None, temperature: 0.0, ..entry(greedy) },
        runs: runs.iter().map(entry).collect(),
        distinct: compare::distinct(runs),
        greedy_probability: departures.as_ref().map(|departures| departures.stays),
        greedy_log_probability: departures.map(|departures| departures.log_stays),
    };

    let mut text = String::new();
    for (index, (run, entry)) in all.iter().zip([&body.greedy].into_iter().chain(&body.runs)).enumerate() {
        let name = name(index, run, lineup);
        let repeats = percent(entry.repetition);
        writeln!(
            text,
            "{name} · repetition {repeats} · mean log-probability {}",
            format::decimal(entry.mean_log_probability, 2)
        )?;
        let same = (index > 0).then(|| "the greedy text".to_owned());
        for note in departure(greedy, run, &request.spelling()).or(same).into_iter().chain(entry.r#loop.map(loop_note))
        {
            writeln!(text, "  ({note})")?;
        }
        writeln!(text, "  {}\n", request.said(run))?;
    }
    writeln!(text, "{}", summary(greedy, runs))?;
    request.report(
        json!({ "n": length, "runs": runs.len(), "ladder": lineup == Lineup::Ladder }),
        &body,
        Table::of_fields(&["greedy", "runs"], COLUMNS),
        &text,
    )
}
