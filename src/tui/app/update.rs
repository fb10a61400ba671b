//! Defines `App::update`, which applies one message to the app's state and returns the side effects to carry out.
//! Nothing here does I/O.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::dialog::Dialog;
use super::lesson_keys::LessonKey;
use super::message::{Effect, Message};
use super::state::App;
use super::{actions, answers, field, keymap, model_picker, mouse};
use crate::analysis::diff::Versus;
use crate::session::action::Action;
use crate::session::answers::{ModelPurpose, switch};
use crate::session::workspace::document::OpenFile;
use crate::session::workspace::moves::Move;
use crate::session::workspace::navigation;

impl App {
    pub(in crate::tui) fn update(&mut self, message: Message) -> Vec<Effect> {
        self.keep_in_step();
        let workspace = &mut self.session.workspace;
        match message {
            Message::Event(event) => on_event(self, event),
            Message::Frame => {
                if let Some(draw) = &mut workspace.charts.last_draw {
                    draw.advance();
                }
            }
            Message::Tick => self.session.tick(),
            Message::News(news) => self.session.receive(news),
            Message::Room(news) => self.session.hear(&news),
            Message::Listening(entrance) => self.open_room(entrance),
            Message::Lesson(lesson) => self.session.start_lesson(*lesson),
            Message::Made(write) => self.effects.push(Effect::Write(write)),
            Message::Prompts(set) => self.session.audit(set.into()),
            Message::CachedModels(cached) => model_picker::add_cached(self, &cached),
            Message::ModelFound(model, ModelPurpose::Versus) => {
                let compared = self.session.screens.diff.compare_with(Versus::Model(model), workspace);
                workspace.attempt(compared);
            }
            Message::ModelFound(model, purpose) => switch(&mut self.session, model, purpose),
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
        self.keep_in_step();
        self.effects.extend(self.session.reconcile().into_iter().map(Effect::Work));
        self.keep_in_step();
        // The prompt editor opens by itself if the model can't read the prompt. Close any dialog, so that the editor
        // gets the keys. The room's address stays, since a lesson may open the editor before the class has joined.
        if self.session.workspace.draft.is_some() && !matches!(self.dialog, Some(Dialog::Invitation)) {
            self.dialog = None;
        }
        std::mem::take(&mut self.effects)
    }
}

fn on_event(app: &mut App, event: Event) {
    if event.is_key_release() {
        return;
    }
    if event.is_key() || event.as_mouse_event().is_some_and(|mouse| mouse.kind.is_down()) {
        app.session.workspace.finish_draw();
    }
    if !event.is_mouse() {
        app.last_click = None;
    }

    if !event.is_resize() {
        app.session.workspace.withdraw_consent_to_tasks();
    }
    match event {
        Event::Key(key) => on_key(app, key),
        Event::Mouse(mouse) if app.dialog.is_none() => mouse::mouse(app, mouse),
        Event::Paste(text)
            if app.session.is_held_still() && app.dialog.is_none() && app.session.workspace.draft.is_none() =>
        {
            if let Some(player) = &mut app.session.lesson
                && player.is_writing()
            {
                player.write(&text);
            }
        }
        Event::Paste(text) => answers::paste(app, &text),
        Event::Resize(columns, rows) => app.set_size((columns, rows)),
        _ => {}
    }
}

/// Sends a key press to whatever has the focus: an open dialog, else the prompt editor, else the lesson and then the
/// current screen.
fn on_key(app: &mut App, key: KeyEvent) {
    app.session.workspace.desk.notice = None;
    // Treat Ctrl-H as Backspace, because some terminals send that byte (0x08) for the Backspace key.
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
            app.session.workspace.desk.screen = chosen.screen.unwrap_or(app.session.workspace.desk.screen);
            actions::act(app, chosen.action);
        }
    } else if is_control && let Some(action) = keymap::with_control(key.code) {
        field::leave(&mut app.session.workspace);
        actions::act(app, action);
    } else if app.session.lesson.is_some() && matches!(key.code, KeyCode::PageUp | KeyCode::PageDown) {
        // A presentation remote sends PageUp and PageDown, so those keys step through a lesson even if the prompt
        // editor has the focus.
        field::leave(&mut app.session.workspace);
        on_bound_key(app, key);
    } else if app.session.workspace.draft.is_some() {
        if let Some(action) = field::key(app, key) {
            actions::act(app, action);
        }
    } else if !is_chord {
        on_bound_key(app, key);
    }
}

fn on_bound_key(app: &mut App, key: KeyEvent) {
    let action = keymap::action(&app.session, app.arrows_move_slider, key.code);
    if let Some(player) = &mut app.session.lesson {
        let outcome =
            player.key(key.code, action, app.arrows_move_slider, &mut app.session.workspace, &mut app.session.screens);
        let is_finished = matches!(outcome, LessonKey::Finished);
        // Record step 0 for a finished lesson, so that it starts from the beginning next time.
        let step = if is_finished || player.is_at_recap { 0 } else { player.index };
        let (title, next) = (player.lesson.title.clone(), player.lesson.next());
        if app.session.note_lesson_step(&title, step) {
            app.effects.push(Effect::RememberLesson(title, step));
        }
        match (outcome, next) {
            (LessonKey::Passed, _) => {}
            (LessonKey::Taken, _) => return,
            (LessonKey::Finished, Some((next, _))) => return app.effects.push(Effect::ReadLesson(next)),
            (LessonKey::Left | LessonKey::Finished, _) => {
                app.session.leave_lesson();
                return app.session.workspace.inform("Back at your own work. L opens the lessons, ? lists the keys.");
            }
        }
    }
    // A held key repeats faster than the model can add tokens. Ignore a repeat while earlier key presses still wait to
    // add their tokens, so that the text stops growing when the key is released.
    let is_behind = key.kind == KeyEventKind::Repeat && !app.session.workspace.moves.waiting.is_empty();
    match action {
        Some(Action::Draw | Action::Take | Action::NextTie) if is_behind => {}
        Some(Action::Draw) if key.kind == KeyEventKind::Repeat && app.session.workspace.desk.screen.shows_cursor() => {
            navigation::queue(&mut app.session.workspace, Move::Draw);
        }
        Some(action) if let Some(way) = keymap::held_back(action, &app.session) => app.session.workspace.inform(way),
        Some(action) => actions::act(app, action),
        None => {
            if let KeyCode::Char(c @ '\u{80}'..) = key.code {
                app.session.workspace.inform(format!(
                    "“{c}” is no key here: switch to a Latin keyboard layout, or click the text to type in it."
                ));
            }
        }
    }
}
