//! After every message: brings all that follows from the state up to date, and asks for the work that it lacks.

use super::message::Effect;
use super::state::App;
use crate::backend::ModelSpec;
use crate::exploration::ScreenId;
use crate::model::Progress;
use crate::scorer::ScorerId;
use crate::tui::workspace::models::ModelStatus;
use crate::tui::workspace::{navigation, pending, pins, pipeline, scoring, watching};

pub fn reconcile(app: &mut App) {
    let App { workspace, screens, lesson, .. } = app;
    pending::show(workspace);
    pipeline::remember(workspace);
    for model in workspace.models.loaded() {
        if let Some(info) = workspace.models.info(&model) {
            workspace.document.identify(info);
        }
    }
    // A prompt that the model can't read has opened the editor.
    if workspace.editor.is_some() {
        app.dialog = None;
    }
    scoring::sync_chart(workspace);
    while navigation::make_next_move(workspace) {
        scoring::sync_chart(workspace);
    }
    pins::follow_step(workspace);
    screens.for_each(|screen| screen.update(workspace));
    // A screen may have moved the cursor.
    scoring::sync_chart(workspace);
    if let Some(chart) = &mut workspace.chart
        && let Some(token) = workspace.token_to_select.take()
    {
        chart.selected = chart.distribution.rank_of(token).min(chart.scores().len());
    }
    if let Some(player) = lesson {
        player.update(workspace, screens);
    }
    pins::sync_charts(workspace);

    if workspace.screen == ScreenId::Layers && workspace.capabilities().hidden_layers.is_some() {
        workspace.screen = ScreenId::Explore;
    }
    if matches!(workspace.screen, ScreenId::Tree | ScreenId::Compare) && watching::filled_blank(workspace).is_some() {
        workspace.screen = ScreenId::Explore;
        workspace.inform(watching::HAS_BLANK);
    }
    // A key, a lesson or an opened file may have changed the screen.
    screens.note_shown(workspace.screen);
    let screen = screens.get(workspace.screen);
    let sliders = screen.shown_sliders(workspace);
    if let Some(&first) = sliders.first().filter(|_| !sliders.contains(&workspace.focus)) {
        workspace.focus = first;
    }

    if let Some(text) = workspace.scorable_prefix() {
        scoring::want_tasks(workspace, &text);
        if workspace.screen == ScreenId::Explore {
            watching::follow(workspace, &text);
        }
        let follows_draft = workspace.screen != ScreenId::Explore && !workspace.capabilities().costs_requests;
        if workspace.editor.is_none() || follows_draft {
            screen.want_tasks(workspace, &text);
        }
    }
    pins::want_scores(workspace);
    app.effects.extend(workspace.tasks.take_requests().into_iter().map(Effect::Task));

    if let Some(player) = lesson {
        player.settle_words(workspace, screens);
    }
    let view_state = screens.view_state(workspace);
    workspace.document.note_changes(&workspace.controls, view_state);
    load_and_unload(app);
}

fn load_and_unload(app: &mut App) {
    let wanted = app.wanted_models();
    let workspace = &mut app.workspace;
    // Typed-in scores want no model, and leave the last one in place for the next prompt.
    let is_idle = |model: &ModelSpec| !wanted.is_empty() && !wanted.contains(model);
    // A server takes no memory, and holds the tokens of its paths.
    for model in workspace
        .models
        .loaded()
        .into_iter()
        .filter(|model| is_idle(model) && ScorerId::of(model).capabilities().holds_weights)
    {
        workspace.models.set_status(&model, ModelStatus::Absent);
        app.effects.push(Effect::UnloadModel(model));
    }
    let for_chat = workspace.document.chat().is_some();
    for model in wanted {
        if matches!(workspace.models.status(&model), ModelStatus::Absent) {
            workspace.models.set_status(&model, ModelStatus::Loading(Progress::Reading));
            let for_chat = for_chat
                || app.lesson.as_ref().is_some_and(|player| player.lesson.models().any(|named| *named == model));
            app.effects.push(Effect::LoadModel(model, workspace.models.resources.reach(for_chat)));
        }
    }
}
