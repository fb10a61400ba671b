//! Keeps the chart, and the chance and gap of each token in the text, up to date as the text on screen changes.

use std::sync::Arc;

use super::state::Workspace;
use crate::analysis::predict::Predict;
use crate::analysis::scan::Scan;
use crate::sampling::Scores;
use crate::scorer::{OUTPUTS_A_PASS, Prefix};
use crate::session::tasks::protocol::{Priority, TaskUpdate};
use crate::session::tasks::slots::TaskSlot;
use crate::view::chart::Chart;

pub const CHART: TaskSlot<Predict> = TaskSlot::new("chart", Priority::Chart);
pub const PINS: TaskSlot<Predict> = TaskSlot::new("pins", Priority::Chart);
const TEXT_FIGURES: TaskSlot<Scan> = TaskSlot::new("text figures", Priority::Text);
const RECENT_SCORES: usize = 32;

pub fn want_tasks(workspace: &mut Workspace, prefix: &Prefix) {
    let capabilities = workspace.capabilities();
    let is_unasked = capabilities.costs_requests && (workspace.draft.is_some() || workspace.is_reply_finished());
    if workspace.charts.live.is_none() && !workspace.is_context_full() && !is_unasked {
        workspace.tasks.want(CHART, Predict::new(vec![prefix.clone()]));
    }
    if workspace.draft.is_none()
        && capabilities.scores_every_token
        && let Some(scan) = unscored_piece(workspace)
    {
        workspace.tasks.want(TEXT_FIGURES, scan);
    }
}

pub fn receive(workspace: &mut Workspace, mut reply: TaskUpdate) {
    // Mask obscene words in the error message, because it may quote the token that a logit bias names.
    reply.result = reply.result.map_err(|error| workspace.mask.apply(&error));
    if let Some(error) = workspace.tasks.receive(reply) {
        workspace.moves.stop();
        workspace.complain(error);
    }
    remember_scores(workspace, CHART);
    remember_scores(workspace, PINS);
    if let Some(scan) = workspace.tasks.take_latest(TEXT_FIGURES) {
        let end = workspace.document.tree().end(workspace.document.cursor());
        workspace.document.fill_tree().record(end, &scan);
    }
}

/// Moves any scores that have come back from the background task that `slot` identifies into the cache of recent
/// scores, and evicts the oldest entries if the cache is full.
pub fn remember_scores(workspace: &mut Workspace, slot: TaskSlot<Predict>) {
    let Some(predicted) = workspace.tasks.take_latest(slot) else { return };
    let recent = &mut workspace.charts.recent_scores;
    recent.extend(predicted.prefixes.iter().cloned().zip(predicted.scores.iter().cloned()));
    recent.drain(..recent.len().saturating_sub(RECENT_SCORES));
}

/// Brings the chart up to date. It drops the chart if the text has changed, builds a new chart if the new text's scores
/// are already known, and applies the current settings.
pub fn sync_chart(workspace: &mut Workspace) {
    follow_text(workspace, false);
}

pub fn refit_axis(workspace: &mut Workspace) {
    follow_text(workspace, true);
}

fn follow_text(workspace: &mut Workspace, refit: bool) {
    let prefix = workspace.prefix();
    if let Some(old) = workspace.charts.live.take_if(|chart| Some(&chart.prefix) != prefix.as_ref()) {
        let spelling = workspace.spelling_after(&old.prefix);
        workspace.charts.earlier = Some((old, spelling));
    }
    let settings = workspace.settings().clone();
    let vocabulary = workspace.vocabulary();
    let is_editing = workspace.draft.is_some();
    let new = match prefix {
        Some(prefix) if workspace.charts.live.is_none() => at_hand(workspace, &prefix).map(|scores| (scores, prefix)),
        _ => None,
    };
    let cursor = workspace.document.cursor();
    let tree = workspace.document.fill_tree();
    tree.adjust_to(&settings.sampling);
    if let Some((scores, prefix)) = new {
        let onward = if is_editing { None } else { tree[cursor].next.and_then(|next| tree[next].edge()) };
        let selected = onward.map(|edge| edge.token).filter(|&token| scores.contains(token));
        workspace.charts.live = Some(Chart::new(prefix, scores, settings.clone(), vocabulary.clone(), selected));
    }
    if let Some(chart) = &mut workspace.charts.live {
        chart.follow(&settings, refit);
        if !is_editing && tree.summary(cursor).is_none() {
            tree.note(cursor, &chart.greedy_scores().summary(), &settings.sampling);
        }
    }
}

/// Returns the scores for the token after `text` if they are already stored in the tree of paths or in the cache of
/// recent scores. The model isn't run.
pub fn at_hand(workspace: &Workspace, text: &Prefix) -> Option<Arc<Scores>> {
    let recent = || {
        workspace
            .charts
            .recent_scores
            .iter()
            .find(|(known, _)| known.scores_like(text))
            .map(|(_, scores)| scores.clone())
    };
    workspace.document.seen_scores(text).or_else(recent)
}

/// Makes a background job that scores the first range of tokens on the cursor's path whose chances or gaps aren't known
/// yet. Returns `None` if they are known for every token.
fn unscored_piece(workspace: &Workspace) -> Option<Scan> {
    let tree = workspace.document.tree();
    let line = workspace.document.line();
    let first = workspace.document.source().first_scored();
    let lacks = |&position: &usize| {
        tree.summary(line[position]).is_none()
            || tree[line[position + 1]].edge().is_some_and(|edge| edge.standing.is_none())
    };
    let from = (first..line.len() - 1).find(lacks)?;
    let last = (from..(from + OUTPUTS_A_PASS - 1).min(line.len() - 1)).rfind(lacks)?;
    Some(
        Scan::new(vec![tree.prefix(line[last + 1])], from, workspace.scorer_info().context, 0.0)
            .under(workspace.sampling()),
    )
}
