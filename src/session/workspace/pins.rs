//! Pins are charts that the user keeps on screen, to compare them with the chart at the cursor.

use super::scoring::{PINS, at_hand};
use super::state::Workspace;
use crate::analysis::predict::Predict;
use crate::exploration::Pin;
use crate::limits;
use crate::scorer::{Input, Prefix};
use crate::view::chart::Chart;

pub fn toggle(workspace: &mut Workspace) {
    let Some(chart) = &workspace.charts.live else { return workspace.inform("There is no chart to pin yet.") };
    let pin = Pin { prefix: chart.prefix.clone(), sampling: chart.settings.sampling.clone() };
    let pins = workspace.document.edit_pins();
    match pins.iter().position(|other| *other == pin) {
        Some(index) => _ = pins.remove(index),
        None => {
            pins.push(pin);
            pins.drain(..pins.len().saturating_sub(limits::PINS));
        }
    }
}

pub fn remove_all(workspace: &mut Workspace) {
    workspace.document.edit_pins().clear();
}

fn is_of(chart: &Chart, pin: &Pin) -> bool {
    chart.prefix == pin.prefix && chart.settings.sampling == pin.sampling
}

/// Returns the chart to show for a pin, or `None` until the pin's text has been scored.
pub fn chart_of<'a>(workspace: &'a Workspace, pin: &Pin) -> Option<&'a Chart> {
    workspace.charts.pinned.iter().find(|chart| is_of(chart, pin))
}

/// After the cursor has moved, updates the pinned charts of other models. Each such chart that had the same text as the
/// cursor gets the cursor's new text, tokenised by that chart's own model.
pub fn follow_step(workspace: &mut Workspace) {
    let Workspace { document, models, .. } = workspace;
    let info = |text: &Prefix| models.info(text.source.scorer.model()?);
    let input = |text: &Prefix| Input::of(text, &info(text)?.tokenizer);
    document.follow_step(|prefix, before, now| {
        if input(before).is_some_and(|before| input(prefix) == Some(before))
            && let Some(Ok((moved, _))) = input(now).and_then(|now| now.read(info(prefix), prefix.source.arithmetic))
        {
            let prompt_length = prefix.ids.len() - prefix.reply_length;
            *prefix = Prefix { reply_length: moved.ids.len().saturating_sub(prompt_length), ..moved };
        }
    });
}

/// Brings the list of pinned charts up to date. It drops the charts whose pins were removed, and builds a chart for
/// each new pin whose scores are already known.
pub fn sync_charts(workspace: &mut Workspace) {
    let pins = workspace.document.pins().to_vec();
    workspace.charts.pinned.retain(|chart| pins.iter().any(|pin| is_of(chart, pin)));
    for pin in &pins {
        let live = workspace
            .charts
            .live
            .as_ref()
            .filter(|chart| chart.prefix == pin.prefix)
            .map(|chart| chart.scores().clone());
        if chart_of(workspace, pin).is_none()
            && let Some(scores) = live.or_else(|| at_hand(workspace, &pin.prefix))
        {
            let settings = workspace.settings().with(pin.sampling.clone());
            let vocabulary = workspace.models.vocabulary(&pin.prefix.source.scorer);
            workspace.charts.pinned.push(Chart::new(pin.prefix.clone(), scores, settings, vocabulary, None));
        }
    }
}

pub fn want_scores(workspace: &mut Workspace) {
    let lacks_scores = |pin: &&Pin| chart_of(workspace, pin).is_none() && workspace.can_score(&pin.prefix.source);
    let missing: Vec<Prefix> =
        workspace.document.pins().iter().filter(lacks_scores).map(|pin| pin.prefix.clone()).collect();
    if !missing.is_empty() && !workspace.is_context_full() {
        workspace.tasks.want(PINS, Predict::new(missing));
    }
}
