//! After every message: brings all that follows from the state up to date, and asks for the work that it lacks.

use super::message::Effect;
use super::state::App;
use crate::model::Progress;
use crate::tui::workspace::model_state::ModelStatus;
use crate::tui::workspace::{navigation, pending, pins, scoring};

pub fn reconcile(app: &mut App) {
    let App { workspace, screens, lesson, .. } = app;
    if matches!(workspace.model.status, ModelStatus::NotAsked) && workspace.needs_model() {
        workspace.model.status = ModelStatus::Loading(Progress::Reading);
        app.effects.push(Effect::LoadModel);
    }
    pending::show(workspace);
    // A prompt that the model can't read has opened the editor.
    if workspace.editor.is_some() {
        app.dialog = None;
    }
    scoring::sync_chart(workspace);
    while navigation::make_next_move(workspace) {
        scoring::sync_chart(workspace);
    }
    pins::sync_charts(workspace);
    screens.for_each(|screen| screen.update(workspace));
    if let Some(player) = lesson {
        player.update(workspace, screens);
    }

    // A key, a lesson or an opened file may have changed the screen.
    if workspace.screen.is_lab() {
        screens.last_lab = workspace.screen;
    }
    let screen = screens.get(workspace.screen);
    let sliders = screen.shown_sliders(workspace);
    if !sliders.contains(&workspace.focus) {
        workspace.focus = sliders[0];
    }

    if let Some(text) = workspace.scorable_prefix() {
        scoring::want_tasks(workspace, &text);
        pins::want_scores(workspace);
        if workspace.editor.is_none() {
            screen.want_tasks(workspace, &text);
        }
    }
    app.effects.extend(workspace.tasks.take_requests().into_iter().map(Effect::Task));

    if let Some(player) = lesson {
        player.settle_words(workspace, screens);
    }
    workspace.document.note_changes(workspace.setup.settings);
}
