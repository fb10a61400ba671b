//! Explore's display of pinned charts, which the user has kept for comparison. Each chart is a column, whose heading
//! says how it differs from the other charts.

use anyhow::Result;

use crate::exploration::{Pin, Setup};
use crate::report::{self, Report, Request};
use crate::sampling::Stage;
use crate::scorer::{List, Prefix, Source};
use crate::session::workspace::pins;
use crate::session::workspace::scoring::PINS;
use crate::session::workspace::state::Workspace;
use crate::text::format::percent;
use crate::text::{cells, one_line};
use crate::token::Spelling;
use crate::view::chart::Chart;
use crate::view::pins::Pinned;

/// Returns a column for each pinned chart, followed by a column for `live`, the chart at the cursor.
pub fn columns<'a>(workspace: &'a Workspace, live: &'a Chart, spelling: Spelling) -> Vec<Pinned<'a>> {
    let pins = workspace.document.pins();
    let all: Vec<Pin> = pins
        .iter()
        .cloned()
        .chain([Pin { prefix: live.prefix.clone(), sampling: live.settings.sampling.clone() }])
        .collect();
    let described: Vec<Vec<String>> = all.iter().map(|pin| describe(workspace, pin, &all)).collect();
    let differences = |index: usize| {
        let differs = |(part, words): &(usize, &String)| {
            !words.is_empty() && described.iter().any(|other| other[*part] != **words)
        };
        let own: Vec<&str> =
            described[index].iter().enumerate().filter(differs).map(|(_, words)| words.as_str()).collect();
        own.join(", ")
    };
    let column = |(index, pin): (usize, &Pin)| Pinned {
        is_coming: workspace.tasks.is_running(PINS.id) || !pin.prefix.source.scorer.capabilities().costs_requests,
        differences: differences(index),
        chart: pins::chart_of(workspace, pin),
        spelling: workspace.spelling_after(&pin.prefix),
    };
    let live = Pinned { differences: differences(pins.len()), chart: Some(live), is_coming: false, spelling };
    pins.iter().enumerate().map(column).chain([live]).collect()
}

/// Describes a pinned chart with one string for each property in which charts can differ, such as each stage, the model
/// and the text. Every chart gets these strings in the same order.
fn describe(workspace: &Workspace, Pin { prefix, sampling }: &Pin, all: &[Pin]) -> Vec<String> {
    let Source { scorer, arithmetic } = &prefix.source;
    let origin = match scorer.typed_scores().map(|typed| &typed.list) {
        Some(List::Logits(list) | List::Probs(list)) => workspace.mask.apply(&one_line(list)),
        None => workspace.provenance(scorer).public_title(),
    };
    let stage = |stage: Stage| workspace.mask.apply(&sampling.describe(stage));
    let window = sampling.window.map_or("no window".into(), |tokens| format!("window {tokens}"));
    let order = sampling.order.name().map_or_else(|| sampling.order.to_string(), |name| format!("{name}'s order"));
    // Leave the arithmetic out for a server, because neartie can't know which precision a server uses.
    let arithmetic =
        if scorer.capabilities().takes_arithmetic { arithmetic.effective().to_string() } else { String::new() };
    let kind = if prefix.transcript.is_some() { "chat" } else { "plain text" };
    Stage::all()
        .map(stage)
        .chain([window, order, origin, arithmetic, kind.into(), quote(workspace, prefix, all)])
        .collect()
}

/// Returns a short quotation of a pinned chart's text, for its heading. A long text is quoted from the word where the
/// texts in `all` first differ. A chat is quoted as its messages, without the template.
fn quote(workspace: &Workspace, prefix: &Prefix, all: &[Pin]) -> String {
    let text_of = |prefix: &Prefix| {
        let spelling = Spelling::new(workspace.models.vocabulary(&prefix.source.scorer), workspace.mask.clone());
        let Some(transcript) = &prefix.transcript else { return prefix.line(&spelling) };
        let said = transcript
            .chat
            .clone()
            .continued(&spelling.vocabulary.text(prefix.ids.get(transcript.length..).unwrap_or_default()));
        let said: Vec<&str> = said.messages.iter().map(|message| &message.content[..]).collect();
        spelling.mask.apply(&one_line(&said.join(" › ")))
    };
    let text = text_of(prefix);
    let shared_with =
        |other: &Pin| text.bytes().zip(text_of(&other.prefix).bytes()).take_while(|(a, b)| a == b).count();
    let shared = text.floor_char_boundary(all.iter().map(shared_with).min().unwrap_or(0));
    let skipped = if cells::width(&text) > TEXT_CELLS { text[..shared].trim_end().rfind(' ').unwrap_or(0) } else { 0 };
    format!("“{}{}”", if skipped > 0 { "…" } else { "" }, cells::head(text[skipped..].trim_start(), TEXT_CELLS))
}

const TEXT_CELLS: usize = 30;

/// Returns, for each pinned chart, the report that `neartie next` would give. Returns `None` until every pinned chart
/// has been scored.
pub fn reports(workspace: &Workspace, live: &Request, top: usize) -> Option<Result<Vec<Report>>> {
    let report = |pin: &Pin| {
        let chart = pins::chart_of(workspace, pin)?;
        let request = Request {
            setup: Setup { settings: live.setup.settings.with(pin.sampling.clone()), ..live.setup.clone() },
            prompt: pin.prefix.clone(),
            vocabulary: &workspace.models.vocabulary(&pin.prefix.source.scorer),
            provenance: workspace.provenance(&pin.prefix.source.scorer),
        };
        Some(report::next::report(&request, &chart.distribution, top))
    };
    workspace.document.pins().iter().map(report).collect()
}

/// Returns a sentence that compares the selected token's chance in the last pinned chart with its chance in `live`, the
/// chart at the cursor. If the two charts are the same, the sentence suggests changing something.
pub fn sentence(workspace: &Workspace, live: &Chart) -> Option<String> {
    let pin = workspace.document.pins().last()?;
    if pin.prefix == live.prefix && pin.sampling == live.settings.sampling {
        return Some("Pinned. Now change a slider, the prompt or the model, and compare. Press | to unpin.".into());
    }
    let pinned = pins::chart_of(workspace, pin)?;
    let id = live.token_at(live.selected);
    let rank = pinned
        .rank_of_bytes(&workspace.models.vocabulary(&pin.prefix.source.scorer), workspace.vocabulary().bytes(id))?;
    let then = percent(pinned.distribution.probability(rank));
    let now = percent(live.distribution.probability(live.selected));
    let change = if then == now { format!("is {now} in both") } else { format!("went from {then} to {now}") };
    Some(format!("The chance of {} {change}.", workspace.spelling_next().mention(id)))
}
