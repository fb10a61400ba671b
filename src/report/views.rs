//! Writes the JSON and CSV exports of the views that have no command of their own: the tree of paths, the comparison of
//! precisions, and the simulated noise.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::margin::MarginFields;
use super::{Report, Request, Table, Token};
use crate::analysis::forecast;
use crate::analysis::scan::Scan;
use crate::analysis::swaps::Swaps;
use crate::analysis::verdict::Margin;
use crate::exploration::tree::{ChosenBy, NodeId, Segment, Tree};
use crate::kernels::Precision;
use crate::scorer::ScorerId;
use crate::token::Vocabulary;

#[derive(Serialize)]
struct BranchRow {
    row: usize,
    parent_row: Option<usize>,
    position: usize,
    how: Option<ChosenBy>,
    raw_probability: Option<f64>,
    /// The gap between the two best tokens at the fork where this branch starts.
    gap: Option<f64>,
    ids: Vec<u32>,
    text: String,
    /// The chance of the branch's first token after all stages, if its fork is on the map.
    probability: Option<f64>,
    /// How each of the branch's tokens was chosen, for example by a draw or by the user. This can vary within one
    /// branch.
    how_each: Vec<ChosenBy>,
}

/// Reports every branch of the tree of paths. `margin` is the margin that was measured on a server for the prompt's
/// reply and saved with the exploration, if there is one.
pub fn tree(
    request: &Request,
    tree: &Tree,
    margin: Option<&Margin>,
    chance: &dyn Fn(NodeId) -> Option<f64>,
    vocabulary: &dyn Fn(&ScorerId) -> Arc<Vocabulary>,
) -> Result<Report> {
    let branch = |(row, segment): (usize, &Segment)| {
        let first = &tree[segment.first];
        let nodes = tree.segment_nodes(segment);
        let ids = tree.tokens(&nodes);
        BranchRow {
            row,
            parent_row: segment.parent,
            position: first.depth.saturating_sub(1),
            how: first.edge().map(|edge| edge.how),
            raw_probability: first.edge().and_then(|edge| edge.standing).map(|standing| standing.raw_probability),
            gap: first.parent().and_then(|parent| tree.summary(parent)?.gap()),
            text: vocabulary(&tree.root_of(segment.first).source.scorer).text(&ids),
            ids,
            probability: chance(segment.first),
            how_each: nodes.iter().filter_map(|&node| tree[node].edge()).map(|edge| edge.how).collect(),
        }
    };
    let branches: Vec<BranchRow> = tree.outline().iter().enumerate().map(branch).collect();
    let columns =
        &["row", "parent_row", "position", "how", "raw_probability", "gap", "ids", "text", "probability", "how_each"];
    let mut body = json!({ "branches": branches });
    if let Some(margin) = margin {
        body["margin"] = json!(MarginFields::of(request, margin));
    }
    request.report(json!({}), body, Table::of_fields(&["branches"], columns), "")
}

#[derive(Serialize)]
struct Position {
    position: usize,
    precision: Precision,
    /// The top token at this position, in this precision.
    #[serde(flatten)]
    token: Token,
    logit: f64,
    gap: Option<f64>,
    flip_probability: f64,
    /// The chance that noise has changed the reply, up to and including this token.
    change_probability: Option<f64>,
}

/// Reports the top token and its gap at every position of a text, once for each precision in which `scan` has scored
/// that text.
pub fn scan(request: &Request, scan: &Scan) -> Result<Report> {
    let mut positions = Vec::new();
    let start = request.prompt.ids.len();
    for (index, (prefix, readings)) in scan.prefixes.iter().zip(&scan.readings).enumerate() {
        let changes = forecast::changes(scan, index, start);
        positions.extend((scan.from..).zip(readings).map(|(position, reading)| Position {
            position,
            precision: prefix.source.arithmetic.precision,
            token: request.token(reading.best()),
            logit: reading.own_logit,
            gap: reading.summary.gap(),
            flip_probability: reading.flip_probability,
            change_probability: position.checked_sub(start).and_then(|step| changes.get(step).copied()),
        }));
    }
    let columns = &["position", "precision", "id", "label", "logit", "gap", "flip_probability", "change_probability"];
    request.report(json!({}), json!({ "positions": positions }), Table::of_fields(&["positions"], columns), "")
}

impl Report {
    /// Adds `swaps` to the JSON of a report on precisions. For a mixture-of-experts model, `swaps` lists where rounding
    /// made a layer pick different experts.
    pub fn with_swaps(mut self, swaps: &Swaps) -> Result<Self> {
        self.json["experts"] = serde_json::to_value(swaps)?;
        Ok(self)
    }
}
