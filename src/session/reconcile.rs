//! After every change to the explorer's state, updates what is derived from it, such as the chart, and requests any
//! background work that is still needed.

use super::Work;
use super::state::Session;
use super::tasks::protocol::TaskRequest;
use crate::backend::ModelSpec;
use crate::exploration::ScreenId;
use crate::model::Progress;
use crate::scorer::ScorerId;
use crate::session::workspace::models::ModelStatus;
use crate::session::workspace::{navigation, pending, pins, pipeline, scoring, watching};

impl Session {
    /// Updates all derived state, such as the chart and the lesson's progress. Returns the work that the caller must
    /// now pass to the code that runs the models: background tasks to start or cancel, and models to load or unload.
    pub fn reconcile(&mut self) -> Vec<Work> {
        let mut work: Vec<Work> = follow_state(self).into_iter().map(Work::Task).collect();
        self.follow_lesson_with_ballot();
        work.extend(load_and_unload(self));
        work
    }
}

fn follow_state(session: &mut Session) -> Vec<TaskRequest> {
    let Session { workspace, screens, lesson, .. } = session;
    pending::show(workspace);
    pipeline::remember(workspace);
    for model in workspace.models.loaded() {
        if let Some(info) = workspace.models.info(&model) {
            workspace.document.identify(info);
        }
    }
    scoring::sync_chart(workspace);
    while navigation::make_next_move(workspace) {
        scoring::sync_chart(workspace);
    }
    pins::follow_step(workspace);
    screens.for_each(|screen| screen.update(workspace));
    // Update the chart again, because a screen's `update` may have moved the cursor.
    scoring::sync_chart(workspace);
    if let Some(chart) = &mut workspace.charts.live
        && let Some(token) = workspace.charts.token_to_select.take()
    {
        chart.selected = chart.distribution.rank_of(token).min(chart.scores().len());
    }
    if let Some(player) = lesson {
        player.update(workspace, screens);
    }
    pins::sync_charts(workspace);

    if workspace.desk.screen == ScreenId::Layers && workspace.capabilities().hidden_layers.is_some() {
        workspace.desk.screen = ScreenId::Explore;
    }
    if matches!(workspace.desk.screen, ScreenId::Tree | ScreenId::Compare)
        && watching::filled_blank(workspace).is_some()
    {
        workspace.desk.screen = ScreenId::Explore;
        workspace.inform(watching::HAS_BLANK);
    }
    // Record which screen is shown. This is done here because a key, a lesson or an opened file can each change the
    // screen.
    screens.note_shown(workspace.desk.screen);
    let screen = screens.get(workspace.desk.screen);
    let sliders = screen.conditions(workspace).shown_sliders(workspace);
    if !sliders.contains(&workspace.desk.focus)
        && let Some(&first) = sliders.first()
    {
        workspace.desk.focus = first;
    }

    if let Some(text) = workspace.scorable_prefix() {
        scoring::want_tasks(workspace, &text);
        if workspace.desk.screen == ScreenId::Explore {
            watching::follow(workspace, &text);
        }
        let follows_draft = workspace.desk.screen != ScreenId::Explore && !workspace.capabilities().costs_requests;
        if workspace.draft.is_none() || follows_draft {
            screen.want_tasks(workspace, &text);
        }
    }
    pins::want_scores(workspace);
    let requests = workspace.tasks.take_requests();

    if let Some(player) = lesson {
        player.settle_words(workspace, screens);
    }
    let view_state = screens.view_state(workspace);
    workspace.document.note_changes(&workspace.controls, view_state);
    requests
}

fn load_and_unload(session: &mut Session) -> Vec<Work> {
    let mut work = Vec::new();
    let wanted = session.wanted_models();
    let workspace = &mut session.workspace;
    // A loaded model counts as unused, and so gets unloaded, only if some other model is needed. Typed-in scores need
    // no model, so while they are shown the last model stays loaded for the next prompt.
    let is_idle = |model: &ModelSpec| !wanted.is_empty() && !wanted.contains(model);
    // Unload only models that have weights in memory. The client for a server takes next to no memory, and it stores
    // the tokens that the server has returned, which are needed to display that server's replies.
    for model in workspace
        .models
        .loaded()
        .into_iter()
        .filter(|model| is_idle(model) && ScorerId::of(model).capabilities().holds_weights)
    {
        workspace.models.set_status(&model, ModelStatus::Absent);
        work.push(Work::UnloadModel(model));
    }
    let for_chat = workspace.document.chat().is_some();
    for model in wanted {
        if matches!(workspace.models.status(&model), ModelStatus::Absent) {
            workspace.models.set_status(&model, ModelStatus::Loading(Progress::Reading));
            let for_chat = for_chat
                || session.lesson.as_ref().is_some_and(|player| player.lesson.models().any(|named| *named == model));
            work.push(Work::LoadModel(model, workspace.models.resources.reach(for_chat)));
        }
    }
    work
}
