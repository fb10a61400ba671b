//! The tree as rows: each unbranched segment is one.

use super::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Segment {
    pub first: NodeId,
    /// A fork, a leaf, or the end of a prompt.
    pub last: NodeId,
    pub level: usize,
    /// The row that it hangs from.
    pub parent: Option<usize>,
    pub is_last_sibling: bool,
}

impl Tree {
    /// The last node of the segment that `node` is in.
    pub fn segment_end(&self, mut node: NodeId) -> NodeId {
        let prompt_end = self.root_of(node).prompt_end;
        while let ([only], false) = (&self[node].children[..], node == prompt_end) {
            node = *only;
        }
        node
    }

    /// Top to bottom, leaving out what is folded away if `folding`.
    pub fn outline(&self, folding: bool) -> Vec<Segment> {
        let segment = |first, level, parent, is_last_sibling| Segment {
            first,
            last: self.segment_end(first),
            level,
            parent,
            is_last_sibling,
        };
        let mut waiting: Vec<Segment> = self.roots().map(|root| segment(root.top, 0, None, true)).collect();
        waiting.reverse();
        let mut rows = Vec::new();
        while let Some(row) = waiting.pop() {
            if !(folding && self[row.last].folded) {
                let children = self[row.last].children.iter().rev().enumerate();
                waiting.extend(
                    children.map(|(index, &child)| segment(child, row.level + 1, Some(rows.len()), index == 0)),
                );
            }
            rows.push(row);
        }
        rows
    }

    pub fn segment_nodes(&self, segment: &Segment) -> Vec<NodeId> {
        let onward = |&node: &NodeId| self[node].children.first().copied().filter(|_| node != segment.last);
        std::iter::successors(Some(segment.first), onward).collect()
    }
}
