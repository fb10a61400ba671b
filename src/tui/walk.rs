//! Moving through the tree and changing it.

use super::app::App;
use super::lanes::{Lane, Status};
use crate::exploration::tree::{Edge, How, NodeId};

/// How far past the end of the line `n` follows the greedy path.
const SEEK_TOKENS: usize = 64;
/// Keys held down while the model is away don't pile up beyond this.
const WAITING_STEPS: usize = 32;

/// A step that needs the chart, which may not be there yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Draw,
    Take,
    Seek { has_moved: bool, tokens_left: usize },
}

impl App {
    pub(super) fn intend(&mut self, intent: Move) {
        if self.intents.len() < WAITING_STEPS && !matches!(self.lanes[Lane::Chart].status, Status::Failed(_)) {
            self.intents.push_back(intent);
        }
    }

    pub(super) fn halt(&mut self) {
        self.playing = false;
        self.intents.clear();
    }

    pub(super) fn go(&mut self, node: NodeId) {
        self.halt();
        self.work.go(node);
    }

    /// Carries out the first waiting step, if it can be. True if the cursor may have moved.
    pub(super) fn follow_intent(&mut self) -> bool {
        let Some(&intent) = self.intents.front().filter(|_| !self.is_editing()) else { return false };
        if self.is_context_full() {
            self.halt();
            return false;
        }
        let Some(chart) = &self.chart else { return false };
        let (pick, selected) = (chart.pick.0, chart.selected);
        self.intents.pop_front();
        match intent {
            Move::Draw => self.take(pick, if self.settings().sampling.is_greedy() { How::Greedy } else { How::Drawn }),
            Move::Take => self.take(selected, How::Hand),
            Move::Seek { has_moved, tokens_left } => self.seek(has_moved, tokens_left),
        }
        true
    }

    fn take(&mut self, rank: usize, how: How) {
        let Some(chart) = &self.chart else { return };
        let token = chart.scores().at_rank(rank);
        let edge = Edge { token, how, under: Some(self.settings()), standing: Some(chart.scores().standing(token)) };
        let added = self.work.tree.add(self.work.cursor, edge);
        let Some(child) = self.attempt(added) else { return self.halt() };
        self.work.go(child);
        self.work.is_real = true;
        self.playing &= !self.vocabulary().is_stop(token);
    }

    pub(super) fn next_tie(&mut self) {
        self.playing = false;
        self.intend(Move::Seek { has_moved: false, tokens_left: SEEK_TOKENS });
    }

    fn seek(&mut self, has_moved: bool, mut tokens_left: usize) {
        let (tree, tie_gap, cursor) = (&self.work.tree, self.settings().tie_gap, self.work.cursor);
        let may_be_tie = |node: NodeId| tree[node].summary.as_ref().is_none_or(|summary| summary.is_tie(tie_gap));
        if has_moved && may_be_tie(cursor) {
            return;
        }
        let onward = std::iter::successors(tree[cursor].next, |&node| tree[node].next);
        let has_ended =
            tree[cursor].edge().is_some_and(|edge| edge.how != How::Given && self.vocabulary().is_stop(edge.token));
        match { onward }.find(|&node| may_be_tie(node) || tree[node].next.is_none()) {
            Some(node) => self.work.go(node),
            None if tokens_left == 0 || has_ended => {
                return self.inform("No near-tie up to here. n looks further, and ] widens the threshold.");
            }
            None => {
                self.take(1, How::Greedy);
                tokens_left -= 1;
            }
        }
        if self.work.cursor != cursor {
            self.intents.push_front(Move::Seek { has_moved: true, tokens_left });
        }
    }

    pub(super) fn previous_tie(&mut self) {
        let (tree, tie_gap) = (&self.work.tree, self.settings().tie_gap);
        let is_tie = |&node: &NodeId| tree[node].summary.as_ref().is_some_and(|summary| summary.is_tie(tie_gap));
        match tree.path(self.work.cursor).into_iter().rev().skip(1).find(is_tie) {
            Some(node) => self.go(node),
            None => self.inform("No near-tie before this point."),
        }
    }

    pub(super) fn back(&mut self) {
        self.playing = false;
        if self.intents.pop_back().is_none() {
            self.work.tree[self.work.cursor].parent().into_iter().for_each(|parent| self.go(parent));
        }
    }

    pub(super) fn select_row(&mut self, by: isize) {
        let (rows, last) = (self.work.tree.outline(true), self.work.tree.segment_end(self.work.cursor));
        let row = rows.iter().position(|row| row.last == last).unwrap_or(0);
        self.go(rows[row.saturating_add_signed(by).min(rows.len() - 1)].last);
    }

    pub(super) fn fold(&mut self) {
        let last = self.work.tree.segment_end(self.work.cursor);
        let node = &mut self.work.tree[last];
        node.folded = !node.folded && !node.children.is_empty();
        self.work.edits += 1;
    }

    pub(super) fn remove(&mut self) {
        let (tree, last) = (&self.work.tree, self.work.tree.segment_end(self.work.cursor));
        let Some(row) = tree.outline(true).into_iter().find(|row| row.last == last).filter(|_| self.work.has_text())
        else {
            return;
        };
        let top = tree.root_of(last).top;
        let refuge = match tree[row.first].edge() {
            Some(edge) if edge.how != How::Given => tree[row.first].parent(),
            _ => tree.roots().filter(|root| root.top != top).last().map(|root| root.prompt_end),
        };
        let Some(refuge) = refuge else {
            return self.inform("This is the only prompt, so it stays. e starts another.");
        };
        let before = tree.len();
        self.go(refuge);
        self.growing = None;
        let gone = self.work.tree.delete(row.first);
        self.work.deleted.push(gone);
        self.work.is_real = true;
        self.inform(format!(
            "Deleted {}. u brings them back.",
            crate::text::format::counted(before - self.work.tree.len(), "node")
        ));
    }

    pub(super) fn undo(&mut self) {
        let Some(&gone) = self.work.deleted.last() else { return self.inform("Nothing has been deleted.") };
        let restored = self.work.tree.restore(gone);
        if let Some(node) = self.attempt(restored) {
            self.work.deleted.pop();
            self.go(self.work.tree.segment_end(node));
        }
    }
}
