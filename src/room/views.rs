//! A student's map or race. Each is made by a session of its own, which is thrown away afterwards.

use anyhow::Result;
use serde_json::json;

use super::RoomModel;
use super::order::Order;
use super::refusal::{Refusal, Served};
use crate::drawing::Drawing;
use crate::exploration::{ScreenId, Setup};
use crate::page::markup;
use crate::scorer::Engine;
use crate::session::tasks::scheduler::Scheduler;
use crate::session::workspace::document::Pending;
use crate::session::{News, Session, Work};
use crate::view::exhibit::Extent;

pub struct ViewJob {
    session: Session,
    scheduler: Scheduler,
}

impl ViewJob {
    /// The view starts from the student's prompt, and follows their sliders.
    pub fn new(order: &Order, screen: ScreenId, host: &RoomModel) -> Self {
        let spec = (*host.model.spec).clone();
        let setup = Setup {
            spec,
            settings: order.settings.clone(),
            arithmetic: host.arithmetic,
            mask: host.mask,
            ..Setup::for_screen()
        };
        let mut session = Session::new(setup, Pending::Prompt(order.input.clone()));
        session.receive(News::Loaded(host.model.clone()));
        session.show(screen);
        // The race's chances are to be those of the student's chart, so it gets no top-k of its own.
        session.screens.compare.options.cuts_tail = false;
        Self { session, scheduler: Scheduler::default() }
    }

    /// Does about one pass of work. Gives the view as HTML once there is no more to do.
    pub fn step(&mut self, engine: &mut Engine) -> Option<Served> {
        for work in self.session.reconcile() {
            if let Work::Task(request) = work {
                self.scheduler.take(request, engine);
            }
        }
        if self.scheduler.next_priority().is_none() {
            return Some(self.html().map(|html| json!({ "html": html })).map_err(Refusal::bad_request));
        }
        if let Some(update) = self.scheduler.step(engine) {
            self.session.receive(News::Task(update));
        }
        None
    }

    /// Gives back what its tasks hold in the engine.
    pub fn abandon(&mut self, engine: &mut Engine) {
        self.scheduler.abandon_all(engine);
    }

    fn html(&self) -> Result<String> {
        self.session.outcome()?;
        let exhibit = self.session.exhibit(Extent::Whole)?;
        let figure = markup::figure(&Drawing::of(&exhibit, Extent::Whole), "Worked out just now");
        Ok(format!("<p>{}</p>{figure}", markup::text(exhibit.view.how_to_read())))
    }
}
