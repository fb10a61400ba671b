//! What the user has agreed to send to a server, where a request may cost money or give a text away.

use crate::session::tasks::protocol::SlotId;

#[derive(Default)]
pub struct Consent {
    /// The addresses that the user has named. No other server is contacted, whatever a file says.
    servers: Vec<String>,
    /// The tasks that the user has just asked for. Each may start once.
    tasks: Vec<SlotId>,
}

impl Consent {
    pub fn allow_server(&mut self, address: String) {
        self.servers.push(address);
    }

    pub fn allows_server(&self, address: &str) -> bool {
        self.servers.iter().any(|allowed| allowed == address)
    }

    /// Replaces any earlier consent to tasks.
    pub fn allow_tasks(&mut self, tasks: impl Into<Vec<SlotId>>) {
        self.tasks = tasks.into();
    }

    pub fn allows_task(&self, task: SlotId) -> bool {
        self.tasks.contains(&task)
    }

    /// Says whether this task may start, and uses up the consent to it.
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
