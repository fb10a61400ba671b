//! At a near-tie: each contender's greedy continuation, side by side.

use ratatui::layout::Rect;

use super::flow::Flow;
use crate::analysis::runs::Run;
use crate::analysis::ties::{future_ids, rejoin};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut};
use crate::tui::lanes::{Lane, Status};
use crate::tui::theme::{BOLD, PLAIN};

pub fn are_due(app: &App) -> bool {
    app.lanes[Lane::Futures].task.is_some()
}

/// The verdict goes on `edge`.
pub fn draw(canvas: &mut Canvas, app: &App, mut area: Rect, edge: Rect) {
    let (theme, vocabulary, slot) = (canvas.theme, app.vocabulary(), &app.lanes[Lane::Futures]);
    let Some(all) = slot.runs().map(|runs| &runs.runs) else { return };
    // A column needs room for about sixty cells of text.
    let narrowest = (60 / area.lines().max(1)).max(18) + 4;
    let futures: Vec<_> = all.iter().take((area.cells() / narrowest).max(2)).map(future_ids).collect();
    let width = area.cells() / futures.len();
    let meeting = |a: &[u32], b: &[u32]| rejoin(a, b).filter(|_| slot.status == Status::Done);
    for (index, ids) in futures.iter().enumerate() {
        let mut column = area.take_left(width);
        for cell in column.take_left(2).rows() {
            canvas.put(cell, "┃", theme.rank(index + 1));
        }
        column.take_right(1);
        let joined_from = futures
            .get(usize::from(index == 0))
            .and_then(|other| meeting(ids, other))
            .map_or(usize::MAX, |(ours, _)| ours);
        let mut flow = Flow::of(vocabulary.label(ids[0]), theme.rank(index + 1).patch(BOLD));
        for (step, piece) in vocabulary.pieces(ids).into_iter().enumerate().skip(1) {
            flow.push(piece, if step >= joined_from { theme.dim } else { PLAIN });
        }
        flow.draw(canvas, column);
    }
    if let (Status::Done, [first, second, ..]) = (&slot.status, &futures[..]) {
        let tokens = all.iter().map(|run: &Run| run.steps.len()).max().unwrap_or(0);
        let verdict = if meeting(first, second).is_some() {
            "meet again".into()
        } else {
            format!("are still apart after {tokens} tokens")
        };
        let who = if all.len() > 2 {
            format!("{} greedy futures: the first two", all.len())
        } else {
            "The two greedy futures".into()
        };
        canvas.label(edge, &format!("{who} {verdict}"), theme.tie);
    }
}
