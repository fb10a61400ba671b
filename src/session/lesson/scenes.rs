//! A `Scene` is a state of the screens, such as a prompt and settings, that a lesson's step either sets up or asks the
//! learner to reach. This module applies scenes, and checks whether the learner has reached one.

use crate::analysis::diff::Versus;
use crate::lesson::{Scene, Topic};
use crate::sampling::Settings;
use crate::session::screens::all::Screens;
use crate::session::screens::explore::influence;
use crate::session::workspace::state::Workspace;
use crate::session::workspace::watching;
use crate::view::chart::RowNote;

/// Applies those parts of a lesson's scene that carry over to later steps, such as the sampling settings and which
/// screen is shown.
pub fn set_scene(scene: &Scene, workspace: &mut Workspace, screens: &mut Screens) {
    let settings = &mut workspace.controls.settings;
    let lab = &mut workspace.controls.lab;
    settings.sampling = scene.over(settings.sampling.clone());
    settings.seed = scene.seed.unwrap_or(settings.seed);
    lab.server_seed = scene.server_seed.unwrap_or(lab.server_seed);
    lab.precision = scene.precision.unwrap_or(lab.precision);
    lab.busy = scene.busy.unwrap_or(lab.busy);
    lab.noise = scene.noise.unwrap_or(lab.noise);
    workspace.desk.details = scene.details.unwrap_or(workspace.desk.details);
    workspace.look.shows_tokens = scene.tokens.unwrap_or(workspace.look.shows_tokens);
    if scene.influence.is_some_and(|is_on| is_on != influence::is_on(workspace)) {
        influence::toggle(workspace);
    }
    workspace.desk.shows_pipeline = scene.pipeline.unwrap_or(workspace.desk.shows_pipeline);
    workspace.desk.screen = scene.screen_after(workspace.desk.screen);
    screens.compare.ladder = scene.ladder.unwrap_or(screens.compare.ladder);
    let race = &mut screens.compare.options;
    race.beams = scene.beams.unwrap_or(race.beams);
    race.yours = scene.yours.clone().unwrap_or(race.yours.take());
    if let Some(swept) = scene.sweep {
        screens.compare.set_sweep(swept);
    }
    if let Some(text) = &scene.watch {
        workspace.look.watched = Some(text.clone()).filter(|text| !text.is_empty());
    }
    if scene.words.is_some() || scene.each.is_some() {
        let words = scene.words.clone().unwrap_or_else(|| workspace.watched.words.clone());
        watching::set(workspace, words, scene.each.clone().or(workspace.watched.blank.clone()));
    }
    if let Some(precision) = scene.versus {
        screens.diff.versus = Versus::Precision(precision);
    }
    screens.explore.curves = scene.curves.or(screens.explore.curves);
}

/// Returns the number of tokens between the end of the prompt and the cursor.
pub fn drawn(workspace: &Workspace) -> usize {
    workspace.document.position().saturating_sub(workspace.document.tree()[workspace.document.prompt_end()].depth)
}

/// Whether the current state matches everything in `goal`, which is the state that a lesson's step asks the learner to
/// reach. `topic` is the prompt and the model that the lesson has in that state.
pub fn meets(goal: &Scene, topic: &Topic, workspace: &Workspace, screens: &Screens) -> bool {
    fn is<T: PartialEq>(wanted: Option<T>, now: T) -> bool {
        wanted.is_none_or(|wanted| wanted == now)
    }
    let Settings { sampling, seed, .. } = workspace.settings();
    let lab = workspace.controls.lab;
    let is_prompt = || {
        let read = topic.input.read(workspace.model_info(), workspace.document.source().arithmetic);
        read.is_some_and(|read| read.is_ok_and(|(prompt, _)| prompt == workspace.document.prompt()))
            && is(topic.model.as_ref(), workspace.model())
    };
    goal.over(sampling.clone()) == *sampling
        && is(goal.pipeline, workspace.desk.shows_pipeline)
        && (is(goal.seed, *seed) && goal.screen_after(workspace.desk.screen) == workspace.desk.screen)
        && (is(goal.server_seed, lab.server_seed)
            && is(goal.precision, lab.precision)
            && is(goal.busy, lab.busy)
            && is(goal.noise, lab.noise))
        && (is(goal.ladder, screens.compare.ladder) && is(goal.curves, screens.explore.shows_curves(workspace)))
        && is(goal.deal, workspace.charts.live.as_ref().is_some_and(|chart| !chart.dealt.is_empty()))
        && is(goal.influence, influence::is_on(workspace))
        && is(goal.beams, screens.compare.options.beams)
        && is(goal.sweep, screens.compare.swept())
        && is(goal.yours.as_ref().map(Option::is_some), screens.compare.options.yours.is_some())
        && [goal.chart, goal.scores, goal.totals].iter().all(Option::is_none)
        && is(goal.versus.map(Versus::Precision).as_ref(), &screens.diff.versus)
        && is(goal.steps, workspace.look.row_note == Some(RowNote::Steps))
        && is(goal.words.as_ref(), &workspace.watched.words)
        && is(goal.each.as_ref().map(Some), workspace.watched.blank.as_ref())
        && is(goal.details, workspace.desk.details)
        && goal.draws.is_none_or(|draws| drawn(workspace) >= draws.into())
        && is(goal.tokens, workspace.look.shows_tokens)
        && (!goal.changes_topic() || is_prompt())
}
