//! One message in, effects out. Nothing here does I/O.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::dialog::Dialog;
use super::lesson_keys::LessonKey;
use super::message::{Effect, Message, ModelPurpose};
use super::reconcile::reconcile;
use super::state::App;
use super::{actions, answers, field, keymap, model_picker, mouse};
use crate::analysis::diff::Versus;
use crate::backend::ModelInfo;
use crate::model::{self, Progress};
use crate::scorer::{Input, ScorerId};
use crate::tui::input::action::Action;
use crate::tui::workspace::document::OpenFile;
use crate::tui::workspace::made_draw::MadeDraw;
use crate::tui::workspace::models::ModelStatus;
use crate::tui::workspace::state::{Move, Workspace};
use crate::tui::workspace::{navigation, pending, recording, scoring};

impl App {
    pub(in crate::tui) fn update(&mut self, message: Message) -> Vec<Effect> {
        let workspace = &mut self.workspace;
        match message {
            Message::Event(event) => on_event(self, event),
            Message::Frame => workspace.last_draw.iter_mut().for_each(MadeDraw::advance),
            Message::Tick if workspace.moves.is_playing && workspace.moves.waiting.is_empty() => {
                navigation::queue(workspace, Move::Draw);
            }
            Message::Tick => {}
            Message::TaskUpdate(reply) => scoring::receive(workspace, reply),
            Message::Loading(_, refusal @ Progress::TokenRefused) => workspace.inform(format!("{refusal}.")),
            Message::Loading(model, progress) => {
                if progress != Progress::Reading {
                    recording::stand_in(workspace);
                }
                workspace.models.set_status(&model, ModelStatus::Loading(progress));
            }
            Message::Loaded(info) => on_model_loaded(workspace, info),
            Message::LoadFailed(model, error) => {
                workspace.moves.stop();
                recording::stand_in(workspace);
                workspace.models.set_status(&model, ModelStatus::Failed(error));
            }
            Message::Lesson(lesson) => self.start_lesson(*lesson),
            Message::Made(write) => self.effects.push(Effect::Write(write)),
            Message::Prompts(set) => self.audit(set.into()),
            Message::CachedModels(cached) => model_picker::add_cached(self, &cached),
            Message::ModelFound(model, ModelPurpose::Versus) => {
                let compared = self.screens.diff.compare_with(Versus::Model(model), workspace);
                workspace.attempt(compared);
            }
            Message::ModelFound(model, purpose) => model_picker::switch(self, model, purpose),
            Message::Written(write, Ok(())) => {
                workspace.inform(format!("Wrote {}", write.path.display()));
                if write.is_exploration {
                    workspace.document.set_file(Some(OpenFile { path: write.path, version: write.replaces }));
                }
            }
            Message::Written(_, Err(error)) => {
                workspace.complain(format!("{error}. Nothing is lost; try another place."))
            }
            Message::InTheWay(write, found) => self.dialog = Some(Dialog::Replace(write, found)),
            Message::Trouble(error) => workspace.complain(error),
        }
        reconcile(self);
        std::mem::take(&mut self.effects)
    }
}

fn on_event(app: &mut App, event: Event) {
    if event.is_key_release() {
        return;
    }
    if event.is_key() || event.as_mouse_event().is_some_and(|mouse| mouse.kind.is_down()) {
        app.workspace.last_draw.iter_mut().for_each(MadeDraw::finish);
    }
    if !event.is_mouse() {
        app.last_click = None;
    }

    app.workspace.may_send &= matches!(event, Event::Resize(..));
    match event {
        Event::Key(key) => on_key(app, key),
        Event::Mouse(mouse) if app.dialog.is_none() => mouse::mouse(app, mouse),
        Event::Paste(text) if app.is_held_still() && app.dialog.is_none() && app.workspace.editor.is_none() => {
            app.lesson.iter_mut().filter(|player| player.is_writing()).for_each(|player| player.write(&text));
        }
        Event::Paste(text) => answers::paste(app, &text),
        Event::Resize(columns, rows) => app.workspace.size = (columns, rows),
        _ => {}
    }
}

/// A key goes to whichever has the focus: a dialog, the text, or else the lesson and the chart.
fn on_key(app: &mut App, key: KeyEvent) {
    app.workspace.notice = None;
    // Some terminals send 0x08 for Backspace.
    let is_backspace = (key.code, key.modifiers) == (KeyCode::Char('h'), KeyModifiers::CONTROL);
    let key = if is_backspace { KeyCode::Backspace.into() } else { key };
    let is_control = key.modifiers == KeyModifiers::CONTROL;
    let is_chord = key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
    if is_control && key.code == KeyCode::Char('c') {
        app.effects.push(Effect::Quit);
    } else if is_control && key.code == KeyCode::Char('z') {
        app.effects.push(Effect::Suspend);
    } else if let Some(dialog) = app.dialog.take() {
        if let Some(chosen) = answers::dialog_key(app, dialog, key) {
            app.workspace.screen = chosen.screen.unwrap_or(app.workspace.screen);
            actions::act(app, chosen.action);
        }
    } else if is_control && let Some(action) = keymap::with_control(key.code) {
        field::leave(&mut app.workspace);
        actions::act(app, action);
    } else if app.lesson.is_some() && matches!(key.code, KeyCode::PageUp | KeyCode::PageDown) {
        // A clicker leads through a lesson wherever the focus is.
        field::leave(&mut app.workspace);
        on_bound_key(app, key);
    } else if app.workspace.editor.is_some() {
        if let Some(action) = field::key(&mut app.workspace, key) {
            actions::act(app, action);
        }
    } else if !is_chord {
        on_bound_key(app, key);
    }
}

fn on_bound_key(app: &mut App, key: KeyEvent) {
    let action = keymap::action(app.screen(), &app.workspace, key.code);
    if let Some(player) = &mut app.lesson {
        let outcome = player.key(key.code, action, &mut app.workspace, &mut app.screens);
        let is_finished = matches!(outcome, LessonKey::Finished);
        // One that is finished starts afresh next time.
        let step = if is_finished || player.is_at_recap { 0 } else { player.index };
        if app.lesson_steps.insert(player.lesson.title.clone(), step).unwrap_or(0) != step {
            app.effects.push(Effect::RememberLesson(player.lesson.title.clone(), step));
        }
        match (outcome, player.lesson.next()) {
            (LessonKey::Passed, _) => {}
            (LessonKey::Taken, _) => return,
            (LessonKey::Finished, Some((next, _))) => return app.effects.push(Effect::ReadLesson(next)),
            (LessonKey::Left | LessonKey::Finished, _) => {
                app.leave_lesson();
                return app.workspace.inform("Back at your own work. L opens the lessons, ? lists the keys.");
            }
        }
    }
    // A held key repeats faster than the model steps. Its moves don't pile up, so they stop with the key.
    let is_behind = key.kind == KeyEventKind::Repeat && !app.workspace.moves.waiting.is_empty();
    match action {
        Some(Action::Draw | Action::Take | Action::NextTie) if is_behind => {}
        Some(Action::Draw) if key.kind == KeyEventKind::Repeat && app.screen().shows_cursor() => {
            navigation::queue(&mut app.workspace, Move::Draw);
        }
        Some(action) if let Some(way) = keymap::held_back(action, app.screen(), &app.workspace) => {
            app.workspace.inform(way)
        }
        Some(action) => actions::act(app, action),
        None => {
            if let KeyCode::Char(c @ '\u{80}'..) = key.code {
                app.workspace.inform(format!(
                    "“{c}” is no key here: switch to a Latin keyboard layout, or click the text to type in it."
                ));
            }
        }
    }
}

fn on_model_loaded(workspace: &mut Workspace, info: Arc<ModelInfo>) {
    if workspace.models.is_recorded(&ScorerId::Model(info.spec.clone())) {
        workspace.models.recorded = None;
        workspace.chart = None;
        workspace.recent_scores.clear();
        workspace.pinned_charts.clear();
    }
    let is_new = workspace.models.info(&info.spec).is_none() && *info.spec == *workspace.model();
    let was_picked =
        *info.spec != workspace.models.first && matches!(workspace.document.waiting_prompt(), Some(Input::Text(_)));
    if is_new && was_picked && workspace.capabilities().shows_tokenizer && info.tokenizer.has_template() {
        workspace.inform("This model can chat too. “chat” in the : menu gives it the prompt as a message.");
    }
    if is_new && *info.spec != workspace.models.first && info.spec.in_ollama().is_some() {
        workspace.inform(
            "The sliders stay as they are. To chat under Ollama's own parameters, start with --model and --chat.",
        );
    }
    workspace.models.set_ready(info);
    pending::read_draft(workspace);
}
