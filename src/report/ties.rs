//! Writes the report of the `ties` command, which lists the near-ties in a prompt and in its greedy reply.

use std::fmt::Write;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::deciders::DeciderFields;
use super::margin::MarginFields;
use super::{Report, Request, Table, Token};
use crate::analysis::influence::Influence;
use crate::analysis::runs::{self, Run};
use crate::analysis::scan::perplexity;
use crate::analysis::ties::{Departures, NearTie, Ties, course_of, end_alike, future_ids};
use crate::analysis::verdict::{TokenRace, Verdict};
use crate::text::format::{self, counted, percent};
use crate::text::{cells, one_line};
use crate::token::{ReplyContent, TokenId};
use crate::view::grid::table;
use crate::view::margin::{quoted, verdict, without_word};

#[derive(Serialize)]
struct Found {
    margin: Option<MarginFields>,
    #[serde(flatten)]
    deciders: Option<DeciderFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    influence: Option<Vec<Word>>,
    ties: Vec<Tie>,
    #[serde(flatten)]
    message: Arc<ReplyContent>,
    steps: Vec<StepFields>,
    prompt_tokens: Vec<Given>,
    prompt_perplexity: Option<f64>,
    unstable_by: Option<&'static str>,
    leave_by_ties: Option<f64>,
    leave_by_spread: Option<f64>,
}

#[derive(Serialize)]
struct Word {
    word: String,
    gap_change: f64,
}

#[derive(Serialize)]
struct Tie {
    position: usize,
    in_prompt: bool,
    gap: f64,
    first: Contender,
    second: Contender,
    others: Vec<Contender>,
    /// Whether the continuations after the near-tie's two tokens, `first` and `second`, end in the same tokens.
    rejoins: bool,
}

#[derive(Serialize)]
struct Contender {
    #[serde(flatten)]
    token: Token,
    continuation: String,
    continuation_ids: Vec<TokenId>,
}

#[derive(Serialize)]
struct StepFields {
    #[serde(flatten)]
    token: Token,
    gap: Option<f64>,
    leave_probability: Option<f64>,
}

#[derive(Serialize)]
struct Given {
    #[serde(flatten)]
    token: Token,
    rank: Option<usize>,
    raw_probability: Option<f64>,
    gap: Option<f64>,
}

const COLUMNS: &[&str] = &[
    "position",
    "in_prompt",
    "gap",
    "first/id",
    "first/label",
    "first/continuation",
    "second/id",
    "second/label",
    "second/continuation",
    "rejoins",
];

/// Makes the report of the near-ties in `found`. If `with_details` is true, the printed text also lists the near-ties
/// inside the prompt, and says where sampled runs are likely to depart from the greedy reply.
pub fn report(
    request: &Request,
    found: &Ties,
    influence: Option<&Influence>,
    length: usize,
    with_details: bool,
) -> Result<Report> {
    let greedy = found.greedy();
    let margin = found.margin();
    let contender = |future: &Run| {
        let ids = future_ids(future);
        Contender { token: request.token(ids[0]), continuation: request.vocabulary.text(&ids), continuation_ids: ids }
    };
    let tie = |tie: &NearTie| {
        let mut all = found.futures_at(tie.position).into_iter().map(contender);
        let first = all.next()?;
        let second = all.next()?;
        let rejoins = end_alike(&first.continuation_ids, &second.continuation_ids);
        Some(Tie {
            position: tie.position,
            in_prompt: tie.in_prompt,
            gap: tie.gap,
            first,
            second,
            others: all.collect(),
            rejoins,
        })
    };
    let given = |(position, &id)| {
        let reading = found.prompt.as_ref().and_then(|scan| scan.at(0, position));
        let standing = reading.and_then(|reading| reading.standing);
        let (rank, raw_probability) = standing.map(|standing| (standing.rank, standing.raw_probability)).unzip();
        Given {
            token: request.token(id),
            rank,
            raw_probability,
            gap: reading.and_then(|reading| reading.summary.gap()),
        }
    };
    let departures = Departures::of(greedy);
    let departures = departures.as_ref();
    let step = |(index, step): (usize, &runs::Step)| StepFields {
        token: request.token(step.id),
        gap: step.summary.gap(),
        leave_probability: departures.map(|departures| departures.first_at[index]),
    };
    let is_fragile = margin.is_some_and(|margin| margin.verdict != Verdict::Holds && !margin.includes_draw);
    let word = |(word, gap_change): (&str, f64)| Word { word: word.into(), gap_change };
    let body = Found {
        margin: margin.as_ref().map(|margin| MarginFields::of(request, margin)),
        deciders: found.deciders().map(|deciders| DeciderFields::of(request, deciders)),
        influence: influence.map(|influence| influence.by_word().map(word).collect()),
        ties: found.near_ties().iter().filter_map(tie).collect(),
        message: greedy.message(request.vocabulary),
        steps: greedy.steps.iter().enumerate().map(step).collect(),
        prompt_tokens: request.prompt.ids.iter().enumerate().map(given).collect(),
        prompt_perplexity: perplexity(
            found.prompt.iter().flat_map(|scan| &scan.readings[0]).filter_map(|reading| reading.standing),
        ),
        unstable_by: departures.map(|departures| match departures.cause() {
            "nothing" if is_fragile => "ties",
            cause => cause,
        }),
        leave_by_ties: departures.map(|departures| departures.by_ties),
        leave_by_spread: departures.map(|departures| departures.by_spread),
    };
    let words = influence.map(|influence| word_table(request, influence)).unwrap_or_default();
    let mut text = answer(request, found);
    if let Some(deciders) = &body.deciders {
        text += &deciders.text(request, greedy)?;
    }
    text += &(forks(request, &body, greedy, false)? + &words);
    if with_details {
        text += &forks(request, &body, greedy, true)?;
        text += &leaving(&body, departures)?;
    }
    request.report(
        json!({ "n": length, "influence": influence.is_some() }),
        &body,
        Table::of_fields(&["ties"], COLUMNS),
        &text,
    )
}

fn answer(request: &Request, found: &Ties) -> String {
    let greedy = found.greedy();
    let reply = format!("Greedy: {}\n", request.said(greedy).trim_start_matches(' '));
    let Some((margin, other)) = found.margin().zip(found.other_reply()) else {
        return reply + "There is no verdict, as these kernels can't score the reply again in other arithmetics.\n";
    };
    let TokenRace { position, first, second, gap } = margin.closest;
    let step = position - greedy.start.ids.len();
    let spelling = request.spelling();
    // If the closest race comes late in the reply, quote the reply that the rival token leads to only from a few tokens
    // before that race.
    let skipped = if step > 12 { step - 6 } else { 0 };
    let other = request.vocabulary.text(&other[skipped..]);
    let other = quoted(&if skipped > 0 { format!("…{other}") } else { other }, 120);
    let race = match found.deciders() {
        Some(_) if margin.change_probability != Some(0.0) => "The race that is likeliest to change its answer",
        _ => "Its closest race",
    };
    let is_for_zero = !margin.includes_draw && request.setup.settings.sampling.temperature() > 0.0;
    let scope =
        if is_for_zero { "\nThis verdict is for T = 0. To include the draw, give a temperature with -t." } else { "" };
    format!(
        "{reply}{race} is at token {}, where {} leads {} by {}. With the rival, the reply would be {other}.\n{}{scope}\n",
        step + 1,
        spelling.mention(first),
        spelling.mention(second),
        format::gap(Some(gap)),
        verdict(&margin, if found.deciders().is_some() { "answer" } else { "reply" })
    )
}

fn word_table(request: &Request, influence: &Influence) -> String {
    let words = influence.strongest();
    let most = words.first().map_or(0.0, |(_, change)| change.abs()).max(f64::MIN_POSITIVE);
    let row = |&(word, change): &(&str, f64)| {
        let bar = "▇".repeat((change.abs() / most * 12.0).round() as usize);
        let word = cells::head(&one_line(word), 24);
        [word, format!("{change:+.2}"), bar, without_word(influence, change, &request.spelling())]
    };
    format!("\n{}", table(["without the word", ">that gap moves", "", ""], words.iter().map(row)))
}

/// Lists near-ties as printed text, each with the continuations that its tokens lead to. It lists those inside the
/// prompt if `in_prompt` is true, and otherwise those in the reply.
fn forks(request: &Request, found: &Found, greedy: &Run, in_prompt: bool) -> Result<String> {
    let whole = greedy.start.then(&greedy.ids());
    let ties: Vec<&Tie> = found.ties.iter().filter(|tie| tie.in_prompt == in_prompt).collect();
    let place = if in_prompt { "inside the prompt, where the given token can't flip" } else { "in the continuation" };
    let mut text = format!("\n{} (gap under {}) {place}\n", counted(ties.len(), "near-tie"), greedy.settings.tie_gap);
    for tie in ties {
        let before = cells::tail(&whole.cut(tie.position).line(&request.spelling()), 30);
        let first = &tie.first.token.label;
        let second = &tie.second.token.label;
        let gap = format::gap(Some(tie.gap));
        let place = format::place(tie.position, greedy.start.ids.len());
        writeln!(text, "\n  {first} against {second}, gap {gap}, at {place} after \"{before}\"")?;
        for contender in [&tie.first, &tie.second].into_iter().chain(&tie.others) {
            writeln!(text, "    {}", request.line(&contender.continuation_ids))?;
        }
        let which = if tie.others.is_empty() { "They" } else { "The first two" };
        writeln!(text, "    → {which} {}.", course_of(&tie.first.continuation_ids, &tie.second.continuation_ids))?;
    }
    Ok(text)
}

/// Returns printed text on how likely a sampled run is to depart from the greedy reply, and at which token that is
/// likeliest.
fn leaving(found: &Found, departures: Option<&Departures>) -> Result<String> {
    let Some(departures) = departures else {
        return Ok(
            "\nWhere sampled runs leave the greedy text depends on figures that the server doesn't show.\n".into()
        );
    };
    let mut text = format!("\n{}\n", departures.in_words());
    if let Some(step) = departures.likeliest() {
        let label = &found.steps[step].token.label;
        let place = format::place(step, 0);
        writeln!(text, "The likeliest place to leave is {label} at {place}: {}.", percent(departures.first_at[step]))?;
    }
    if let Some(perplexity) = found.prompt_perplexity {
        writeln!(text, "Prompt perplexity: {perplexity:.1}")?;
    }
    Ok(text)
}
