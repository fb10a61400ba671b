//! Moves the cursor through the text: drawing or picking a token, stepping back, jumping to near-ties, and undoing.

use std::sync::Arc;

use super::history::Direction;
use super::made_draw::MadeDraw;
use super::moves::Move;
use super::scoring::CHART;
use super::state::Workspace;
use crate::exploration::ViewState;
use crate::exploration::tree::{ChosenBy, Edge, NodeId};
use crate::scorer::Arithmetic;
use crate::session::tasks::slots::Status;

/// The most greedy tokens that one search for the next near-tie (the `n` key) adds beyond the end of the current path.
const SEEK_TOKENS: usize = 64;
/// The most moves through the text, such as draws, that may be queued while they wait for a chart. The limit keeps key
/// presses from piling up while the model is busy.
const MOST_WAITING: usize = 32;

pub fn queue(workspace: &mut Workspace, next: Move) {
    let has_failed = matches!(workspace.tasks.status(CHART.id), Some(Status::Failed(_)))
        || ((workspace.models.has_failed(workspace.model()) || workspace.is_cut_off(workspace.model()))
            && workspace.charts.live.is_none());
    if workspace.moves.waiting.len() < MOST_WAITING && !has_failed {
        workspace.moves.waiting.push_back(next);
    }
}

/// Carries out the first of the user's queued moves through the text, such as a draw, if the chart at the cursor is
/// ready. Returns true if a move was carried out, in which case the cursor may have moved.
pub fn make_next_move(workspace: &mut Workspace) -> bool {
    if workspace.draft.is_some() {
        return false;
    }
    let Some(&next) = workspace.moves.waiting.front() else { return false };
    if workspace.is_context_full() || workspace.is_reply_finished() {
        workspace.moves.stop();
        return false;
    }
    let Some(chart) = &workspace.charts.live else {
        if workspace.is_cut_off(workspace.model()) {
            workspace.moves.stop();
        }
        return false;
    };
    if workspace.capabilities().scores_every_token
        && let Some(problem) = chart.distribution.problem().map(str::to_owned)
    {
        workspace.moves.stop();
        workspace.complain(workspace.mask.apply(&problem));
        return false;
    }
    let selected = chart.selected;
    workspace.moves.waiting.pop_front();
    match next {
        Move::Draw | Move::WatchedDraw => draw(workspace, next == Move::WatchedDraw),
        Move::Take => take(workspace, selected, ChosenBy::Hand),
        Move::Seek { has_moved, tokens_left } => seek(workspace, has_moved, tokens_left),
    }
    true
}

fn draw(workspace: &mut Workspace, is_watched: bool) {
    let Some(mut chart) = workspace.charts.live.clone() else { return };
    let spelling = workspace.spelling_next();
    let before = workspace.document.cursor();
    take(
        workspace,
        chart.pick.0,
        if workspace.sampling().takes_the_best() { ChosenBy::Greedy } else { ChosenBy::Drawn },
    );
    chart.deal(false);
    let node = workspace.document.cursor();
    let is_watched = is_watched && workspace.moves.waiting.is_empty() && workspace.document.pins().is_empty();
    workspace.charts.last_draw = (node != before).then(|| MadeDraw::new(chart, spelling, node, is_watched));
    workspace.look.shows_next_draw = false;
}

fn take(workspace: &mut Workspace, rank: usize, how: ChosenBy) {
    let Some(chart) = &workspace.charts.live else { return };
    let token = chart.token_at(rank);
    let tree = workspace.document.tree();
    let cursor = workspace.document.cursor();
    // For a server, neartie splits the prompt into words and treats each as a token, because it doesn't have the
    // server's tokenizer. If the cursor is inside the prompt and the chosen token has the same text as the prompt's
    // next word, reuse that word's id, so that no duplicate branch is made.
    let vocabulary = workspace.vocabulary();
    let given =
        tree[cursor].children.iter().filter_map(|&child| tree[child].edge()).find(|edge| edge.how == ChosenBy::Given);
    let is_same_word = |given: &&Edge| {
        !workspace.capabilities().shows_tokenizer && vocabulary.bytes(given.token) == vocabulary.bytes(token)
    };
    let standing = Some(chart.scores().standing(token));
    let token = given.filter(is_same_word).map_or(token, |given| given.token);
    let edge = Edge { token, how, under: Some(workspace.settings().clone()), standing };
    let added = workspace.document.edit_tree().add(cursor, edge);
    let Some(child) = workspace.attempt(added) else { return workspace.moves.stop() };
    workspace.document.go(child);
    workspace.charts.last_draw = None;
    workspace.moves.is_playing &= !workspace.vocabulary().is_stop(token);
}

pub fn next_tie(workspace: &mut Workspace) {
    workspace.moves.is_playing = false;
    queue(workspace, Move::Seek { has_moved: false, tokens_left: SEEK_TOKENS });
}

fn seek(workspace: &mut Workspace, has_moved: bool, mut tokens_left: usize) {
    let tree = workspace.document.tree();
    let tie_gap = workspace.settings().tie_gap;
    let cursor = workspace.document.cursor();
    let may_be_tie = |node: NodeId| tree.summary(node).is_none_or(|summary| summary.is_tie(tie_gap));
    if has_moved && may_be_tie(cursor) {
        return;
    }
    let mut onward = std::iter::successors(tree[cursor].next, |&node| tree[node].next);
    let has_ended = tree[cursor]
        .edge()
        .is_some_and(|edge| edge.how != ChosenBy::Given && workspace.vocabulary().is_stop(edge.token));
    match onward.find(|&node| may_be_tie(node) || tree[node].next.is_none()) {
        Some(node) => workspace.document.go(node),
        None if tokens_left == 0 || has_ended => {
            return workspace.inform("No near-tie up to here. n looks further, and ] widens the threshold.");
        }
        None => {
            take(workspace, 1, ChosenBy::Greedy);
            tokens_left -= 1;
        }
    }
    if workspace.document.cursor() != cursor {
        workspace.moves.waiting.push_front(Move::Seek { has_moved: true, tokens_left });
    }
}

pub fn previous_tie(workspace: &mut Workspace) {
    let tree = workspace.document.tree();
    let tie_gap = workspace.settings().tie_gap;
    let is_tie = |&node: &NodeId| tree.summary(node).is_some_and(|summary| summary.is_tie(tie_gap));
    match tree.path(workspace.document.cursor()).into_iter().rev().skip(1).find(is_tie) {
        Some(node) => workspace.go(node),
        None => workspace.inform("No near-tie before this point."),
    }
}

/// Undoes or redoes one step, and returns the screens' state that the caller must restore with it. If there is no such
/// step, tells the user and returns `None`.
pub fn travel(workspace: &mut Workspace, direction: Direction) -> Option<Arc<ViewState>> {
    workspace.moves.stop();
    let Some((controls, view_state)) = workspace.document.travel(direction) else {
        workspace.inform(match direction {
            Direction::Undo => "There is nothing to undo.",
            Direction::Redo => "There is nothing to redo.",
        });
        return None;
    };
    workspace.controls = controls;
    workspace.moves.continued.clear();
    workspace.charts.last_draw = None;
    Some(view_state)
}

pub fn back(workspace: &mut Workspace) {
    workspace.moves.is_playing = false;
    if workspace.moves.waiting.pop_back().is_none()
        && let Some(parent) = workspace.document.tree()[workspace.document.cursor()].parent()
    {
        workspace.go(parent);
    }
}

/// Copies the path through the cursor, so that the copy is scored with `arithmetic`, and moves the cursor to the copy.
/// The copy goes under a separate root in the tree of paths, because each root has one arithmetic.
pub fn go_under(workspace: &mut Workspace, arithmetic: Arithmetic) {
    if workspace.document.has_text() && workspace.allows(&arithmetic) {
        let cursor = workspace.document.cursor();
        let copy = workspace.document.edit_tree().copy_under(cursor, arithmetic);
        if let Some(node) = workspace.attempt(copy) {
            workspace.go(node);
        }
    }
}
