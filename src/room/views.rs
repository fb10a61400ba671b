//! Computes a Tree or Compare view for a student. Each request gets its own `Session`, which is the state behind the
//! explorer's screens, and that state is dropped afterwards.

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
    /// Prepares to compute the view of `screen`, with the prompt and the sampling settings from the student's request.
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
        // Turn off the top-k that Compare adds by default, so that its runs use the same chances as the student's
        // chart.
        session.screens.compare.options.cuts_tail = false;
        Self { session, scheduler: Scheduler::default() }
    }

    /// Works on the view for about one forward pass of the model. Returns the response with the view's HTML once no
    /// work is left, and `None` until then.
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

    /// Cancels the background tasks that compute this student's view, and frees what they use in `engine`, which runs
    /// the model.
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
