//! Writes the report of the `diff` command, which shows where two models' predictions for the same text differ.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::explain::{Best, MOST_ROWS};
use super::{Report, Request, Table};
use crate::analysis::Job;
use crate::analysis::diff::{Diff, Difference};
use crate::view::diff::blocks;
use crate::view::grid::Block;

const COLUMNS: &[&str] =
    &["position", "kl", "gap", "first/label", "first/raw_probability", "second/label", "second/raw_probability"];

#[derive(Serialize)]
struct Row {
    position: usize,
    kl: f64,
    gap: Option<f64>,
    first: Best,
    second: Best,
}

pub fn report(request: &Request, diff: &Diff) -> Result<Report> {
    let row = |(position, &Difference { kl, gap, best: [first, second] })| Row {
        position,
        kl,
        gap,
        first: Best::new(request, first),
        second: Best::new(request, second),
    };
    let body = json!({
        "complete": diff.is_done(),
        "windows": diff.windows.count,
        "count": diff.positions.len(),
        "same_top": diff.same_top(),
        "mean_kl": diff.mean_kl(),
        "by_gap": diff.by_gap(),
        "positions": (1..).zip(&diff.positions).map(row).collect::<Vec<_>>(),
    });
    let text = Block::text(&blocks(diff, &request.spelling(), MOST_ROWS / 3));
    request.report(json!({ "versus": diff.versus.name() }), body, Table::of_fields(&["positions"], COLUMNS), &text)
}
