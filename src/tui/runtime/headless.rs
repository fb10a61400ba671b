//! The whole interface on one thread and without a terminal: for export, tests and benchmarks.

use std::sync::Arc;

use super::scheduler::Scheduler;
use crate::backend::Model;
use crate::scorer::Engine;
use crate::tui::app::message::{Effect, Message};
use crate::tui::app::state::App;
use crate::tui::workspace::made_draw::MadeDraw;

pub struct Headless {
    pub app: App,
    pub(in crate::tui) scheduler: Scheduler,
    /// These are there at once, whenever the app asks for them.
    pub(in crate::tui) models: Vec<Arc<Model>>,
}

impl Headless {
    pub fn new(app: App, engine: Engine, models: Vec<Arc<Model>>) -> Self {
        let mut headless = Self { app, scheduler: Scheduler::new(engine), models };
        headless.send(Message::Tick);
        headless
    }

    pub(in crate::tui) fn load(&mut self, model: &Arc<Model>) {
        self.models.retain(|known| !Arc::ptr_eq(known, model));
        self.models.push(model.clone());
        self.scheduler.engine.set_model(model.clone());
        self.send(Message::Loaded(model.info.clone()));
    }

    /// Passes tasks on to the scheduler, loads the models that it has, and gives back the other effects.
    pub(in crate::tui) fn send(&mut self, message: Message) -> Vec<Effect> {
        let mut others = Vec::new();
        let mut to_load = Vec::new();
        for effect in self.app.update(message) {
            match effect {
                Effect::Task(request) => self.scheduler.take(request),
                Effect::UnloadModel(spec) => self.scheduler.engine.remove_model(&spec),
                Effect::LoadModel(spec, _)
                    if let Some(model) = self.models.iter().find(|model| *model.info.spec == spec) =>
                {
                    to_load.push(model.clone());
                }
                other => others.push(other),
            }
        }
        to_load.iter().for_each(|model| self.load(model));
        others
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn press(&mut self, key: crossterm::event::KeyCode) {
        self.send(Message::Event(crossterm::event::Event::Key(key.into())));
    }

    /// Runs every task to its end, and any draw.
    pub fn settle(&mut self, report: &dyn Fn(f64)) {
        self.work(report);
        self.app.workspace.last_draw.iter_mut().for_each(MadeDraw::finish);
    }

    pub(in crate::tui) fn work(&mut self, report: &dyn Fn(f64)) {
        while let Some(reply) = self.scheduler.step() {
            if let Ok((_, progress)) = reply.result {
                report(progress);
            }
            self.send(Message::TaskUpdate(reply));
        }
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn frame(&mut self) -> ratatui::buffer::Buffer {
        let mut buffer = crate::tui::app::draw::blank(&self.app);
        self.app.draw(&mut buffer, &crate::tui::widgets::theme::Theme::DARK);
        buffer
    }

    #[cfg(feature = "internal-bench")]
    pub fn step(&mut self) -> bool {
        self.scheduler.step().map(|reply| self.send(Message::TaskUpdate(reply))).is_some()
    }

    #[cfg(feature = "internal-bench")]
    pub fn cache_bytes(&self) -> usize {
        self.scheduler.engine.cache_bytes()
    }
}
