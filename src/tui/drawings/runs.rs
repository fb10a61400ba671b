//! The race, the sweep, and the outputs of a repeated request.

use crate::analysis::compare::{self, Comparison, Lineup};
use crate::analysis::repeat::Output;
use crate::analysis::runs::{Mode, Run};
use crate::drawing::{Body, Ink, Panel, Piece, PieceKind, Plot, Race, Series, Trace};
use crate::report::compare::{kind, name};
use crate::text::format::counted;
use crate::text::mask;
use crate::token::{Spelling, TokenId};
use crate::tui::widgets::sweep::{Measure, REPETITION, SURPRISE, SweepView};

const MOST_LANES: usize = 6;

/// From `marked` on, a token is set apart by this glyph.
fn text(ids: &[TokenId], spelling: &Spelling, marked: Option<(usize, &str)>, after: PieceKind) -> Vec<Piece> {
    let pieces = spelling.pieces(ids);
    if pieces.iter().any(|piece| piece.contains(mask::GLYPH)) {
        return vec![Piece::new(format!("{} folded away, as it has a masked word", mask::GLYPH), PieceKind::Dim)];
    }
    let Some((start, glyph)) = marked else { return vec![Piece::new(pieces.concat(), PieceKind::Plain)] };
    let (before, rest) = pieces.split_at(start.min(pieces.len()));
    let mark = Piece::new(format!(" {glyph}"), PieceKind::Strong(Ink::Orange));
    vec![Piece::new(before.concat(), PieceKind::Plain), mark, Piece::new(rest.concat(), after)]
}

/// With a word on any that it leaves out.
fn lanes(mut lanes: Vec<Trace>, noun: &str) -> Vec<Body> {
    let more = lanes.drain(lanes.len().min(MOST_LANES)..).count();
    let more =
        (more > 0).then(|| Body::Words(vec![Piece::new(format!("and {}", counted(more, noun)), PieceKind::Dim)]));
    [Body::Race(Race { lanes })].into_iter().chain(more).collect()
}

pub fn race(comparison: &Comparison, lineup: Lineup, spelling: &Spelling) -> Vec<Body> {
    let lane = |run: &Run| {
        let ids = run.ids();
        Trace {
            name: if lineup == Lineup::Ladder { name(run, lineup) } else { kind(run).into() },
            text: text(
                &ids,
                spelling,
                compare::find_loop(&ids).map(|found| (found.start + found.period, "↻")),
                PieceKind::Dim,
            ),
            chances: compare::trace(run),
            ink: match run.mode {
                Mode::Greedy | Mode::Beam => Ink::Blue,
                Mode::Draw | Mode::Isolated => Ink::Orange,
                Mode::Given => Ink::Text,
            },
        }
    };
    // The ladder's first rung repeats the greedy run.
    let mut runs: Vec<&Run> = comparison.rows().skip(usize::from(lineup == Lineup::Ladder)).collect();
    // The beam and yours stay, where samples must give way.
    if runs.len() > MOST_LANES {
        runs.sort_by_key(|run| run.mode == Mode::Draw);
    }
    lanes(runs.into_iter().map(lane).collect(), "more run")
}

pub fn outputs(outputs: &[Output], spelling: &Spelling) -> Vec<Body> {
    let lane = |output: &Output| {
        let parts_at = output.fork.as_ref().map(|fork| fork.step);
        // A long shared start gives way, so that the fork is in view.
        let skipped = parts_at.map_or(0, |step| step.saturating_sub(8));
        let after = spelling.after(&output.ids[..skipped]);
        let mut pieces =
            text(&output.ids[skipped..], &after, parts_at.map(|step| (step - skipped, "◆")), PieceKind::Plain);
        pieces.insert(0, Piece::new(if skipped > 0 { "…" } else { "" }, PieceKind::Dim));
        Trace { name: format!("{} ×", output.count), text: pieces, chances: Vec::new(), ink: Ink::Blue }
    };
    lanes(outputs.iter().map(lane).collect(), "more output")
}

pub fn sweep(view: &SweepView) -> Body {
    let values = view.swept.values();
    let panel = |measure: &Measure| {
        let points = view.points.iter().filter_map(|point| Some((point.value, (measure.of_point)(point)?))).collect();
        let plot = Plot {
            series: vec![Series { name: String::new(), points }],
            across: view.swept.stage().name(),
            ticks: values.iter().copied().step_by(if values.len() % 2 == 1 { 2 } else { 3 }).collect(),
            top: view.top(measure),
            unit: "",
            marker: None,
            level: view.yours.and_then(measure.of_run).map(|level| ("yours".into(), level)),
        };
        Panel { heading: measure.title.into(), body: Body::Plot(plot) }
    };
    Body::Panels(vec![panel(&REPETITION), panel(&SURPRISE)])
}
