//! A fair queue for the requests that wait for the model. Each client has its own queue, and the clients are served in
//! turn.

use std::collections::VecDeque;
use std::net::IpAddr;

use hyper::StatusCode;

use super::refusal::Refusal;

/// The most requests that one student's phone may have waiting at once. A student's page normally waits for at most one
/// chart and one Tree or Compare view, so more than this limit is treated as flooding.
const MOST_OF_A_PHONE: usize = 4;
/// A student's browser normally sends a random id with each request. This is the most requests without such an id that
/// one IP address may have waiting at once. The limit is high because a whole class may share one address.
const MOST_OF_AN_ADDRESS: usize = 128;
const MOST_IN_ALL: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Client {
    /// A student's browser, identified by the random id that it has generated and sends with each request.
    Phone(String),
    Address(IpAddr),
}

pub struct Turns<T> {
    lines: VecDeque<(Client, VecDeque<T>)>,
}

impl<T> Default for Turns<T> {
    fn default() -> Self {
        Self { lines: VecDeque::new() }
    }
}

impl<T> Turns<T> {
    pub fn len(&self) -> usize {
        self.lines.iter().map(|(_, line)| line.len()).sum()
    }

    /// Checks that this client may add another request, and returns the refusal if the client or the whole queue is at
    /// its limit. `elsewhere` counts the client's unanswered requests that aren't in this queue.
    pub fn check(&self, client: &Client, elsewhere: usize) -> Result<(), Refusal> {
        let own = self.lines.iter().find(|(other, _)| other == client).map_or(0, |(_, line)| line.len()) + elsewhere;
        let most = if let Client::Phone(_) = client { MOST_OF_A_PHONE } else { MOST_OF_AN_ADDRESS };
        if own >= most {
            Err(Refusal::new(
                StatusCode::TOO_MANY_REQUESTS,
                "That is too much at once. Wait for the answers, and try again.",
            ))
        } else if self.len() >= MOST_IN_ALL {
            Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "The room is very busy. Try again in a moment."))
        } else {
            Ok(())
        }
    }

    fn line(&mut self, client: &Client) -> &mut VecDeque<T> {
        let index = self.lines.iter().position(|(other, _)| other == client).unwrap_or(self.lines.len());
        if index == self.lines.len() {
            self.lines.push_back((client.clone(), VecDeque::new()));
        }
        &mut self.lines[index].1
    }

    pub fn add(&mut self, client: &Client, request: T) {
        self.line(client).push_back(request);
    }

    /// Puts an unfinished request back at the front of its client's queue.
    pub fn put_back(&mut self, client: &Client, request: T) {
        self.line(client).push_front(request);
    }

    /// Removes and returns the first request of the client whose turn it is. That client then goes behind all the other
    /// clients.
    pub fn next(&mut self) -> Option<(Client, T)> {
        let (client, mut line) = self.lines.pop_front()?;
        let request = line.pop_front()?;
        if !line.is_empty() {
            self.lines.push_back((client.clone(), line));
        }
        Some((client, request))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_phone_waits_for_the_others_and_is_refused_past_its_limit() {
        let [busy, quiet] = ["busy", "quiet"].map(|name| Client::Phone(name.into()));
        let mut turns = Turns::default();
        (0..MOST_OF_A_PHONE).for_each(|request| turns.add(&busy, request));
        assert_eq!(turns.check(&busy, 0).unwrap_err().status, StatusCode::TOO_MANY_REQUESTS);
        assert!(turns.check(&quiet, 0).is_ok());
        turns.add(&quiet, 9);
        assert_eq!(
            std::iter::from_fn(|| turns.next()).map(|(_, request)| request).collect::<Vec<_>>(),
            [0, 9, 1, 2, 3]
        );
    }
}
