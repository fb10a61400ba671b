//! The tree as rows: each unbranched segment is one.

use super::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub first: NodeId,
    /// A fork, a leaf, or the end of a prompt.
    pub last: NodeId,
    /// The row that it hangs from.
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

    /// Top to bottom.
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
