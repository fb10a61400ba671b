//! The threads that load and run the model, so that the interface never waits for it.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::Result;

use crate::backend::{Model, ModelSpec, Reach};
use crate::kernels::{Isa, Threads};
use crate::model::cached_models;
use crate::prompts::{PromptSet, Recipe};
use crate::scorer::Engine;
use crate::session::News;
use crate::session::tasks::protocol::TaskRequest;
use crate::session::tasks::scheduler::{Scheduler, surviving_panics};
use crate::tui::app::message::Message;

enum Command {
    Task(TaskRequest),
    Use(Arc<Model>),
    Drop(ModelSpec),
}

pub struct Worker<F> {
    commands: Sender<Command>,
    /// The priority of the task being run, as a number.
    serving: Arc<AtomicUsize>,
    interrupt: Arc<AtomicBool>,
    threads: Arc<Threads>,
    isa: Isa,
    /// Those that have been loaded, for as long as the engine has them.
    models: Arc<Mutex<Vec<Weak<Model>>>>,
    tell: F,
}

impl<F: Fn(Message) + Clone + Send + 'static> Worker<F> {
    pub fn start(engine: Engine, tell: F) -> Self {
        let (commands, inbox) = channel();
        let worker = Self {
            commands,
            serving: Arc::default(),
            interrupt: engine.compute.interrupt.clone(),
            threads: engine.compute.threads.clone(),
            isa: engine.compute.isa,
            models: Arc::default(),
            tell,
        };
        let serving = worker.serving.clone();
        let tell = worker.tell.clone();
        std::thread::spawn(move || serve(Scheduler::new(engine), &inbox, &serving, tell));
        worker
    }

    /// Work that is no more urgent stops at its next layer.
    pub fn request(&self, request: TaskRequest) {
        let priority = request.slot.priority as usize;
        if self.commands.send(Command::Task(request)).is_ok() && priority <= self.serving.load(SeqCst) {
            self.interrupt.store(true, SeqCst);
        }
    }

    pub fn load(&self, spec: ModelSpec, reach: Reach) {
        let commands = self.commands.clone();
        let threads = self.threads.clone();
        let models = self.models.clone();
        let tell = self.tell.clone();
        std::thread::spawn(move || {
            let report = |progress| tell(Message::News(News::Loading(spec.clone(), progress)));
            match surviving_panics(|| Model::load(&spec, reach, &threads, &report)) {
                Ok(model) => {
                    let info = model.info.clone();
                    let model = Arc::new(model);
                    models.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&model));
                    // The worker is gone only when the program is ending.
                    let _ = commands.send(Command::Use(model));
                    tell(Message::News(News::Loaded(info)));
                }
                Err(error) => tell(Message::News(News::LoadFailed(spec, format!("{error:#}")))),
            }
        });
    }

    pub fn unload(&self, spec: ModelSpec) {
        let _ = self.commands.send(Command::Drop(spec));
    }

    /// Long work on the models that are loaded, in an engine of its own, so that the screen goes on.
    pub fn beside(&self, work: impl FnOnce(Vec<Arc<Model>>, Isa) -> Result<Message> + Send + 'static) {
        let models =
            self.models.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect();
        let (isa, tell) = (self.isa, self.tell.clone());
        std::thread::spawn(move || {
            tell(surviving_panics(|| work(models, isa)).unwrap_or_else(|error| Message::Trouble(format!("{error:#}"))));
        });
    }

    pub fn read_prompts(&self, path: PathBuf, recipe: Recipe) {
        let tell = self.tell.clone();
        std::thread::spawn(move || {
            // Standard input is the keyboard here.
            let set = PromptSet::open(&if path == Path::new("-") { "./-".into() } else { path }, &recipe);
            tell(set.map_or_else(|error| Message::Trouble(format!("{error:#}")), Message::Prompts));
        });
    }

    pub fn list_cached_models(&self) {
        let tell = self.tell.clone();
        std::thread::spawn(move || tell(Message::CachedModels(cached_models())));
    }
}

fn serve(mut scheduler: Scheduler, inbox: &Receiver<Command>, serving: &AtomicUsize, tell: impl Fn(Message)) {
    loop {
        // Until the task is known, any request interrupts: one may arrive just after the inbox is emptied.
        serving.store(usize::MAX, SeqCst);
        let first = match scheduler.next_priority() {
            Some(_) => None,
            None => match inbox.recv() {
                Ok(command) => Some(command),
                Err(_) => return,
            },
        };
        scheduler.engine.compute.interrupt.store(false, SeqCst);
        for command in first.into_iter().chain(inbox.try_iter()) {
            match command {
                Command::Task(request) => scheduler.take(request),
                Command::Use(model) => scheduler.engine.set_model(model),
                Command::Drop(spec) => scheduler.engine.remove_model(&spec),
            }
        }
        serving.store(scheduler.next_priority().map_or(usize::MAX, |priority| priority as usize), SeqCst);
        if let Some(reply) = scheduler.step() {
            tell(Message::News(News::Task(reply)));
        }
    }
}
