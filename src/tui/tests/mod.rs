//! Tests that drive the interface without a real terminal, and the helpers that they share.

mod animation;
mod answers;
mod audit;
mod chat;
mod explore;
mod failures;
mod first_minute;
mod keys;
mod layers;
mod lessons;
mod map;
mod models;
mod passages;
mod pipeline;
mod projector;
mod race;
mod random;
mod screens;
mod typing;
mod views;
mod work;

use std::sync::Arc;

use crossterm::event::{Event, KeyCode};

use super::app::message::Message;
use super::{App, Headless};
use crate::backend::{Model, ModelSpec};
use crate::exploration::{Exploration, Setup};
use crate::kernels::Isa;
use crate::scorer::{Engine, Input, List, Typed};
use crate::session::export::ExportKind;
use crate::session::workspace::document::Pending;
use crate::session::{News, Session};
use crate::testing::gpt2;

/// Starts the interface on `input` in the detailed view, with the default model not yet loaded.
fn unloaded(input: Input) -> Headless {
    waiting_for(&ModelSpec::default(), input)
}

fn waiting_for(model: &ModelSpec, input: Input) -> Headless {
    let mut setup = Setup { spec: model.clone(), ..Setup::for_screen() };
    setup.settings.seed = 7;
    setup.arithmetic.server_seed = 1;
    setup.resources.threads = 1;
    let engine = Engine::new(&setup.resources, Isa::from_env().unwrap()).unwrap();
    let mut app = App::new(Session::new(setup, Pending::Prompt(input)));
    app.session.show_details(true, false);
    Headless::new(app, engine, Vec::new())
}

fn start(model: &Arc<Model>, prompt: &str) -> Headless {
    let mut ui = waiting_for(&model.info.spec, Input::Text(prompt.into()));
    ui.load(model);
    ui.keys("");
    ui
}

fn typed(list: &str) -> Headless {
    let mut ui = unloaded(Input::Typed(Arc::new(Typed::try_from(List::Logits(list.into())).unwrap())));
    ui.keys("");
    ui
}

fn couch() -> Headless {
    start(gpt2(), "I sat on the")
}

fn key(c: char) -> KeyCode {
    match c {
        '←' => KeyCode::Left,
        '→' => KeyCode::Right,
        '↑' => KeyCode::Up,
        '↓' => KeyCode::Down,
        '⇱' => KeyCode::Home,
        '⇲' => KeyCode::End,
        '⌫' => KeyCode::Backspace,
        '⎋' => KeyCode::Esc,
        '\n' => KeyCode::Enter,
        '\t' => KeyCode::Tab,
        c => KeyCode::Char(c),
    }
}

impl Headless {
    /// Presses all the keys with no background work in between, and then runs that work to its end.
    fn keys(&mut self, keys: &str) -> &mut Self {
        keys.chars().for_each(|c| self.press(key(c)));
        self.settle();
        self
    }

    fn load(&mut self, model: &Arc<Model>) {
        self.runner.models.retain(|known| !Arc::ptr_eq(known, model));
        self.offer(model).runner.engine().set_model(model.clone());
        self.send(Message::News(News::Loaded(model.info.clone())));
    }

    /// Makes `model` available, so that it loads if the app asks for it.
    fn offer(&mut self, model: &Arc<Model>) -> &mut Self {
        self.runner.models.push(model.clone());
        self
    }

    /// Saves the current exploration as JSON, and returns a new interface that has opened that JSON.
    fn reopened(&self) -> Self {
        let file = Exploration::from_json(&self.app.session.own_exploration().unwrap().to_json().unwrap()).unwrap();
        let setup = Setup { spec: file.origin.spec.clone(), ..self.app.session.setup() };
        let engine = Engine::new(&setup.resources, Isa::from_env().unwrap()).unwrap();
        let view_state = file.view_state.clone();
        let mut app = App::new(Session::new(setup, Pending::File(Box::new(file), None)));
        app.session.set_view_state(&view_state);
        app.session.show_details(!view_state.plain, false);
        let mut reopened = Self::new(app, engine, self.runner.models.clone());
        reopened.keys("");
        reopened
    }

    fn event(&mut self, event: Event) -> &mut Self {
        self.send(Message::Event(event));
        self
    }

    fn text(&mut self) -> String {
        let frame = self.frame();
        let rows = frame.content.chunks(usize::from(frame.area.width).max(1));
        rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n").collect()
    }

    #[track_caller]
    fn shows(&mut self, words: &str) -> &mut Self {
        assert!(self.text().contains(words), "no {words:?} in\n{}", self.text());
        self
    }

    /// Returns the column and row at which `words` first appear on screen. Panics if they aren't there.
    #[track_caller]
    fn find(&mut self, words: &str) -> (u16, u16) {
        let place = |(row, line): (usize, &str)| Some((line[..line.find(words)?].chars().count() as u16, row as u16));
        self.shows(words).text().lines().enumerate().find_map(place).unwrap()
    }

    fn export(&self, kind: &ExportKind) -> String {
        String::from_utf8(self.app.export(kind).unwrap()).unwrap()
    }

    /// Returns the prompt and the reply, up to the cursor.
    fn written(&self) -> String {
        self.app.session.workspace.vocabulary().text(&self.app.session.workspace.prefix().unwrap().ids)
    }
}
