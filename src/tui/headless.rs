//! The whole interface on one thread and without a terminal: for export, tests and benchmarks.

use std::sync::Arc;

use super::app::{App, Effect};
use super::scheduler::Scheduler;
use super::update::Message;
use crate::model::Model;
use crate::scorer::Engine;

pub struct Headless {
    pub app: App,
    pub(super) scheduler: Scheduler,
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

    pub(super) fn load(&mut self, model: &Arc<Model>) {
        self.scheduler.engine.set_model(model.clone());
        self.send(Message::Loaded(Ok(model.info.clone())));
    }

    /// Passes orders on to the scheduler, and gives back the other effects.
    pub(super) fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut others = Vec::new();
        for effect in self.app.update(message) {
            match effect {
                Effect::Order(order) => self.scheduler.take(order),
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
            reply.result.iter().for_each(|&(_, progress)| report(progress));
            self.send(Message::Reply(reply));
        }
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn frame(&self) -> ratatui::buffer::Buffer {
        super::views::picture(&self.app, &super::theme::Theme::DARK, true)
    }

    #[cfg(feature = "internal-bench")]
    pub fn cache_bytes(&self) -> usize {
        self.scheduler.engine.cache_bytes()
    }
}
