//! Writes the names and sentences that describe a greedy run and the runs that are compared with it.

use std::f64::consts::LN_2;

use crate::analysis::compare::{self, Comparison, Lineup, Loop};
use crate::analysis::runs::{Mode, Run};
use crate::analysis::sweep::{Point, Sweep};
use crate::analysis::ties::Departures;
use crate::text::format::{self, percent};
use crate::token::Spelling;

pub fn kind(run: &Run) -> &'static str {
    match run.mode {
        Mode::Greedy => "greedy",
        Mode::Draw | Mode::Isolated => "sampled",
        Mode::Beam => "beam",
        Mode::Given => "yours",
    }
}

/// Returns the name to show for a run. A sampled run is named like `seed 7` or `T 0.70`, by its seed or its
/// temperature. Any other run is named by its kind, such as `greedy`.
pub fn name(run: &Run, lineup: Lineup) -> String {
    match (run.mode, lineup) {
        (Mode::Draw, Lineup::Seeds(_)) => format!("seed {}", run.settings.seed),
        (Mode::Draw, Lineup::Ladder) => format!("T {}", format::setting(run.settings.sampling.temperature())),
        _ => kind(run).into(),
    }
}

/// Converts a mean log-probability into the mean surprise, in bits per token.
pub fn surprise(mean_log_probability: Option<f64>) -> Option<f64> {
    mean_log_probability.map(|mean| 0.0 - mean / LN_2)
}

/// Describes the first token at which `run` differs from the greedy run, with that token's rank, chance and gap.
/// Returns `None` if the runs don't differ.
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
    // The chance of sampling the greedy text depends on the settings. If the runs have different settings, such as
    // several temperatures, there is no single chance to report.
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

/// Returns sentences that compare the model's mean chance per token in the greedy run, the sampled runs and any beam
/// search. Returns `None` if some of the chances are unknown.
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
            // For a continuation that the user wrote, give the chance of the whole continuation. A mean per token would
            // make a long word look too likely, because its later tokens are almost certain.
            let whole = compare::mean_log_probability(run)? * run.steps.len() as f64;
            yours = format!("Your text's chance is {}. ", format::chance(whole));
        }
    }
    let last = parts.pop()?;
    let loops = compare::find_loop(&greedy.ids()).map(|found| format!(" Greedy loops from token {}.", found.start + 1));
    Some(format!("{yours}The model's mean chance is {} and {last}.{}", parts.join(", "), loops.unwrap_or_default()))
}

/// A sweep samples runs at several values of one setting. Returns a sentence that names the value whose runs are
/// closest in surprise to `yours`, a continuation that the user wrote.
pub fn nearest_to_yours(sweep: &Sweep, yours: &Run) -> Option<String> {
    let own = compare::mean_log_probability(yours)?;
    let distance = |point: Point| Some((point.value, (point.mean_log_probability? - own).abs()));
    let (value, _) = sweep.points().into_iter().filter_map(distance).min_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(format!("The runs' surprise is nearest to your text's at {} {value}.", sweep.swept.stage().name()))
}
