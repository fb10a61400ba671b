//! At a near-tie: each contender's greedy continuation, side by side.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::flow::Flow;
use super::theme::{BOLD, PLAIN};
use crate::analysis::Job;
use crate::analysis::runs::Runs;
use crate::analysis::ties::{future_ids, rejoin};
use crate::token::Vocabulary;

/// The verdict goes on `edge`, once the runs are done.
pub fn draw(canvas: &mut Canvas, mut area: Rect, edge: Rect, runs: &Runs, vocabulary: &Vocabulary) {
    let theme = canvas.theme;
    let all = &runs.runs;
    // A column needs room for about forty cells of text.
    let narrowest = (40 / area.lines().max(1)).max(18) + 4;
    let futures: Vec<_> = all.iter().map(future_ids).collect();
    let columns = futures.len().min((area.cells() / narrowest).max(2));
    let width = area.cells() / columns;
    // The first other future that this one meets, and from which of its own tokens on.
    let meeting = |ours: usize| {
        let mut others = (0..futures.len()).filter(|&other| other != ours && runs.is_done());
        others.find_map(|other| Some((other, rejoin(&futures[ours], &futures[other])?.0)))
    };
    for (index, ids) in futures.iter().enumerate().take(columns) {
        let mut column = area.take_left(width);
        for cell in column.take_left(2).rows() {
            canvas.put(cell, "┃", theme.rank(index + 1));
        }
        column.take_right(1);
        let joined_from = meeting(index).map_or(usize::MAX, |(_, from)| from);
        let mut flow = Flow::of(vocabulary.label(ids[0]), theme.rank(index + 1).patch(BOLD));
        for (step, piece) in vocabulary.pieces(ids).into_iter().enumerate().skip(1) {
            flow.push(piece, if step >= joined_from { theme.dim } else { PLAIN });
        }
        flow.draw(canvas, column);
    }
    if runs.is_done() {
        let label = |index: usize| vocabulary.mention(futures[index][0]);
        let tokens = all.iter().map(|run| run.steps.len()).max().unwrap_or(0);
        let verdict = match (0..futures.len()).find_map(|index| Some((index, meeting(index)?.0))) {
            Some((first, second)) => format!("{} and {} meet again", label(first), label(second)),
            None => format!("still apart after {tokens} tokens"),
        };
        canvas.label(edge, &format!("{} greedy futures: {verdict}", futures.len()), theme.tie);
    }
}
