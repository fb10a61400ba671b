//! Shows how the text would continue greedily after each contender in a near-tie.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::flow::Flow;
use super::theme::{BOLD, PLAIN};
use crate::analysis::runs::Run;
use crate::analysis::ties::{course_of, future_ids, rejoin};
use crate::token::Spelling;

/// Paints the greedy continuation after each contender in a near-tie. Once all the runs have finished, a label on the
/// border `edge` says whether the first two continuations converge on the same tokens.
pub fn draw(canvas: &mut Canvas, mut area: Rect, edge: Rect, runs: &[&Run], spelling: &Spelling) {
    let theme = canvas.theme;
    if runs.len() < 2 {
        return;
    }
    let is_done = runs.iter().all(|run| run.stop.is_some());
    let all: Vec<_> = runs.iter().map(|run| future_ids(run)).collect();
    // Give each continuation one row if they all fit. Otherwise put them in columns, each with space for about forty
    // cells of text.
    let is_stacked = area.lines() >= all.len();
    let narrowest = (40 / area.lines().max(1)).max(18) + 4;
    let futures = &all[..if is_stacked { all.len() } else { all.len().min((area.cells() / narrowest).max(2)) }];
    let width = area.cells() / futures.len();
    // Finds the first other continuation that converges with the continuation `ours`. Returns its index, and the
    // position in `ours` from which the two have the same tokens.
    let meeting = |ours: usize| {
        let mut others = (0..futures.len()).filter(|&other| other != ours && is_done);
        others.find_map(|other| Some((other, rejoin(&futures[ours], &futures[other])?.0)))
    };
    for (index, ids) in futures.iter().enumerate() {
        let mut column = if is_stacked { area.take_top(1) } else { area.take_left(width) };
        for cell in column.take_left(2).rows() {
            canvas.put(cell, "┃", theme.rank(index + 1));
        }
        column.take_right(1);
        let joined_from = meeting(index).map_or(usize::MAX, |(_, from)| from);
        let mut flow = Flow::of(spelling.label(ids[0]), theme.rank(index + 1).patch(BOLD));
        for (step, piece) in spelling.pieces(ids).into_iter().enumerate().skip(1) {
            flow.push(piece, if step >= joined_from { theme.dim } else { PLAIN });
        }
        flow.draw(canvas, column);
    }
    if is_done {
        let label = |index: usize| spelling.mention(futures[index][0]);
        let meet = course_of(&futures[0], &futures[1]);
        let hidden = all.len() - futures.len();
        let more = if hidden > 0 { format!(" ({hidden} more not shown)") } else { String::new() };
        canvas.label(edge, &format!("the texts after {} and {} {meet}{more}", label(0), label(1)), theme.tie);
    }
}
