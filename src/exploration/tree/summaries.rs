//! Stores a summary of the next-token scores (the top tokens and their gaps) at each node of the tree of paths.
//! Summaries of the scores after penalties, a bias or a schema are kept separately and aren't saved, because they are
//! valid only for the current settings.

use std::collections::HashMap;

use super::{NodeId, Tree};
use crate::analysis::scan::Scan;
use crate::sampling::{Sampling, Summary};

#[derive(Clone, Debug, Default)]
pub(super) struct Adjusted {
    /// The greedy sampling settings under which the top tokens in `summaries` were computed. It is `None` if no
    /// penalty, bias or schema changes the scores.
    under: Option<Sampling>,
    summaries: HashMap<NodeId, Summary>,
}

impl Adjusted {
    pub(super) fn forget(&mut self) {
        self.summaries.clear();
    }
}

impl Tree {
    /// Makes `Tree::summary`, which returns a node's top next tokens, give the scores after the penalties, bias and
    /// schema that greedy generation applies under `sampling`. Any top tokens that were stored for other such settings
    /// are discarded.
    pub fn adjust_to(&mut self, sampling: &Sampling) {
        let under = Some(sampling.to_greedy()).filter(Sampling::adjusts);
        if under != self.adjusted.under {
            self.adjusted = Adjusted { under, summaries: HashMap::new() };
        }
    }

    /// Returns the top tokens and their gaps for the position after `node`, with the current penalties, bias and schema
    /// applied. Returns `None` if those scores aren't known yet.
    pub fn summary(&self, node: NodeId) -> Option<&Summary> {
        if self.adjusted.under.is_some() { self.adjusted.summaries.get(&node) } else { self[node].summary.as_ref() }
    }

    /// Stores `summary`, the top tokens and their gaps for the position after `node`. It must describe the scores after
    /// the penalties, bias and schema that greedy generation applies under `sampling`.
    pub fn note(&mut self, node: NodeId, summary: &Summary, sampling: &Sampling) {
        self[node].summary = Some(summary.own().clone());
        if self.adjusted.under == Some(sampling.to_greedy()) {
            self.adjusted.summaries.insert(node, summary.clone());
        }
    }

    /// Copies into the tree the results that `scan` has so far. `scan` scores each position on the path from the root
    /// to `end`. That gives each node its top next tokens, and each token its rank and chance.
    pub fn record(&mut self, end: NodeId, scan: &Scan) {
        let path = self.path(end);
        for (position, &node) in path.iter().enumerate() {
            let Some(reading) = scan.at(0, position) else { continue };
            self.note(node, &reading.summary, &scan.sampling);
            if let Some(&child) = path.get(position + 1) {
                self.set_standing(child, reading.standing);
            }
        }
    }
}
