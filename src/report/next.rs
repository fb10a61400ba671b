//! The distribution for the next token.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Report, Request, Rows, Token, table};
use crate::sampling::{Distribution, Stage, Tail};
use crate::text::cells;
use crate::text::format::{self, count, percent};

#[derive(Serialize)]
struct Next {
    candidates: Vec<Candidate>,
    kept: usize,
    tail: Tail,
    gap: Option<f64>,
    odds: Option<f64>,
    raw_entropy_bits: f64,
    entropy_bits: f64,
}

#[derive(Serialize)]
struct Candidate {
    rank: usize,
    #[serde(flatten)]
    token: Token,
    logit: f64,
    raw_probability: f64,
    probability: f64,
    cut_by: Option<Stage>,
}

const ROWS: Rows = Rows {
    fields: &["candidates"],
    columns: &["rank", "id", "label", "text", "logit", "raw_probability", "probability", "cut_by"],
};
const BAR_CELLS: f64 = 30.0;

pub fn report(request: &Request, distribution: &Distribution, top: usize) -> Result<Report> {
    let scores = distribution.scores();
    let candidate = |(rank, id)| Candidate {
        rank,
        token: request.token(id),
        logit: scores.logit(id),
        raw_probability: scores.raw_probability(id),
        probability: distribution.probability(rank),
        cut_by: distribution.cut_by(rank),
    };
    let candidates: Vec<Candidate> =
        (1..=top.min(scores.len())).map(|rank| (rank, distribution.token_at(rank))).map(candidate).collect();
    let next = Next {
        tail: distribution.tail(&Vec::from_iter(1..=candidates.len())),
        candidates,
        kept: distribution.kept(),
        gap: scores.gap(),
        odds: distribution.odds(),
        raw_entropy_bits: scores.raw_entropy_bits(),
        entropy_bits: distribution.entropy_bits(),
    };
    request.report(json!({ "top": top }), &next, ROWS, &text(&next, scores.len()))
}

fn text(next: &Next, vocabulary: usize) -> String {
    let longest = next.candidates.iter().map(|candidate| candidate.probability).fold(f64::MIN_POSITIVE, f64::max);
    let row = |candidate: &Candidate| {
        let bar = cells::bar(candidate.probability / longest * BAR_CELLS, '▇');
        [
            candidate.rank.to_string(),
            candidate.token.label.clone(),
            format::logit(candidate.logit),
            percent(candidate.raw_probability),
            percent(candidate.probability),
            candidate.cut_by.map_or(bar, |stage| format!("cut by {}", stage.name())),
        ]
    };
    let Tail { count: others, raw_probability, probability } = next.tail;
    let rest = [
        String::new(),
        format!("({} more)", count(others)),
        String::new(),
        percent(raw_probability),
        percent(probability),
        String::new(),
    ];
    let rows = next.candidates.iter().map(row).chain((others > 0).then_some(rest));
    format!(
        "{}\ngap {} · odds {} · entropy {:.2} bits, {:.2} now · {} of {} kept\n",
        table([">rank", "token", ">logit", ">model", ">now", ""], rows),
        format::gap(next.gap),
        format::odds(next.odds),
        next.raw_entropy_bits,
        next.entropy_bits,
        count(next.kept),
        count(vocabulary)
    )
}

impl Report {
    /// For a report of `next`, with those of the charts that are pinned beside it.
    pub fn with_pins(mut self, pins: Vec<Self>) -> Self {
        let pins: Vec<Value> = pins.into_iter().map(|pin| pin.json).collect();
        let names = (1..=pins.len()).map(|number| format!("pin {number}")).chain(["now".into()]);
        let mut rows = Vec::new();
        for (name, chart) in names.zip(pins.iter().chain([&self.json])) {
            for mut row in chart["candidates"].as_array().cloned().unwrap_or_default() {
                row["chart"] = json!(name);
                rows.push(row);
            }
        }
        self.json["pins"] = json!(pins);
        let columns = &["chart", "rank", "id", "label", "text", "logit", "raw_probability", "probability", "cut_by"];
        Self { rows: Rows { columns, ..ROWS }, table: Some(json!({ "candidates": rows })), ..self }
    }
}
