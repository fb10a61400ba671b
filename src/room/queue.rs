//! The requests that wait for the model. Each client has a line of its own, and the lines take turns.

use std::collections::VecDeque;
use std::net::IpAddr;

use hyper::StatusCode;

use super::refusal::Refusal;

/// A phone has one chart and one view under way. More than this is a flood.
const MOST_OF_A_PHONE: usize = 4;
/// Requests that name no phone share the line of their address, which may be that of a whole class.
const MOST_OF_AN_ADDRESS: usize = 128;
const MOST_IN_ALL: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Client {
    /// By the random name that its page has made for itself.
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

    /// Says why not, if this client may not add a request. `elsewhere` of its requests have left the queue unanswered.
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

    /// Gives a request that isn't finished its place back, at the head of its own line.
    pub fn put_back(&mut self, client: &Client, request: T) {
        self.line(client).push_front(request);
    }

    /// The first request of the line whose turn it is. That line then goes to the back.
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
