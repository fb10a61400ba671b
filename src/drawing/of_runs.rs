//! Lays out three views of many runs for slides and pages: the greedy run beside sampled runs, the outputs of a
//! repeated request, and the results over a range of values of one setting (a sweep).

use super::{Body, Ink, Lanes, Panel, Piece, PieceKind, Plot, Series, Trace};
use crate::analysis::runs::Mode;
use crate::text::format::counted;
use crate::view::exhibit::Extent;
use crate::view::outputs::OutputsView;
use crate::view::race::{Lane, RaceView};
use crate::view::runs::{Role, RunRow, RunToken};
use crate::view::sweep::{SweepView, SweptFigure, SweptValue};

/// The most runs that a slide has room for.
const MOST_LANES: usize = 6;

/// Returns a run's text without its first `skipped` tokens. `◆` marks where the run first differs from the run that it
/// is compared with, and `↻` marks where it starts to repeat itself.
fn text(run: &RunRow, skipped: usize) -> Vec<Piece> {
    if let Some(why) = &run.folded {
        return vec![Piece::new(why, PieceKind::Dim)];
    }
    let mut pieces = vec![Piece::new(if skipped > 0 { "…" } else { "" }, PieceKind::Dim)];
    let mut laps = 0;
    for RunToken { text, role, starts_lap } in &run.tokens[skipped..] {
        laps += usize::from(*starts_lap);
        let glyph = match role {
            Role::Fork => "◆",
            _ if *starts_lap && laps == 1 => "↻",
            _ => "",
        };
        let mut word = &text[..];
        if !glyph.is_empty() {
            word = text.strip_prefix(' ').unwrap_or(text);
            pieces.push(Piece::new(
                format!("{}{glyph}", &text[..text.len() - word.len()]),
                PieceKind::Strong(Ink::Orange),
            ));
        }
        pieces.push(Piece::new(word, if laps > 1 { PieceKind::Dim } else { PieceKind::Plain }));
    }
    pieces
}

/// Lays out the runs in `lanes` one below the other. A slide shows at most `MOST_LANES` of them, followed by a line
/// that says how many were left out.
fn lanes(mut lanes: Vec<Trace>, noun: &str, extent: Extent) -> Vec<Body> {
    let more = if extent == Extent::Slide { lanes.len().saturating_sub(MOST_LANES) } else { 0 };
    lanes.truncate(lanes.len() - more);
    let more = (more > 0).then(|| Body::aside(format!("and {}", counted(more, noun))));
    [Body::Lanes(Lanes { lanes })].into_iter().chain(more).collect()
}

pub fn race(view: &RaceView, extent: Extent) -> Vec<Body> {
    let trace = |lane: &Lane| Trace {
        name: lane.run.name.clone(),
        text: text(&lane.run, 0),
        detail: lane.run.detail.clone().unwrap_or_default(),
        chances: lane.trace.clone(),
        ink: match lane.mode {
            Mode::Greedy | Mode::Beam => Ink::Blue,
            Mode::Draw | Mode::Isolated => Ink::Orange,
            Mode::Given => Ink::Text,
        },
    };
    let mut runs: Vec<&Lane> = view.lanes.iter().collect();
    // If a slide can't fit all the runs, move the sampled runs to the end. They are then the ones left out, and not the
    // beam search's result or a continuation that the user wrote.
    if extent == Extent::Slide && runs.len() > MOST_LANES {
        runs.sort_by_key(|lane| lane.mode == Mode::Draw);
    }
    lanes(runs.into_iter().map(trace).collect(), "more run", extent)
}

pub fn outputs(view: &OutputsView, extent: Extent) -> Vec<Body> {
    let trace = |row: &RunRow| {
        // On a slide, skip most of the opening tokens that this reply shares with another reply, so that the first
        // token at which they differ is visible.
        let skipped = if extent == Extent::Slide { row.shared().saturating_sub(8) } else { 0 };
        let detail = [Some(&row.aside).filter(|aside| !aside.is_empty()), row.detail.as_ref()];
        let detail = detail.into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
        Trace { name: row.name.clone(), text: text(row, skipped), detail, chances: Vec::new(), ink: Ink::Blue }
    };
    let headline = vec![
        Piece::new(&view.headline, PieceKind::Strong(Ink::Orange)),
        Piece::new(format!(" {}", view.subline), PieceKind::Plain),
    ];
    [vec![Body::Words(headline)], lanes(view.rows.iter().map(trace).collect(), "more output", extent)].concat()
}

pub fn sweep(view: &SweepView) -> Body {
    let panel = |measure: &SweptFigure| {
        let point = |(&value, reading): (&f64, &SweptValue)| {
            if let SweptValue::Known(figure) = *reading { Some((value, figure)) } else { None }
        };
        let plot = Plot {
            series: vec![Series {
                name: String::new(),
                points: view.values.iter().zip(&measure.readings).filter_map(point).collect(),
            }],
            across: view.setting,
            ticks: view.values.iter().copied().step_by(if view.values.len() % 2 == 1 { 2 } else { 3 }).collect(),
            top: measure.top,
            level: measure.yours.map(|level| ("yours".into(), level)),
            ..Plot::default()
        };
        Panel { heading: measure.title.into(), body: Body::Plot(plot) }
    };
    Body::Panels(vec![panel(&view.repetition), panel(&view.surprise)])
}
