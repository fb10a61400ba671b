//! Records every change to the shape of the tree of paths, so that the change can be undone exactly.

use super::{NodeId, Tree};

#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Attached(NodeId),
    /// Records that this node was removed from the tree of paths. The number is the index that it had among its
    /// parent's children.
    Detached(NodeId, usize),
    /// Records that this node's `next` field, which is the child that the user last visited, was changed. The second
    /// value is what `next` was before.
    Visited(NodeId, Option<NodeId>),
    Folded(NodeId),
}

/// A list of changes to the tree, oldest first. They can be undone only after all later changes have been undone.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub(super) Vec<Change>);

impl Changes {
    pub fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

impl Tree {
    /// Returns the changes that were made to the tree since the last call, and clears the record of them.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.journal)
    }

    /// Undoes any changes made since the last call of `take_changes`, and then undoes `changes`. Returns a list that
    /// redoes `changes` when it is passed to `revert` in turn.
    pub fn revert(&mut self, mut changes: Changes) -> Changes {
        let mut since = self.take_changes();
        self.take_back(&mut since);
        self.take_changes();
        self.take_back(&mut changes);
        self.take_changes()
    }

    fn take_back(&mut self, changes: &mut Changes) {
        while let Some(change) = changes.0.pop() {
            match change {
                Change::Attached(node) => self.detach(node),
                Change::Detached(node, place) => self.attach(node, place),
                Change::Visited(node, next) => self.set_next(node, next),
                Change::Folded(node) => self.toggle_fold(node),
            }
        }
    }

    /// Puts `node` and all its descendants into the tree, with `node` at index `place` among its parent's children.
    pub(super) fn attach(&mut self, node: NodeId, place: usize) {
        self.reachable += self.below(node).count();
        let root = self[node].root;
        match self[node].parent() {
            Some(parent) => self[parent].children.insert(place, node),
            None => self.roots[root].deleted = false,
        }
        self.journal.0.push(Change::Attached(node));
    }

    pub(super) fn detach(&mut self, node: NodeId) {
        self.reachable -= self.below(node).count();
        let root = self[node].root;
        let mut place = 0;
        match self[node].parent() {
            Some(parent) => {
                place = self[parent].children.iter().take_while(|&&child| child != node).count();
                self[parent].children.remove(place);
            }
            None => self.roots[root].deleted = true,
        }
        self.journal.0.push(Change::Detached(node, place));
    }

    pub(super) fn set_next(&mut self, node: NodeId, next: Option<NodeId>) {
        let before = std::mem::replace(&mut self[node].next, next);
        self.journal.0.extend((before != next).then_some(Change::Visited(node, before)));
    }

    pub fn toggle_fold(&mut self, node: NodeId) {
        self[node].folded ^= true;
        self.journal.0.push(Change::Folded(node));
    }
}
