//! Every change to the tree's shape is noted, so that it can be taken back exactly.

use super::{NodeId, Tree};

#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    Attached(NodeId),
    /// From this place among its parent's children.
    Detached(NodeId, usize),
    /// The node's `next` was this before.
    Visited(NodeId, Option<NodeId>),
    Folded(NodeId),
}

/// Oldest first. They can be taken back only while none has come after them.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub(super) Vec<Change>);

impl Changes {
    pub fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

impl Tree {
    /// Those since the last call.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.journal)
    }

    /// Takes back all since `take_changes`, and then these. Gives the changes that would make these again.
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

    /// With all below it.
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
