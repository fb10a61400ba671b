//! The threads that load and run the model, so that the interface never waits for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Receiver, Sender, channel};

use super::lanes::Order;
use super::scheduler::{Scheduler, surviving_panics};
use super::update::Message;
use crate::exploration::Setup;
use crate::kernels::Threads;
use crate::model::Model;
use crate::scorer::Engine;

enum Command {
    Order(Order),
    Use(Arc<Model>),
}

pub struct Worker<F> {
    commands: Sender<Command>,
    /// The lane being served, as an index.
    serving: Arc<AtomicUsize>,
    interrupt: Arc<AtomicBool>,
    threads: Arc<Threads>,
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
            tell,
        };
        let (serving, tell) = (worker.serving.clone(), worker.tell.clone());
        std::thread::spawn(move || serve(Scheduler::new(engine), &inbox, &serving, tell));
        worker
    }

    /// Work in this lane or a less urgent one stops at its next layer.
    pub fn order(&self, order: Order) {
        let lane = order.lane as usize;
        if self.commands.send(Command::Order(order)).is_ok() && lane <= self.serving.load(SeqCst) {
            self.interrupt.store(true, SeqCst);
        }
    }

    pub fn load(&self, setup: Setup) {
        let (commands, threads, tell) = (self.commands.clone(), self.threads.clone(), self.tell.clone());
        std::thread::spawn(move || {
            let report = |progress| tell(Message::Loading(progress));
            let loaded = surviving_panics(|| Model::load(&setup.spec, setup.resources.offline, &threads, &report)).map(
                |model| {
                    let info = model.info.clone();
                    // The worker is gone only when the program is ending.
                    let _ = commands.send(Command::Use(Arc::new(model)));
                    info
                },
            );
            tell(Message::Loaded(loaded.map_err(|error| format!("{error:#}"))));
        });
    }
}

fn serve(mut scheduler: Scheduler, inbox: &Receiver<Command>, serving: &AtomicUsize, tell: impl Fn(Message)) {
    loop {
        // Until the lane is known, any order interrupts: one may arrive just after the inbox is emptied.
        serving.store(usize::MAX, SeqCst);
        let first = match scheduler.next_lane() {
            Some(_) => None,
            None => match inbox.recv() {
                Ok(command) => Some(command),
                Err(_) => return,
            },
        };
        scheduler.engine.compute.interrupt.store(false, SeqCst);
        for command in first.into_iter().chain(inbox.try_iter()) {
            match command {
                Command::Order(order) => scheduler.take(order),
                Command::Use(model) => scheduler.engine.set_model(model),
            }
        }
        serving.store(scheduler.next_lane().map_or(usize::MAX, |lane| lane as usize), SeqCst);
        scheduler.step().into_iter().for_each(|reply| tell(Message::Reply(reply)));
    }
}
