//! Decides which stages have a slider, and lets the user add stages, reorder them, switch them on or off, and remove
//! them.

use super::desk::Desk;
use super::scoring;
use super::state::Workspace;
use crate::sampling::stages::SliderAccess;
use crate::sampling::{BIAS_IS_FIRST, Bias, Sampling, Settings, Stage};
use crate::session::slider::Slider;
use crate::session::way::Way;

const USUAL_WINDOW: usize = 64;

/// Records the value of each stage that is on, so that switching the stage off and on again restores that value. This
/// is called after every change.
pub fn remember(workspace: &mut Workspace) {
    let Workspace { controls, last_on, .. } = workspace;
    let sampling = &controls.settings.sampling;
    for stage in sampling.active() {
        last_on.copy(stage, sampling);
    }
    last_on.window = sampling.window.or(last_on.window);
}

fn is_listed(workspace: &Workspace, stage: Stage) -> bool {
    workspace.sampling().is_on(stage) || workspace.last_on.is_on(stage)
}

/// Returns the last values of the stages that are switched off but still listed on screen, so that they can be saved.
/// Returns `None` if there are no such stages.
pub fn switched_off(workspace: &Workspace) -> Option<Settings> {
    let mut off = Sampling::default();
    if workspace.sampling().window.is_none() {
        off.window = workspace.last_on.window;
    }
    let shows = |stage: Stage| !stage.is_basic() || workspace.desk.shows_pipeline;
    for stage in Stage::all().filter(|&stage| shows(stage) && !workspace.sampling().is_on(stage)) {
        off.copy(stage, &workspace.last_on);
    }
    (off != Sampling::default()).then(|| Settings::of(off))
}

fn sliders_of(workspace: &Workspace, stages: impl Iterator<Item = Stage>) -> Vec<Slider> {
    let biases = workspace.sampling().biases().len();
    let mut sliders = Vec::new();
    for stage in stages {
        match stage {
            Stage::Bias if biases > 0 => sliders.extend((0..biases).map(Slider::Bias)),
            _ => sliders.push(Slider::Stage(stage)),
        }
    }
    sliders.extend(workspace.sampling().window.or(workspace.last_on.window).map(|_| Slider::Window));
    sliders
}

/// Returns the sliders for temperature, top-k, top-p and min-p, which are always available, and for any other stages
/// that the user has added.
pub fn sliders(workspace: &Workspace) -> Vec<Slider> {
    sliders_of(workspace, Stage::all().filter(|&stage| stage.is_basic() || is_listed(workspace, stage)))
}

/// Returns the rows of the panel that lists the stages in the order in which they are applied. The panel has the
/// temperature, and each stage that is on or was on earlier.
pub fn rows(workspace: &Workspace) -> Vec<Slider> {
    let stages = workspace.sampling().order.stages().into_iter();
    sliders_of(workspace, stages.filter(|&stage| stage == Stage::Temperature || is_listed(workspace, stage)))
}

pub fn add(workspace: &mut Workspace, stage: Stage) {
    let SliderAccess::Menu { start, .. } = stage.definition().access else { return };
    if stage == Stage::Bias {
        return bias_selected(workspace, start);
    }
    if !workspace.sampling().is_on(stage) {
        workspace.controls.settings.sampling.set(stage, start);
    }
    workspace.desk.focus = Slider::Stage(stage);
}

pub fn add_window(workspace: &mut Workspace) {
    workspace.controls.settings.sampling.window.get_or_insert(USUAL_WINDOW);
    workspace.desk.focus = Slider::Window;
}

pub fn bias_selected(workspace: &mut Workspace, amount: f64) {
    let Some(chart) = &workspace.charts.live else {
        return workspace.inform("There is no chart to select a token in yet.");
    };
    let vocabulary = workspace.vocabulary();
    let text = std::str::from_utf8(vocabulary.bytes(chart.token_at(chart.selected))).unwrap_or_default();
    if text.is_empty() {
        return workspace.complain("a bias or a ban names its token by text, and this one has no whole character");
    }
    let mut sampling = workspace.sampling().clone();
    if !sampling.is_on(Stage::Bias) {
        sampling.copy(Stage::Bias, &workspace.last_on);
    }
    let added = sampling.set_bias(Bias { text: text.into(), amount });
    let tried = chart.prefix.distribution(chart.scores().clone(), &sampling, &vocabulary);
    let new_problem = if chart.distribution.problem().is_none() { tried.problem() } else { None };
    match (added, new_problem) {
        (Err(why), _) => workspace.complain(why),
        (_, Some(why)) => workspace.complain(format!("that ban isn't set: with it, {why}")),
        (Ok(index), None) => {
            workspace.controls.settings.sampling = sampling;
            workspace.desk.focus = Slider::Bias(index);
        }
    }
}

/// Moves the focused stage one place earlier or later in the order of stages, by swapping it with its neighbour in the
/// pipeline panel.
pub fn move_focused(workspace: &mut Workspace, way: Way) {
    let mut stages: Vec<Stage> = rows(workspace).into_iter().filter_map(Slider::stage).collect();
    stages.dedup();
    let Some(index) = stages.iter().position(|&stage| Some(stage) == workspace.desk.focus.stage()) else { return };
    let Some(&neighbour) = index.checked_add_signed(way.step()).and_then(|index| stages.get(index)) else {
        return;
    };
    match workspace.sampling().order.swapped(stages[index], neighbour) {
        Some(order) => workspace.controls.settings.sampling.order = order,
        None => workspace.inform(format!("As in every engine, {BIAS_IS_FIRST}.")),
    }
}

pub fn switch_focused(workspace: &mut Workspace) {
    let Workspace { controls, last_on, desk: Desk { focus, .. }, .. } = workspace;
    let sampling = &mut controls.settings.sampling;
    match focus.stage() {
        Some(stage) if sampling.is_on(stage) => {
            sampling.turn_off(stage);
            *focus = Slider::Stage(stage);
        }
        Some(stage) => sampling.copy(stage, last_on),
        None => sampling.window = sampling.window.xor(last_on.window),
    }
}

pub fn remove_focused(workspace: &mut Workspace) {
    let place = rows(workspace).iter().position(|&row| row == workspace.desk.focus).unwrap_or(0);
    let text = workspace.desk.focus.bias(&workspace.controls).map(|bias| bias.text.clone());
    for sampling in [&mut workspace.controls.settings.sampling, &mut workspace.last_on] {
        match (&text, workspace.desk.focus.stage()) {
            (Some(text), _) => sampling.remove_bias(text),
            (None, Some(stage)) => sampling.turn_off(stage),
            (None, None) => sampling.window = None,
        }
    }
    let rows = rows(workspace);
    workspace.desk.focus = rows[place.min(rows.len() - 1)];
}

pub fn reset(workspace: &mut Workspace) {
    // Reset the sampling settings, but keep the stop strings and the schema. Those came from the command line, so the
    // user couldn't set them again from the keyboard.
    let earlier = std::mem::take(&mut workspace.controls.settings.sampling);
    workspace.controls.settings.sampling.copy(Stage::Schema, &earlier);
    workspace.controls.settings.sampling.stop = earlier.stop;
    workspace.last_on = Sampling::default();
    workspace.controls.lab.noise = 0.0;
    scoring::refit_axis(workspace);
}
