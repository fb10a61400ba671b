//! Runs the terminal interface on a single thread and without a real terminal, for tests and benchmarks.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode};
use ratatui::buffer::Buffer;

use crate::backend::Model;
use crate::scorer::Engine;
use crate::session::{News, Runner, Work};
use crate::tui::App;
use crate::tui::app::draw;
use crate::tui::app::message::{Effect, Message};
use crate::tui::widgets::theme::Theme;

pub struct Headless {
    pub app: App,
    pub runner: Runner,
}

impl Headless {
    pub fn new(app: App, engine: Engine, models: Vec<Arc<Model>>) -> Self {
        let mut headless = Self { app, runner: Runner::new(engine, models) };
        headless.send(Message::Tick);
        headless
    }

    /// Sends a message to the app. Any background work that the app then asks for goes to `runner`, which runs the
    /// models, and the app's other side effects are returned. A request to load a model that `runner` doesn't have is
    /// returned among those side effects.
    pub(in crate::tui) fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut others = Vec::new();
        let mut news = Vec::new();
        for effect in self.app.update(message) {
            match effect {
                Effect::Work(Work::LoadModel(ref spec, _))
                    if self.runner.models.iter().all(|model| *model.info.spec != *spec) =>
                {
                    others.push(effect)
                }
                Effect::Work(work) => news.extend(self.runner.take(work)),
                other => others.push(other),
            }
        }
        for news in news {
            self.send(Message::News(news));
        }
        others
    }

    pub fn press(&mut self, key: KeyCode) {
        self.send(Message::Event(Event::Key(key.into())));
    }

    /// Runs one step of the most urgent background task. Returns false if there was nothing to do.
    pub fn step(&mut self) -> bool {
        self.runner.step().map(|update| self.send(Message::News(News::Task(update)))).is_some()
    }

    /// Runs every background task to its end, and skips to the end of any animation of a random draw.
    pub fn settle(&mut self) {
        while self.step() {}
        self.app.session.workspace.finish_draw();
    }

    pub fn frame(&mut self) -> Buffer {
        let mut buffer = draw::blank(&self.app);
        self.app.draw(&mut buffer, &Theme::DARK);
        buffer
    }
}
