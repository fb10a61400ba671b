//! Writes the report of which next tokens would lead if the model stopped after each of its layers.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::data::items;
use super::{Report, Request, Table, Token};
use crate::analysis::layers::Lens;
use crate::kernels::Router;
use crate::scorer;
use crate::text::format::{self, percent};
use crate::token::TokenId;
use crate::view::grid::table;
use crate::view::layers::{CAVEAT, conclusion, experts};

#[derive(Serialize)]
struct Layer<'a> {
    layer: usize,
    candidates: Vec<Candidate>,
    router: Option<&'a Router>,
}

#[derive(Serialize)]
struct Candidate {
    rank: usize,
    #[serde(flatten)]
    token: Token,
    logit: f64,
    raw_probability: f64,
    probability: f64,
}

const COLUMNS: &[&str] = &[
    "layer",
    "rank",
    "id",
    "label",
    "text",
    "logit",
    "raw_probability",
    "probability",
    "router/experts",
    "router/gap",
];

/// Reports the `top` best tokens after each of the model's layers. In JSON and CSV, the sampling stages are applied to
/// every layer's scores, so the last layer matches the output of the `next` command.
pub fn report(request: &Request, lens: &Lens, top: usize) -> Result<Report> {
    let mut layers = Vec::new();
    for (layer, read) in (1..).zip(&lens.layers) {
        let scores = &read.scores;
        let distribution =
            lens.prefix.distribution(scores.clone(), &request.setup.settings.sampling, request.vocabulary);
        if let Some(problem) = distribution.problem() {
            bail!("{problem}");
        }
        let candidate = |(rank, &id)| Candidate {
            rank,
            token: request.token(id),
            logit: scores.logit(id),
            raw_probability: scores.raw_probability(id),
            probability: distribution.probability(rank),
        };
        let candidates = (1..).zip(distribution.ranking().top(top)).map(candidate).collect();
        layers.push(Layer { layer, candidates, router: read.router.as_ref() });
    }

    let table = Table::new(COLUMNS, rows);
    request.report(json!({ "top": top }), json!({ "layers": layers }), table, &text(request, lens, top))
}

/// Flattens the report's JSON into CSV rows, one for each listed token of each layer.
fn rows(report: &Value) -> Vec<Value> {
    let mut rows = Vec::new();
    for layer in items(&report["layers"]) {
        for mut row in items(&layer["candidates"]).iter().cloned() {
            row["layer"] = layer["layer"].clone();
            row["router"] = layer["router"].clone();
            rows.push(row);
        }
    }
    rows
}

/// Writes the table of layers. As on screen, its chances are the model's own, from before any stage.
fn text(request: &Request, lens: &Lens, top: usize) -> String {
    let row = |(number, scorer::Layer { scores, router }): (usize, &scorer::Layer)| {
        let token = |&id: &TokenId| format!("{} {}", request.vocabulary.label(id), percent(scores.raw_probability(id)));
        let [experts, gap] =
            router.as_ref().map(|router| [experts(router), format::gap(Some(router.gap))]).unwrap_or_default();
        [number.to_string(), experts, gap, scores.top(top).iter().map(token).collect::<Vec<_>>().join("  ")]
    };
    let rows = (1..).zip(&lens.layers).map(row);
    let listed = if lens.closest_router().is_some() {
        table([">layer", "experts", ">gap", "best tokens"], rows)
    } else {
        table([">layer", "best tokens"], rows.map(|[layer, _, _, tokens]| [layer, tokens]))
    };
    let sampling = &request.setup.settings.sampling;
    let conclusion = conclusion(lens, sampling, &request.spelling()).unwrap_or_default();
    let stages =
        sampling.active().next().map_or("", |_| "The table is before any stage; --json and --csv apply them.\n");
    format!("{listed}\n{conclusion}\nEach row but the last is {CAVEAT}.\n{stages}")
}
