//! Explore with the layers in place of the chart.

use ratatui::layout::Rect;

use super::status;
use crate::analysis::layers::Lens;
use crate::exploration::{Panel, ScreenId};
use crate::lesson::Figure;
use crate::report::layers::conclusion;
use crate::scorer::Prefix;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::canvas::Canvas;
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::layers::{self, Layers};
use crate::tui::widgets::theme::Theme;
use crate::tui::workspace::state::Workspace;

const LENS: TaskSlot<Lens> = TaskSlot::new("layers", Priority::Growth);

pub fn are_shown(workspace: &Workspace) -> bool {
    let is_open = workspace.panel == Some(Panel::Layers) && workspace.screen == ScreenId::Explore;
    is_open && workspace.editor.is_none() && workspace.capabilities().hidden_layers.is_none()
}

pub fn want(workspace: &mut Workspace, text: &Prefix) {
    if !workspace.is_context_full() {
        workspace.tasks.want(LENS, Lens::new(text.clone()));
    }
}

pub fn finished(workspace: &Workspace) -> Option<&Lens> {
    workspace.tasks.finished(LENS)
}

/// Gives the number of layers that there was no room for.
pub fn draw(canvas: &mut Canvas, workspace: &Workspace, area: Rect, scroll: usize, prefers_curves: bool) -> usize {
    match finished(workspace) {
        Some(lens) => Layers { lens, spelling: &workspace.spelling_next(), scroll, prefers_curves }.draw(canvas, area),
        None => {
            layers::frame(canvas, area);
            0
        }
    }
}

pub fn sentence(workspace: &Workspace, theme: &Theme) -> Flow {
    let conclusion = || conclusion(finished(workspace)?, workspace.sampling(), &workspace.spelling_next());
    status::sentence(workspace.tasks.status(LENS.id), theme, |_| "Reading the layers…".into(), conclusion)
}

pub fn figure(workspace: &Workspace, figure: Figure) -> Option<String> {
    let lens = finished(workspace)?;
    match figure {
        Figure::Layers => Some(lens.layers.len().to_string()),
        Figure::SettlesAt => Some(lens.settles_at().to_string()),
        Figure::FirstLayerBest => Some(workspace.spelling_next().mention(lens.layers.first()?.scores.at_rank(1))),
        _ => None,
    }
}
