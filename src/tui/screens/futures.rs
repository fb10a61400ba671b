//! At a near-tie, Explore and Tree show where each contender leads.

use crate::analysis::runs::Runs;
use crate::analysis::ties;
use crate::scorer::Prefix;
use crate::token::TokenId;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets;
use crate::tui::widgets::canvas::{Canvas, Panel};
use crate::tui::workspace::state::Workspace;

const FUTURES: TaskSlot<Runs> = TaskSlot::new("futures", Priority::Idle);

pub fn want(workspace: &mut Workspace, text: &Prefix) {
    let scorer = workspace.scorer_info();
    let tie_gap = workspace.settings().tie_gap;
    let Some(summary) = workspace.document.tree().summary(workspace.document.cursor()) else { return };
    if summary.is_tie(tie_gap)
        && scorer.capabilities.reads_text
        && !scorer.capabilities.costs_requests
        && !workspace.moves.is_playing
    {
        let contenders: Vec<TokenId> = summary.contenders(tie_gap).map(|(id, _)| id).collect();
        workspace.tasks.want(FUTURES, Runs::new(ties::futures(text, &contenders, workspace.sampling(), &scorer)));
    }
}

pub fn are_due(workspace: &Workspace) -> bool {
    workspace.tasks.status(FUTURES.id).is_some()
}

pub fn count(workspace: &Workspace) -> usize {
    let summary = workspace.document.tree().summary(workspace.document.cursor());
    summary.filter(|_| are_due(workspace)).map_or(0, |summary| summary.contenders(workspace.settings().tie_gap).count())
}

pub fn draw(canvas: &mut Canvas, workspace: &Workspace, panel: &Panel) {
    if let Some(runs) = workspace.tasks.latest(FUTURES) {
        widgets::futures::draw(canvas, panel.inside, panel.bottom, runs, &workspace.spelling_next());
    }
}
