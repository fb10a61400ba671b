//! The threads that load and run the model, so that the interface never waits for it.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use crate::backend::{Model, ModelSpec, Reach};
use crate::kernels::{Isa, Threads};
use crate::model::cached_models;
use crate::prompts::{PromptSet, Recipe};
use crate::room::{Clerk, Entrance, Room, RoomModel};
use crate::scorer::Engine;
use crate::session::News;
use crate::session::tasks::protocol::{Priority, TaskRequest};
use crate::session::tasks::scheduler::{Scheduler, surviving_panics};
use crate::tui::app::message::Message;

enum Command {
    Task(TaskRequest),
    Use(Arc<Model>),
    Drop(ModelSpec),
    ServeRoom(Box<Clerk>),
    /// Wakes the worker thread, because a request from a student's phone is waiting.
    Wake,
}

pub struct Worker<F> {
    commands: Sender<Command>,
    /// The `Priority` of the task that the worker thread is running, as a number. A lower number is more urgent.
    serving: Arc<AtomicUsize>,
    interrupt: Arc<AtomicBool>,
    threads: Arc<Threads>,
    isa: Isa,
    /// The models that are currently loaded. A model is removed from this list when the worker thread is told to unload
    /// it.
    models: Arc<Mutex<Vec<Arc<Model>>>>,
    tell: F,
}

impl<F: Fn(Message) + Clone + Send + Sync + 'static> Worker<F> {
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
        std::thread::spawn(move || serve(engine, &inbox, &serving, tell));
        worker
    }

    /// Sends a background task to the worker thread, which runs the model. Unless the task that is already running is
    /// more urgent, that task is interrupted before the model's next layer.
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
                    models.lock().unwrap_or_else(PoisonError::into_inner).push(model.clone());
                    // Ignore a failure to send: the worker thread is gone only when the program is ending.
                    let _ = commands.send(Command::Use(model));
                    tell(Message::News(News::Loaded(info)));
                }
                Err(error) => tell(Message::News(News::LoadFailed(spec, format!("{error:#}")))),
            }
        });
    }

    /// Opens the room. The worker thread, which runs the model, answers the students' requests in between the
    /// background tasks of the user, who is the teacher.
    pub fn serve_room(&self, entrance: Entrance, host: RoomModel) -> Result<Room> {
        let (commands, tell) = (self.commands.clone(), self.tell.clone());
        let (room, clerk) = Room::open(
            entrance,
            host,
            move || _ = commands.send(Command::Wake),
            move |news| tell(Message::Room(news)),
        )?;
        let _ = self.commands.send(Command::ServeRoom(Box::new(clerk)));
        Ok(room)
    }

    pub fn unload(&self, spec: ModelSpec) {
        self.models.lock().unwrap_or_else(PoisonError::into_inner).retain(|model| *model.info.spec != spec);
        let _ = self.commands.send(Command::Drop(spec));
    }

    /// Runs slow work, such as an export, on a new thread with access to the loaded models, so that the interface stays
    /// responsive. The result or the error is sent back as a message.
    pub fn beside(&self, work: impl FnOnce(Vec<Arc<Model>>, Isa) -> Result<Message> + Send + 'static) {
        let models = self.models.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (isa, tell) = (self.isa, self.tell.clone());
        std::thread::spawn(move || {
            tell(surviving_panics(|| work(models, isa)).unwrap_or_else(|error| Message::Trouble(format!("{error:#}"))));
        });
    }

    pub fn read_prompts(&self, path: PathBuf, recipe: Recipe) {
        let tell = self.tell.clone();
        std::thread::spawn(move || {
            // Standard input is the keyboard in the terminal interface, so treat `-` as the name of a file.
            let set = PromptSet::open(&if path == Path::new("-") { "./-".into() } else { path }, &recipe);
            tell(set.map_or_else(|error| Message::Trouble(format!("{error:#}")), Message::Prompts));
        });
    }

    pub fn list_cached_models(&self) {
        let tell = self.tell.clone();
        std::thread::spawn(move || tell(Message::CachedModels(cached_models())));
    }
}

/// The lowest priority at which the teacher's own background tasks run before, and interrupt, the requests from
/// students in the room. Less urgent tasks take turns with those requests.
const BEFORE_THE_ROOM: Priority = Priority::Growth;

fn serve(mut engine: Engine, inbox: &Receiver<Command>, serving: &AtomicUsize, tell: impl Fn(Message)) {
    let mut scheduler = Scheduler::default();
    let mut clerk: Option<Box<Clerk>> = None;
    let mut is_rooms_turn = false;
    loop {
        // Until the next background task has been chosen, let a new task of any priority set the interrupt flag,
        // because a new task may arrive just after the `inbox` channel has been emptied.
        serving.store(usize::MAX, SeqCst);
        let mut first = None;
        if scheduler.next_priority().is_none() && !clerk.as_ref().is_some_and(|clerk| clerk.has_work()) {
            let Ok(command) = inbox.recv() else { return };
            first = Some(command);
        }
        engine.compute.interrupt.store(false, SeqCst);
        for command in first.into_iter().chain(inbox.try_iter()) {
            match command {
                Command::Task(request) => scheduler.take(request, &mut engine),
                Command::Use(model) => engine.set_model(model),
                Command::Drop(spec) => engine.remove_model(&spec),
                Command::ServeRoom(new) => clerk = Some(new),
                Command::Wake => {}
            }
        }
        let own = scheduler.next_priority();
        is_rooms_turn = own.is_none_or(|priority| priority > BEFORE_THE_ROOM && !is_rooms_turn);
        if is_rooms_turn && let Some(clerk) = clerk.as_mut().filter(|clerk| clerk.has_work()) {
            serving.store(BEFORE_THE_ROOM as usize, SeqCst);
            clerk.step(&mut engine);
            continue;
        }
        serving.store(own.map_or(usize::MAX, |priority| priority as usize), SeqCst);
        if let Some(reply) = scheduler.step(&mut engine) {
            tell(Message::News(News::Task(reply)));
        }
    }
}
