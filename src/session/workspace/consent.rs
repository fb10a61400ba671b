//! Records which servers the user has allowed neartie to contact, and which tasks may send requests. Consent is needed
//! because a request may cost money or disclose a private text.

use crate::session::tasks::protocol::SlotId;

#[derive(Default)]
pub struct Consent {
    /// The addresses of the servers that the user has named. No other server is contacted, even if an opened file names
    /// one.
    servers: Vec<String>,
    /// The background tasks that the user has just allowed to send requests to a server. This permission lets each task
    /// start once.
    tasks: Vec<SlotId>,
}

impl Consent {
    pub fn allow_server(&mut self, address: String) {
        self.servers.push(address);
    }

    pub fn allows_server(&self, address: &str) -> bool {
        self.servers.iter().any(|allowed| allowed == address)
    }

    /// Allows each of these background tasks to start once and send requests to a server, and withdraws any earlier
    /// permission from other tasks.
    pub fn allow_tasks(&mut self, tasks: impl Into<Vec<SlotId>>) {
        self.tasks = tasks.into();
    }

    pub fn allows_task(&self, task: SlotId) -> bool {
        self.tasks.contains(&task)
    }

    /// Returns whether the user has allowed this background task to send requests to a server, and removes that
    /// permission so that it can't be used twice.
    pub fn use_for(&mut self, task: SlotId) -> bool {
        self.tasks.extract_if(.., |allowed| *allowed == task).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::tasks::protocol::Priority;

    #[test]
    fn consent_to_one_task_starts_no_other_and_that_one_only_once() {
        let [race, audit] = ["race", "audit"].map(|name| SlotId {
            name,
            priority: Priority::Idle,
            is_stoppable: true,
            is_quiet: false,
        });
        let mut consent = Consent::default();
        consent.allow_tasks([race]);
        assert_eq!([audit, race, race].map(|task| consent.use_for(task)), [false, true, false]);
    }
}
