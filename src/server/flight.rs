//! A request on a thread of its own, so that nothing else has to wait for it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::reply::Reply;
use super::{Ask, Server};

pub type Outcome = Result<Arc<Reply>, Arc<str>>;

/// Once every copy is dropped, the request isn't sent or tried again.
#[derive(Clone, Debug)]
pub struct Flight(Arc<OnceLock<Outcome>>);

impl Flight {
    pub fn start(server: &Arc<Server>, ask: Ask, delay: Duration) -> Self {
        let flight = Self(Arc::default());
        let outcome = Arc::downgrade(&flight.0);
        let server = server.clone();
        std::thread::spawn(move || {
            std::thread::sleep(delay);
            let is_wanted = || outcome.strong_count() > 0;
            if is_wanted() {
                let reply = server.ask(&ask, &is_wanted).map(Arc::new).map_err(|error| format!("{error:#}").into());
                outcome.upgrade().map(|outcome| outcome.set(reply));
            }
        });
        flight
    }

    /// `None` while it is out.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.0.get()
    }
}

impl PartialEq for Flight {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
