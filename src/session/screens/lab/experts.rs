//! The part of the Precision panel that shows whether rounding makes a mixture-of-experts model route a token to a
//! different expert. If the current model has no experts, a lesson shows results that were recorded on another model.

use std::sync::LazyLock;

use crate::analysis::swaps::{FindSwaps, Recording, Swaps};
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::lesson::Figure;
use crate::scorer::Prefix;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::state::Workspace;
use crate::text::format::{count, percent};
use crate::view::experts::ExpertsView;

const SWAPS: TaskSlot<FindSwaps> = TaskSlot::new("swaps", Priority::Growth);
static RECORDING: LazyLock<Recording> = LazyLock::new(Recording::read);

pub fn are_live(workspace: &Workspace) -> bool {
    workspace.capabilities().hidden_layers.is_none() && workspace.model_info().is_some_and(|model| model.has_experts)
}

/// Returns the name of the model on which the results about experts were recorded, if the screen shows those recorded
/// results in place of the current model's.
pub fn recorded_model(workspace: &Workspace) -> Option<&'static str> {
    let is_shown = workspace.look.shows_routers && workspace.desk.screen == ScreenId::Precision;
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

/// A lesson's wording has placeholders for computed values. If `figure` is a placeholder about the experts that the
/// model picks differently in bf16, this returns its value. Returns `None` for any other placeholder, or while the
/// value is being computed.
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

/// Returns the view of which experts change under rounding, with the results so far. If the current model has no
/// experts, the view shows the recorded results.
pub fn view(workspace: &Workspace) -> Option<ExpertsView> {
    if !are_live(workspace) {
        return Some(ExpertsView::of(&RECORDING.swaps, RECORDING.label.clone()));
    }
    let found = &workspace.tasks.latest(SWAPS)?.found;
    Some(ExpertsView::of(found, workspace.spelling_next().label(found.token)))
}

pub fn recorded_prompt() -> &'static str {
    &RECORDING.prompt
}
