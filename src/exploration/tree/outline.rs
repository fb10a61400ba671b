//! Lists the tree of paths as the rows of an outline. Each row is a segment, which is a chain of nodes without a fork.

use super::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub first: NodeId,
    /// The last node of this segment, which is a chain of tree nodes without a fork. That node is a fork, a leaf, or
    /// the end of a prompt.
    pub last: NodeId,
    /// The tree is listed as an outline of segments, which are chains of nodes without a fork. This is the index, in
    /// that list, of the segment that this segment branches from. It is `None` for a segment that starts at a root.
    pub parent: Option<usize>,
}

impl Tree {
    fn segment(&self, first: NodeId, parent: Option<usize>) -> Segment {
        let prompt_end = self.root_of(first).prompt_end;
        let mut last = first;
        while let ([only], false) = (&self[last].children[..], last == prompt_end) {
            last = *only;
        }
        Segment { first, last, parent }
    }

    /// Returns the tree's segments (chains of nodes without a fork) in depth-first order, which is the order in which
    /// they are listed.
    pub fn outline(&self) -> Vec<Segment> {
        let mut waiting: Vec<Segment> = self.roots().map(|root| self.segment(root.top, None)).collect();
        waiting.reverse();
        let mut rows = Vec::new();
        while let Some(row) = waiting.pop() {
            waiting.extend(self[row.last].children.iter().rev().map(|&child| self.segment(child, Some(rows.len()))));
            rows.push(row);
        }
        rows
    }

    pub fn segment_nodes(&self, segment: &Segment) -> Vec<NodeId> {
        let onward = |&node: &NodeId| self[node].children.first().copied().filter(|_| node != segment.last);
        std::iter::successors(Some(segment.first), onward).collect()
    }
}
