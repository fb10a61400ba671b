//! Explore with pins: the columns, each headed by what sets it apart.

use anyhow::Result;

use crate::exploration::{Pin, Setup};
use crate::report::{self, Report, Request};
use crate::sampling::{Settings, Stage};
use crate::scorer::{List, Source};
use crate::text::format::percent;
use crate::text::{cells, one_line};
use crate::token::{Spelling, shared_start};
use crate::tui::widgets::chart::Chart;
use crate::tui::widgets::side_by_side;
use crate::tui::workspace::pins;
use crate::tui::workspace::state::Workspace;

/// The pins, and then the live chart.
pub fn columns<'a>(workspace: &'a Workspace, live: &'a Chart, spelling: Spelling) -> Vec<side_by_side::Column<'a>> {
    let pins = &workspace.document.pins;
    let all: Vec<Pin> =
        pins.iter().cloned().chain([Pin { prefix: live.prefix.clone(), sampling: live.settings.sampling }]).collect();
    let described: Vec<Vec<String>> = all.iter().map(|pin| describe(workspace, pin, &all)).collect();
    let heading = |index: usize, kind: &str| {
        let differs = |(part, words): &(usize, &String)| described.iter().any(|other| other[*part] != **words);
        let own: Vec<&str> =
            described[index].iter().enumerate().filter(differs).map(|(_, words)| words.as_str()).collect();
        if own.is_empty() { kind.to_owned() } else { format!("{kind}: {}", own.join(", ")) }
    };
    let column = |(index, pin): (usize, &Pin)| side_by_side::Column {
        heading: heading(index, "pinned"),
        chart: pins::chart_of(workspace, pin),
        spelling: workspace.spelling_after(&pin.prefix),
    };
    let live = side_by_side::Column { heading: heading(pins.len(), "now"), chart: Some(live), spelling };
    pins.iter().enumerate().map(column).chain([live]).collect()
}

/// Each thing in which two charts can differ, in words.
fn describe(workspace: &Workspace, Pin { prefix, sampling }: &Pin, all: &[Pin]) -> Vec<String> {
    let Source { scorer, arithmetic } = &prefix.source;
    let vocabulary = scorer.vocabulary(&workspace.model.vocabulary()).clone();
    let pieces = Spelling::new(vocabulary, workspace.setup.mask).pieces(&prefix.ids);
    // A long text is shown from just before where it parts from the others.
    let shared = all.iter().map(|other| shared_start(&prefix.ids, &other.prefix.ids)).min().unwrap_or(0);
    let skipped = if cells::width(&pieces.concat()) > TEXT_CELLS { shared.saturating_sub(1) } else { 0 };
    let text = cells::head(pieces[skipped..].concat().trim_start(), TEXT_CELLS);
    let origin = match scorer.typed_scores().map(|typed| &typed.list) {
        Some(List::Logits(list) | List::Probs(list)) => workspace.setup.mask.apply(&one_line(list)),
        None => one_line(scorer.name(&workspace.setup.spec)),
    };
    let stage = |stage: Stage| {
        format!("{} {}", if stage == Stage::Temperature { "T" } else { stage.name() }, sampling.shown(stage))
    };
    let order = sampling.order.name().map_or_else(|| sampling.order.to_string(), |name| format!("{name}'s order"));
    let text = format!("“{}{text}”", if skipped > 0 { "…" } else { "" });
    Stage::all().map(stage).chain([order, origin, arithmetic.effective().to_string(), text]).collect()
}

const TEXT_CELLS: usize = 30;

/// What `next` gives for each pin; `None` until all are scored.
pub fn reports(workspace: &Workspace, live: &Request, top: usize) -> Option<Result<Vec<Report>>> {
    let local = workspace.model.vocabulary();
    let report = |pin: &Pin| {
        let chart = pins::chart_of(workspace, pin)?;
        let request = Request {
            setup: Setup { settings: Settings { sampling: pin.sampling, ..live.setup.settings }, ..live.setup.clone() },
            prompt: pin.prefix.clone(),
            vocabulary: pin.prefix.source.scorer.vocabulary(&local),
            model_hash: live.model_hash,
        };
        Some(report::next::report(&request, &chart.distribution, top))
    };
    workspace.document.pins.iter().map(report).collect()
}

/// Follows the selected token from the last pin to the live chart.
pub fn sentence(workspace: &Workspace, live: &Chart) -> Option<String> {
    let pin = workspace.document.pins.last()?;
    if pin.prefix == live.prefix && pin.sampling == live.settings.sampling {
        return Some("Pinned. Now move a slider or change the prompt, and compare. | unpins.".into());
    }
    let pinned = pins::chart_of(workspace, pin).filter(|_| pin.prefix.source.scorer == live.prefix.source.scorer)?;
    let id = live.token_at(live.selected);
    let then = percent(pinned.distribution.probability(pinned.distribution.rank_of(id)));
    let now = percent(live.distribution.probability(live.selected));
    Some(format!("The chance of {} went from {then} to {now}.", workspace.spelling_next().mention(id)))
}
