//! Builds the view that compares the greedy run with sampled runs, a beam search and a continuation that the user
//! wrote.

use super::race_words::{departure, kind, loop_note, name};
use super::runs::RunRow;
use crate::analysis::beam::{BeamSearch, Dropped};
use crate::analysis::compare::{self, Comparison, Lineup};
use crate::analysis::runs::{Mode, Run};
use crate::text::format::{self, counted};
use crate::token::{Spelling, shared_start};

pub struct Lane {
    pub run: RunRow,
    pub mode: Mode,
    /// The model's own chance for each of the run's tokens, or `None` where a server didn't show it.
    pub trace: Vec<Option<f64>>,
    /// The index of the token at which the run starts to repeat itself, or `None` if it never does.
    pub loops_from: Option<usize>,
    /// The candidate texts that this run discarded, if it is a beam search and details are shown.
    pub dropped: Option<DroppedBeams>,
}

pub struct DroppedBeams {
    pub heading: String,
    /// For each candidate that the beam search discarded, its length and log-probability as one string, and its text as
    /// another. The most recently discarded comes first.
    pub beams: Vec<(String, String)>,
}

pub struct RaceView {
    pub lanes: Vec<Lane>,
    /// The number of tokens that the longest run will have once all the runs are finished.
    pub length: usize,
}

impl RaceView {
    /// Makes the view of the runs in `comparison`. `spelling` turns tokens into display strings, and must already have
    /// been given the prompt as the preceding text. If `with_details` is true, each run is shown with its seed, how
    /// much it repeats itself, and its mean log-probability.
    pub fn of(comparison: &Comparison, lineup: Lineup, spelling: &Spelling, with_details: bool) -> Self {
        let greedy = &comparison.runs.runs[0];
        // `Lineup::Ladder` makes one run at each of several temperatures. The first of those equals the greedy run, so
        // the greedy run itself is skipped.
        let first = usize::from(lineup == Lineup::Ladder);
        let lane = |(index, run): (usize, &Run)| {
            let ids = run.ids();
            let leaves = departure(greedy, run, spelling);
            let looping = compare::find_loop(&ids);
            let shared = if index <= first { 0 } else { shared_start(&greedy.ids(), &ids) };
            let text = RunRow::new(index, &ids, spelling, shared, leaves.is_some(), looping);
            let row = RunRow {
                name: if with_details || lineup == Lineup::Ladder { name(run, lineup) } else { kind(run).into() },
                detail: if index <= first {
                    looping.map(loop_note)
                } else {
                    leaves.or(Some("keeps to the greedy text".into()))
                },
                figures: if with_details { figures(run) } else { String::new() },
                ..text
            };
            let dropped = match &comparison.beam {
                Some(search) if with_details && run.mode == Mode::Beam => Some(dropped(search, spelling)),
                _ => None,
            };
            Lane {
                run: row,
                mode: run.mode,
                trace: compare::trace(run),
                loops_from: looping.map(|it| it.start),
                dropped,
            }
        };
        let lanes: Vec<Lane> = comparison.rows().enumerate().skip(first).map(lane).collect();
        Self { length: lanes.iter().map(|lane| lane.trace.len()).fold(greedy.length, usize::max), lanes }
    }
}

fn figures(run: &Run) -> String {
    let mean = compare::mean_log_probability(run).map(|mean| mean.clamp(-99.0, 0.0));
    format!("{:4.0}% {:>6}", 100.0 * compare::repetition(&run.ids()), format::decimal(mean, 2))
}

fn dropped(search: &BeamSearch, spelling: &Spelling) -> DroppedBeams {
    const MOST_LISTED: usize = 40;
    let all = search.dropped();
    let winner = format::decimal(search.best().map(|beam| beam.log_probability), 1);
    let listed = |beam: &Dropped| {
        let figures = format!("token {:<3} {:>7}  ", beam.ids.len(), format::decimal(beam.log_probability, 1));
        (figures, spelling.pieces(&beam.ids).concat())
    };
    DroppedBeams {
        heading: format!(
            "{} dropped {}, the latest first. The winner's log p is {winner}.",
            counted(search.width, "beam"),
            counted(all.len(), "text")
        ),
        beams: all.iter().rev().take(MOST_LISTED).map(listed).collect(),
    }
}
