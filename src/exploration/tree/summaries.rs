//! The figures at each node. Those after penalties and bias hold for one setting only, and aren't saved.

use std::collections::HashMap;

use super::{NodeId, Tree};
use crate::analysis::scan::Scan;
use crate::sampling::{Sampling, Summary};

#[derive(Clone, Debug, Default)]
pub(super) struct Adjusted {
    /// `None` without any penalty or bias.
    under: Option<Sampling>,
    summaries: HashMap<NodeId, Summary>,
}

impl Adjusted {
    pub(super) fn forget(&mut self) {
        self.summaries.clear();
    }
}

impl Tree {
    /// From now on, summaries are those that greedy sees under these settings.
    pub fn adjust_to(&mut self, sampling: &Sampling) {
        let under = Some(sampling.to_greedy()).filter(Sampling::adjusts);
        if under != self.adjusted.under {
            self.adjusted = Adjusted { under, summaries: HashMap::new() };
        }
    }

    /// Of the scores for what follows a node, if it is known.
    pub fn summary(&self, node: NodeId) -> Option<&Summary> {
        if self.adjusted.under.is_some() { self.adjusted.summaries.get(&node) } else { self[node].summary.as_ref() }
    }

    /// `summary` is what greedy sees under `sampling`.
    pub fn note(&mut self, node: NodeId, summary: &Summary, sampling: &Sampling) {
        self[node].summary = Some(summary.own().clone());
        if self.adjusted.under == Some(sampling.to_greedy()) {
            self.adjusted.summaries.insert(node, summary.clone());
        }
    }

    /// Notes what a scan of the path to `end` has read so far.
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
