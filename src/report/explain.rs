//! Writes the report of the `explain` command: a summary of whether the settings could have written a given reply, and
//! then the numbers for each of its tokens.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Report, Request, Table, Token};
use crate::analysis::Job;
use crate::analysis::explain::{Explain, Explained};
use crate::sampling::Stage;
use crate::token::TokenId;
use crate::view::explain::blocks;
use crate::view::grid::Block;

/// The maximum number of tokens in the printed table. For a longer reply, only the least likely tokens are listed.
pub(super) const MOST_ROWS: usize = 60;
const COLUMNS: &[&str] = &[
    "position",
    "id",
    "label",
    "text",
    "rank",
    "raw_probability",
    "probability",
    "cut_by",
    "gap",
    "best/label",
    "best/raw_probability",
];

#[derive(Serialize)]
pub(super) struct Best {
    #[serde(flatten)]
    token: Token,
    raw_probability: f64,
}

impl Best {
    pub(super) fn new(request: &Request, (id, raw_probability): (TokenId, f64)) -> Self {
        Self { token: request.token(id), raw_probability }
    }
}

#[derive(Serialize)]
struct Row {
    position: usize,
    #[serde(flatten)]
    token: Token,
    rank: Option<usize>,
    raw_probability: Option<f64>,
    probability: Option<f64>,
    cut_by: Option<&'static str>,
    gap: Option<f64>,
    best: Option<Best>,
}

pub fn report(request: &Request, explain: &Explain) -> Result<Report> {
    let row = |(position, id, token): (usize, TokenId, &Explained)| Row {
        position,
        token: request.token(id),
        rank: token.rank,
        raw_probability: token.raw_probability,
        probability: token.probability,
        cut_by: token.cut_by().map(Stage::cut_name),
        gap: token.gap,
        best: token.best.map(|best| Best::new(request, best)),
    };
    let body = json!({
        "complete": explain.is_done(),
        "possible": explain.is_possible(),
        "assumed": Vec::from_iter(explain.assumes_temperature().then_some("temperature")),
        "split": explain.passage.split,
        "windows": explain.windows.count,
        "perplexity": explain.perplexity(),
        "greedy_share": explain.greedy_share(),
        "tokens": explain.places().map(row).collect::<Vec<_>>(),
    });
    let text = Block::text(&blocks(explain, &request.spelling(), MOST_ROWS));
    request.report(json!({}), body, Table::of_fields(&["tokens"], COLUMNS), &text)
}
