//! Finds out which of a server's endpoints gives log-probabilities, and whether those are the model's own or have been
//! changed by the sampling settings.

use anyhow::Result;

use super::client::Failure;
use super::identity::Kind;
use super::reply::{Reply, TOP};
use super::request::Endpoint;
use crate::sampling::{Sampling, Stage};

/// The number of top tokens to request for each position if a server refuses the usual number, `TOP`. Older APIs allow
/// only this many.
const FEWER: usize = 5;

/// The best way to send one kind of prompt (plain text or a chat) to a server: the endpoint to use, and which
/// log-probabilities it gives.
#[derive(Clone, Copy)]
pub struct Route {
    pub endpoint: Endpoint,
    /// How many top tokens to request for each position. It is 0 if the server gives no log-probabilities.
    pub top: usize,
    pub figures: Figures,
}

/// The temperatures at which a server reports the model's own log-probabilities, unchanged by the sampling settings.
#[derive(Clone, Copy, PartialEq)]
pub enum Figures {
    Always,
    /// The server's log-probabilities are the model's own only at temperatures 1 and 0. Such a server, like SGLang,
    /// applies the temperature before it reports them, except at temperature 0.
    AtOneAndZero,
    AtOne,
}

impl Route {
    /// Finds the best endpoint for plain text or for a chat on this kind of server, by trying each possible endpoint in
    /// turn. The `try_out` callback requests one token. Its arguments are the endpoint and number of top tokens to use
    /// (a `Route`), and the temperature.
    pub fn find(kind: Kind, is_chat: bool, try_out: &dyn Fn(Self, f64) -> Result<Reply>) -> Result<Self> {
        let by = |endpoint, top| Self { endpoint, top, figures: Figures::Always };
        let endpoints = match (kind, is_chat) {
            (Kind::LlamaCpp, _) => return Ok(by(Endpoint::LlamaCpp, TOP)),
            (Kind::Ollama, true) => return Ok(by(Endpoint::OllamaChat, TOP)),
            (Kind::Ollama, false) => return Ok(by(Endpoint::OllamaGenerate, TOP)),
            (_, true) => &[Endpoint::Chat, Endpoint::Responses][..],
            (_, false) => &[Endpoint::Completions],
        };
        let is_refusal = |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Failure::Refused(_)));
        for &endpoint in endpoints {
            for route in [TOP, FEWER].map(|top| by(endpoint, top)) {
                match try_out(route, 1.0) {
                    Ok(reply) if let Some(spread) = spread(&reply) => return route.with_figures(spread, try_out),
                    // The reply to the trial request ended while the model was still thinking. Accept this endpoint,
                    // because the text after the thinking may have log-probabilities even though the thinking has none.
                    Ok(reply) if reply.message.ends_in_thinking() => return Ok(route),
                    Ok(_) => break,
                    Err(error) if is_refusal(&error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let text_only = by(endpoints[0], 0);
        match try_out(text_only, 1.0) {
            // The chat endpoint refused the request, so try OpenAI's Responses API, which is the only endpoint for some
            // models.
            Err(error) if is_refusal(&error) && is_chat => {
                let responses = by(Endpoint::Responses, 0);
                try_out(responses, 1.0).map(|_| responses).or(Err(error))
            }
            Err(error) if is_refusal(&error) && !is_chat => {
                Err(error.context("this server continues no plain text; try --chat"))
            }
            answer => answer.map(|_| text_only),
        }
    }

    /// Tests whether the server applies the temperature before it reports log-probabilities, and returns `self` with
    /// the result in its `figures` field. `warm` is the gap between the first and fifth tokens at temperature 1. If the
    /// server applies the temperature first, that gap doubles at temperature 0.5.
    fn with_figures(self, warm: f64, try_out: &dyn Fn(Self, f64) -> Result<Reply>) -> Result<Self> {
        let spread_at = |temperature| match try_out(self, temperature) {
            // If the server refuses the request, that is no error here, because some models accept no temperature other
            // than 1.
            Err(error) if matches!(error.downcast_ref(), Some(Failure::Refused(_))) => Ok(None),
            reply => reply.map(|reply| spread(&reply)),
        };
        let figures = if spread_at(0.5)?.is_none_or(|cool| cool <= 1.5 * warm) {
            Figures::Always
        } else if spread_at(0.0)?.is_some_and(|cold| (0.8 * warm..=1.25 * warm).contains(&cold)) {
            Figures::AtOneAndZero
        } else {
            Figures::AtOne
        };
        Ok(Self { figures, ..self })
    }

    /// Returns a message that says why a reply under `sampling` has no usable log-probabilities on this server, or
    /// `None` if it has them.
    pub fn lacks_figures(self, sampling: &Sampling) -> Option<&'static str> {
        let acting = || sampling.active().filter(|&stage| stage != Stage::Schema);
        let is_plain = acting().next().is_none();
        let is_plain_greedy = sampling.is_greedy() && acting().all(|stage| stage == Stage::Temperature);
        match self.figures {
            _ if self.top == 0 => Some("this server gives no log-probabilities, so its text is taken word by word"),
            Figures::AtOneAndZero if !is_plain && !is_plain_greedy => Some(
                "this server's log-probabilities come after its sampling, so only runs at T = 0 or 1 without a filter have figures",
            ),
            Figures::AtOne if !is_plain => Some(
                "this server's log-probabilities come after its sampling, so only runs at T = 1 without a filter have figures",
            ),
            _ => None,
        }
    }
}

/// Returns the gap between the top token and the fifth token (or the last, if fewer are ranked) at the first position
/// of the reply that has scores. Returns `None` if no position has scores.
fn spread(reply: &Reply) -> Option<f64> {
    let scores = reply.tokens.iter().find_map(|token| token.scores.as_ref())?;
    Some(scores.behind(scores.at_rank(scores.ranked().min(FEWER - 1))))
}
