//! Counts the requests that are out, so that all jobs together keep to `--parallel`.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use super::reply::Reply;

/// What a request comes back with: a reply, or the message of its failure.
pub type Delivery = Result<Arc<Reply>, Arc<str>>;

/// The requests that are out to one server, whichever job has sent them.
#[derive(Default)]
pub(super) struct UnderWay(Mutex<Vec<Weak<OnceLock<Delivery>>>>);

impl UnderWay {
    /// Leaves out the requests that have come back, and those that nobody waits for any more.
    fn list(&self) -> MutexGuard<'_, Vec<Weak<OnceLock<Delivery>>>> {
        let mut list = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        list.retain(|request| request.upgrade().is_some_and(|outcome| outcome.get().is_none()));
        list
    }

    pub fn add(&self, request: Weak<OnceLock<Delivery>>) {
        self.list().push(request);
    }

    pub fn count(&self) -> usize {
        self.list().len()
    }
}
