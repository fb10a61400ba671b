//! The whole interface on one thread and without a terminal: for export, tests and benchmarks.

use std::sync::Arc;

use super::scheduler::Scheduler;
use crate::model::Model;
use crate::scorer::Engine;
use crate::tui::app::message::{Effect, Message};
use crate::tui::app::state::App;

pub struct Headless {
    pub app: App,
    pub(in crate::tui) scheduler: Scheduler,
}

impl Headless {
    pub fn new(app: App, engine: Engine, model: Option<Arc<Model>>) -> Self {
        let mut headless = Self { app, scheduler: Scheduler::new(engine) };
        match model {
            Some(model) => headless.load(&model),
            None => _ = headless.send(Message::Tick),
        }
        headless
    }

    pub(in crate::tui) fn load(&mut self, model: &Arc<Model>) {
        self.scheduler.engine.set_model(model.clone());
        self.send(Message::Loaded(Ok(model.info.clone())));
    }

    /// Passes tasks on to the scheduler, and gives back the other effects.
    pub(in crate::tui) fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut others = Vec::new();
        for effect in self.app.update(message) {
            match effect {
                Effect::Task(request) => self.scheduler.take(request),
                other => others.push(other),
            }
        }
        others
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn press(&mut self, key: crossterm::event::KeyCode) {
        self.send(Message::Event(crossterm::event::Event::Key(key.into())));
    }

    /// Runs every task to its end.
    pub fn settle(&mut self, report: &dyn Fn(f64)) {
        while let Some(reply) = self.scheduler.step() {
            if let Ok((_, progress)) = reply.result {
                report(progress);
            }
            self.send(Message::Reply(reply));
        }
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn frame(&mut self) -> ratatui::buffer::Buffer {
        let mut buffer = crate::tui::app::draw::blank(&self.app);
        self.app.draw(&mut buffer, &crate::tui::widgets::theme::Theme::DARK);
        buffer
    }

    #[cfg(feature = "internal-bench")]
    pub fn cache_bytes(&self) -> usize {
        self.scheduler.engine.cache_bytes()
    }
}
