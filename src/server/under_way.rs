//! Counts the requests to a server that are in progress, so that the whole program stays within the limit that
//! `--parallel` sets.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use super::reply::Reply;

/// The result of a request to a server: the reply, or the error message if the request failed.
pub type Delivery = Result<Arc<Reply>, Arc<str>>;

/// All the requests to one server that are still in progress, whichever part of the program sent them.
#[derive(Default)]
pub(super) struct UnderWay(Mutex<Vec<Weak<OnceLock<Delivery>>>>);

impl UnderWay {
    /// Locks the list of requests and returns it, after removing the requests that have finished and those that no
    /// caller is waiting for any more.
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
