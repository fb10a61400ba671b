//! Writes the report of the `generate` command, which lists one run token by token.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Report, Request, Table, Token};
use crate::analysis::runs::{self, Run, Stop};
use crate::text::format::{self, percent};
use crate::token::{ReplyContent, TokenId};
use crate::view::grid::table;

#[derive(Serialize)]
struct Generated {
    ids: Vec<TokenId>,
    #[serde(flatten)]
    message: Arc<ReplyContent>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    more_choices: Vec<Arc<ReplyContent>>,
    stop: Option<Stop>,
    steps: Vec<StepFields>,
}

#[derive(Serialize)]
struct StepFields {
    position: usize,
    #[serde(flatten)]
    token: Token,
    rank: Option<usize>,
    logit: Option<f64>,
    raw_probability: Option<f64>,
    probability: Option<f64>,
    gap: Option<f64>,
    draw: Option<f64>,
    near_tie: bool,
}

const COLUMNS: &[&str] =
    &["position", "id", "label", "text", "rank", "logit", "raw_probability", "probability", "gap", "draw"];

pub fn report(request: &Request, run: &Run, length: usize) -> Result<Report> {
    let step = |(position, step): (usize, &runs::Step)| StepFields {
        position,
        token: request.token(step.id),
        rank: step.rank,
        logit: step.logit,
        raw_probability: step.raw_probability(),
        probability: step.probability(),
        gap: step.summary.gap(),
        draw: step.drawn(),
        near_tie: step.summary.is_tie(run.settings.tie_gap),
    };
    let steps = (run.start.ids.len()..).zip(&run.steps).map(step).collect();
    let more_choices = run.more_choices.iter().map(|choice| choice.message(request.vocabulary)).collect();
    let generated =
        Generated { ids: run.ids(), message: run.message(request.vocabulary), more_choices, stop: run.stop, steps };

    let row = |(step, of_run): (&StepFields, &runs::Step)| {
        let position = (step.position + 1 - run.start.ids.len()).to_string();
        let rank = step.rank.map_or(format::UNKNOWN.into(), format::count);
        let draw = format::decimal(step.draw, 3);
        let note = if step.near_tie { "near-tie" } else { "" };
        [
            position,
            step.token.label.clone(),
            rank,
            percent(step.raw_probability),
            percent(step.probability),
            of_run.summary.shown_gap(),
            draw,
            note.into(),
        ]
    };
    let steps = table(
        [">", "token", ">rank", ">model", ">now", ">gap", ">draw", ""],
        generated.steps.iter().zip(&run.steps).map(row),
    );
    let ending = match run.stop {
        Some(Stop::EndOfText) if run.start.transcript.is_some() => "\nStopped: the model ended its reply.\n",
        Some(Stop::EndOfText) => "\nStopped: the model ended the text.\n",
        Some(Stop::AtText) => "\nStopped at a stop text.\n",
        Some(Stop::Context) => "\nStopped: the model's context is full.\n",
        Some(Stop::Server) => "\nStopped: the server cut the reply short.\n",
        Some(Stop::Interrupted) => "\nStopped part-way.\n",
        _ => "",
    };
    let unknown = if request.capabilities().writes_replies {
        "\nThe server made the draws. ? is a figure that it doesn't show.\n"
    } else {
        ""
    };
    let before = match &run.start.transcript {
        Some(transcript) => transcript.chat.reply_start().unwrap_or_default().to_owned(),
        None => request.vocabulary.text(&run.start.ids),
    };
    let mut whole = before + &generated.message.shown();
    for (choice, number) in generated.more_choices.iter().zip(2..) {
        whole += &format!("\n\nChoice {number}: {}", choice.shown());
    }
    let lacks =
        [("There is no answer", run.why_no_answer()), ("Some figures are missing", run.lacks_figures.as_deref())];
    let lacks: String = lacks.iter().filter_map(|(what, why)| Some(format!("\n{what}: {}.\n", (*why)?))).collect();
    request.report(
        json!({ "n": length }),
        &generated,
        Table::of_fields(&["steps"], COLUMNS),
        &format!("{steps}\n{whole}\n{ending}{lacks}{unknown}"),
    )
}
