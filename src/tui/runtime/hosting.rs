//! Hosts the room from the terminal interface. The room opens once its model has loaded, and is then kept up to date
//! with the question that students are to answer.

use anyhow::Result;

use super::worker::Worker;
use crate::room::{Entrance, Room, RoomModel};
use crate::session::Session;
use crate::session::workspace::models::ModelStatus;
use crate::tui::app::message::Message;

#[derive(Default)]
pub enum Hosting {
    #[default]
    Closed,
    /// The state in which the room's socket is bound, but its model is still loading. Students' phones that connect
    /// meanwhile wait for the page.
    WaitingForModel {
        entrance: Entrance,
        is_chat: bool,
    },
    Open(Room),
}

impl Hosting {
    /// Opens or closes the room as `session` requires, and passes it the current question for the students. The event
    /// loop calls this after every message.
    pub fn follow<F: Fn(Message) + Clone + Send + Sync + 'static>(
        &mut self,
        session: &Session,
        worker: &Worker<F>,
    ) -> Result<()> {
        let Some(audience) = session.workspace.audience() else {
            *self = Self::Closed;
            return Ok(());
        };
        let models = &session.workspace.models;
        *self = match (std::mem::take(self), models.info(&audience.model)) {
            (Self::WaitingForModel { entrance, is_chat }, Some(model))
                if matches!(models.status(&audience.model), ModelStatus::Ready) =>
            {
                let is_chat = is_chat && model.tokenizer.has_template();
                let host = RoomModel {
                    model: model.clone(),
                    arithmetic: session.workspace.document.arithmetic(),
                    mask: session.workspace.mask.switch,
                    is_chat,
                };
                Self::Open(worker.serve_room(entrance, host)?)
            }
            (unchanged, _) => unchanged,
        };
        if let Self::Open(room) = self {
            room.ask(session.poll());
        }
        Ok(())
    }
}
