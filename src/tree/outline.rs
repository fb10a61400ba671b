//! The tree as rows: each unbranched stretch is one.

use super::{NodeId, Tree};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub first: NodeId,
    /// A fork, a leaf, or the end of a prompt.
    pub last: NodeId,
    pub level: usize,
    /// The row that it hangs from.
    pub parent: Option<usize>,
    pub is_last_sibling: bool,
}

impl Tree {
    /// The last node of the stretch that `node` is in.
    pub fn stretch_end(&self, mut node: NodeId) -> NodeId {
        let prompt_end = self.root_of(node).prompt_end;
        while let ([only], false) = (&self[node].children[..], node == prompt_end) {
            node = *only;
        }
        node
    }

    /// Top to bottom, leaving out what is folded away if `folding`.
    pub fn outline(&self, folding: bool) -> Vec<Stretch> {
        let stretch = |first, level, parent, is_last_sibling| Stretch {
            first,
            last: self.stretch_end(first),
            level,
            parent,
            is_last_sibling,
        };
        let mut waiting: Vec<Stretch> = self.roots().map(|root| stretch(root.top, 0, None, true)).collect();
        waiting.reverse();
        let mut rows = Vec::new();
        while let Some(row) = waiting.pop() {
            if !(folding && self[row.last].folded) {
                let children = self[row.last].children.iter().rev().enumerate();
                waiting.extend(
                    children.map(|(index, &child)| stretch(child, row.level + 1, Some(rows.len()), index == 0)),
                );
            }
            rows.push(row);
        }
        rows
    }

    pub fn stretch_nodes(&self, stretch: &Stretch) -> Vec<NodeId> {
        let onward = |&node: &NodeId| self[node].children.first().copied().filter(|_| node != stretch.last);
        std::iter::successors(Some(stretch.first), onward).collect()
    }
}
