//! Builds the view that lists the different outputs of a request that was sent many times.

use super::runs::RunRow;
use crate::analysis::Job;
use crate::analysis::repeat::{self, Output};
use crate::analysis::runs::Runs;
use crate::analysis::verdict::drift;
use crate::text::format::{self, counted};
use crate::token::Spelling;

pub struct OutputsView {
    /// The view's heading, which says how many different outputs there are.
    pub headline: String,
    /// The text that follows the heading. It gives the number of runs, and how many tokens all the outputs share at
    /// their start.
    pub subline: String,
    /// One row for each output, the commonest first.
    pub rows: Vec<RunRow>,
}

impl OutputsView {
    /// Makes the view that lists the different replies among the runs in `all`. `spelling` turns tokens into display
    /// strings, and must already have been given the prompt as the preceding text. If `with_details` is true, each
    /// reply is shown with its hash.
    pub fn of(all: &Runs, spelling: &Spelling, with_details: bool) -> Self {
        let outputs = repeat::outputs(&all.runs);
        let distinct = repeat::distinct(&outputs);
        let so_far = if all.is_done() { "" } else { " so far" };
        let row = |(index, output): (usize, &Output)| {
            let shared = output.fork.as_ref().map_or(0, |fork| fork.step);
            RunRow {
                name: format!("{} ×", output.count),
                aside: if with_details { repeat::hash(&output.ids)[..8].into() } else { String::new() },
                detail: output.fork.as_ref().map(|fork| {
                    let other = repeat::hash(&outputs[fork.from].ids);
                    let cause = fork.cause(output.run.is_greedy(), spelling);
                    format!("leaves {} at token {}: {cause}", &other[..8], fork.step + 1)
                }),
                ..RunRow::new(index, &output.ids, spelling, shared, output.fork.is_some(), None)
            }
        };
        Self {
            headline: counted(distinct, if distinct == 1 { "output" } else { "different output" }) + so_far,
            subline: format!(
                "in {}; all share the first {}",
                counted(all.runs.iter().filter(|run| run.has_reply()).count(), "run"),
                counted(repeat::shared_prefix(&outputs), "token")
            ),
            rows: outputs.iter().enumerate().map(row).collect(),
        }
    }
}

pub const BUSY_NOTE: &str =
    "A busy server adds its numbers in changing orders. Its load is simulated; the rounding is real.";

/// Returns sentences on how much a server's log-probabilities drifted between the runs, and on any requests that
/// failed.
pub fn drift_in_words(runs: &Runs) -> String {
    let drift = match (drift(&runs.runs), runs.runs.iter().find_map(|run| run.lacks_figures.as_deref())) {
        (None, None) => "No two runs have log-probabilities to compare.".into(),
        (None | Some(0.0), Some(why)) => format!("The drift is unknown: {why}."),
        (Some(0.0), None) => "After the same text, the log-probabilities were equal in every run.".into(),
        (drift, _) => {
            format!("After the same text, a token's log-probability drifted by up to {}.", format::gap(drift))
        }
    };
    match &runs.requests.failures[..] {
        [] => drift,
        all @ [(_, why), ..] => format!("{drift} Left out: {} that failed ({why}).", counted(all.len(), "request")),
    }
}

/// Says how many runs gave no answer, and why. Gives `None` if every run has one.
pub fn unanswered_in_words(runs: &Runs) -> Option<String> {
    let sentence = |(why, runs): (&str, usize)| format!("{} gave no answer: {why}.", counted(runs, "run"));
    Some(runs.unanswered().into_iter().map(sentence).collect::<Vec<_>>().join(" ")).filter(|words| !words.is_empty())
}
