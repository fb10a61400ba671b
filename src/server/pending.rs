//! Sends a request to a server on a thread of its own, so that the caller isn't blocked while it waits for the
//! response.

use std::sync::{Arc, OnceLock};

use super::under_way::Delivery;
use super::{ReplyRequest, Server};

/// A handle to a request that is being sent in the background. Dropping every clone of the handle cancels the request:
/// it isn't sent if it is still waiting, and it isn't retried.
#[derive(Clone, Debug)]
pub struct PendingReply(Arc<OnceLock<Delivery>>);

impl PendingReply {
    pub fn start(server: &Arc<Server>, ask: ReplyRequest) -> Self {
        let pending = Self(Arc::default());
        let outcome = Arc::downgrade(&pending.0);
        server.under_way.add(outcome.clone());
        let server = server.clone();
        std::thread::spawn(move || {
            let is_wanted = || outcome.strong_count() > 0;
            if is_wanted() {
                let reply = server.ask(&ask, &is_wanted).map(Arc::new).map_err(|error| format!("{error:#}").into());
                outcome.upgrade().map(|outcome| outcome.set(reply));
            }
        });
        pending
    }

    /// Returns the reply or the error once the request has finished, and `None` while it is still in progress.
    pub fn outcome(&self) -> Option<&Delivery> {
        self.0.get()
    }
}

impl PartialEq for PendingReply {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
