//! Runs the explorer's background work, such as scoring a text, synchronously on the calling thread, for an export, a
//! test or a benchmark.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::tasks::protocol::TaskUpdate;
use super::tasks::scheduler::Scheduler;
use super::{News, Session, Work};
use crate::backend::Model;
use crate::scorer::Engine;

pub struct Runner {
    engine: Engine,
    scheduler: Scheduler,
    /// Models that are already in memory. When one of them is asked for, this `Runner` supplies it immediately instead
    /// of loading it.
    pub models: Vec<Arc<Model>>,
}

impl Runner {
    pub fn new(engine: Engine, models: Vec<Arc<Model>>) -> Self {
        Self { engine, scheduler: Scheduler::default(), models }
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Fails if `session` needs a model that isn't among the already loaded models in `self.models`.
    pub fn check_models(&self, session: &Session) -> Result<()> {
        match session.wanted_models().iter().find(|&spec| self.models.iter().all(|model| *model.info.spec != *spec)) {
            Some(missing) => bail!("{} hasn't loaded yet", missing.model),
            None => Ok(()),
        }
    }

    /// Returns the engine that runs the models, after adding every model in `self.models` to it again. This is needed
    /// because earlier work may have unloaded some of them from the engine.
    pub fn engine_with_all_models(&mut self) -> &mut Engine {
        for model in &self.models {
            self.engine.set_model(model.clone());
        }
        self.engine()
    }

    /// Handles one piece of work: schedules a task, or loads or unloads a model. Returns `News::Loaded` if it loaded a
    /// model, and otherwise `None`.
    pub fn take(&mut self, work: Work) -> Option<News> {
        match work {
            Work::Task(request) => self.scheduler.take(request, &mut self.engine),
            Work::UnloadModel(spec) => self.engine.remove_model(&spec),
            Work::LoadModel(spec, _) => {
                let model = self.models.iter().find(|model| *model.info.spec == spec)?;
                self.engine.set_model(model.clone());
                return Some(News::Loaded(model.info.clone()));
            }
        }
        None
    }

    #[cfg(test)]
    pub fn next_priority(&self) -> Option<super::tasks::protocol::Priority> {
        self.scheduler.next_priority()
    }

    /// Runs one step of the most urgent background task. Returns `None` if there is nothing to do.
    pub fn step(&mut self) -> Option<TaskUpdate> {
        self.scheduler.step(&mut self.engine)
    }

    /// Runs the session's background work until none is left. After each step, `report` is called with the progress of
    /// the task that ran, from 0 to 1.
    pub fn finish(&mut self, session: &mut Session, report: &dyn Fn(f64)) {
        loop {
            let mut news: Vec<News> = session.reconcile().into_iter().filter_map(|work| self.take(work)).collect();
            if news.is_empty() {
                let Some(update) = self.step() else { break };
                if let Ok((_, progress)) = update.result {
                    report(progress);
                }
                news.push(News::Task(update));
            }
            news.into_iter().for_each(|news| session.receive(news));
        }
        session.workspace.finish_draw();
    }
}
