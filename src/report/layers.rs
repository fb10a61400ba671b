//! The best tokens after each layer.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Report, Request, Rows, Token, table};
use crate::analysis::layers::Lens;
use crate::kernels::Router;
use crate::text::format::{self, percent};
use crate::token::Spelling;

pub const CAVEAT: &str = "a way of reading the layers, not the model's own output";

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

const ROWS: Rows = Rows {
    fields: &["rows"],
    columns: &[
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
    ],
};

/// When the final choice is made. `None` until the layers are read.
pub fn conclusion(lens: &Lens, spelling: &Spelling) -> Option<String> {
    let winner = spelling.mention(*lens.contenders(1).first()?);
    let depth = lens.layers.len();
    let lead = match lens.settles_at() {
        1 => format!("{winner} leads in all {depth} layers."),
        layer if layer == depth => format!("{winner} takes the lead only in the last of the {depth} layers."),
        layer => format!("{winner} leads from layer {layer} of {depth} on."),
    };
    let router = lens.closest_router().map(|(layer, gap)| {
        format!(" The closest choice of experts is in layer {layer}, by {}.", format::gap(Some(gap)))
    });
    Some(lead + &router.unwrap_or_default())
}

pub fn experts(router: &Router) -> String {
    router.experts.iter().map(|expert| format!("{expert:>2}")).collect::<Vec<_>>().join(" ")
}

/// The stages act on each layer as they do on the last, which is `next`'s chart.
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

    let row = |layer: &Layer| {
        let candidate = |candidate: &Candidate| format!("{} {}", candidate.token.label, percent(candidate.probability));
        let [experts, gap] =
            layer.router.map(|router| [experts(router), format::gap(Some(router.gap))]).unwrap_or_default();
        [layer.layer.to_string(), experts, gap, layer.candidates.iter().map(candidate).collect::<Vec<_>>().join("  ")]
    };
    let rows = layers.iter().map(row);
    let listed = if lens.closest_router().is_some() {
        table([">layer", "experts", ">gap", "best tokens"], rows)
    } else {
        table([">layer", "best tokens"], rows.map(|[layer, _, _, tokens]| [layer, tokens]))
    };
    let conclusion = conclusion(lens, &request.spelling()).unwrap_or_default();
    let before = if request.setup.settings.sampling.adjusts() { "Before penalties and bias, " } else { "" };
    let text = format!("{listed}\n{before}{conclusion}\nEach row but the last is {CAVEAT}.\n");

    let mut rows: Vec<Value> = Vec::new();
    for layer in &layers {
        for candidate in &layer.candidates {
            let mut row = serde_json::to_value(candidate)?;
            row["layer"] = json!(layer.layer);
            row["router"] = json!(layer.router);
            rows.push(row);
        }
    }
    let report = request.report(json!({ "top": top }), json!({ "layers": layers }), ROWS, &text)?;
    Ok(Report { table: Some(json!({ "rows": rows })), ..report })
}
