//! In the Lab's precisions: whether rounding swaps an expert. A lesson shows a recording where the model has none.

use std::sync::LazyLock;

use ratatui::layout::Rect;

use crate::analysis::swaps::{FindSwaps, Recording, Swaps};
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::lesson::Figure;
use crate::report::Grid;
use crate::scorer::Prefix;
use crate::text::format::{count, percent};
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::routers;
use crate::tui::widgets::theme::BOLD;
use crate::tui::workspace::state::Workspace;

const SWAPS: TaskSlot<FindSwaps> = TaskSlot::new("swaps", Priority::Growth);
static RECORDING: LazyLock<Recording> = LazyLock::new(Recording::read);

pub fn are_live(workspace: &Workspace) -> bool {
    workspace.capabilities().hidden_layers.is_none() && workspace.model_info().is_some_and(|model| model.has_experts)
}

/// The model whose recording is on screen in the place of the live one.
pub fn recorded_model(workspace: &Workspace) -> Option<&'static str> {
    let is_shown = workspace.look.shows_routers && workspace.screen == ScreenId::Precision;
    (is_shown && !are_live(workspace)).then(|| &RECORDING.model[..])
}

pub fn want(workspace: &mut Workspace, text: &Prefix) {
    if are_live(workspace) && !workspace.is_context_full() {
        workspace.tasks.want(SWAPS, FindSwaps::new(text, workspace.controls.lab.split));
    }
}

pub fn finished(workspace: &Workspace) -> Option<&Swaps> {
    workspace.tasks.finished(SWAPS).map(|job| &job.found)
}

pub fn draw(canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
    if !are_live(workspace) {
        let Recording { model, prompt, label, swaps } = &*RECORDING;
        let mut panel = canvas.panel(area, "Does rounding swap an expert?");
        canvas.label_right(panel.bottom, &format!("recorded on {model}"), canvas.theme.tie);
        canvas.fit(panel.inside.take_top(1), format!("{prompt}▌"), BOLD);
        return routers::draw(canvas, panel.inside, swaps, label);
    }
    let panel = canvas.panel(area, "Does rounding swap an expert for the last token?");
    match workspace.tasks.latest(SWAPS) {
        Some(FindSwaps { found, .. }) => {
            routers::draw(canvas, panel.inside, found, &workspace.spelling_next().label(found.token))
        }
        None => _ = canvas.put(panel.inside, "Reading the routers…", canvas.theme.dim),
    }
}

/// What each precision does to the experts.
pub fn table(workspace: &Workspace) -> Option<Grid> {
    let found = if are_live(workspace) { finished(workspace)? } else { &RECORDING.swaps };
    let rows = found.trials.iter().map(|trial| {
        [
            trial.precision.name().into(),
            count(trial.swaps.len()),
            percent(found.probability),
            percent(trial.by_swaps_alone),
        ]
    });
    Some(Grid::new(["precision", ">experts swapped", ">best token in f32", ">after the swaps alone"], rows))
}

/// Under bf16.
pub fn figure(workspace: &Workspace, figure: Figure) -> Option<String> {
    let found = if are_live(workspace) { finished(workspace)? } else { &RECORDING.swaps };
    let trial = found.trials.iter().find(|trial| trial.precision == Precision::Bf16)?;
    match figure {
        Figure::Swaps => Some(count(trial.swaps.len())),
        Figure::BeforeSwaps => Some(percent(found.probability)),
        Figure::AfterSwaps => Some(percent(trial.by_swaps_alone)),
        _ => None,
    }
}
