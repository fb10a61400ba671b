//! Which endpoint gives a server's log-probabilities, and whether they are the model's own.

use anyhow::Result;

use super::client::Failure;
use super::identity::Kind;
use super::reply::{Reply, TOP};
use super::request::Endpoint;
use crate::sampling::{Sampling, Stage};

/// What older APIs allow in place of `TOP`.
const FEWER: usize = 5;

/// How plain text, or a chat, is best sent to a server.
#[derive(Clone, Copy)]
pub struct Route {
    pub endpoint: Endpoint,
    /// 0 if it gives no log-probabilities.
    pub top: usize,
    pub figures: Figures,
}

/// When a server's log-probabilities are the model's own.
#[derive(Clone, Copy, PartialEq)]
pub enum Figures {
    Always,
    /// They follow the temperature, except that T = 0 counts as 1, as in SGLang.
    AtOneAndZero,
    AtOne,
}

impl Route {
    /// `try_out` asks for one token by a route, at a temperature.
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
                    // The answer after the thinking may have figures all the same.
                    Ok(reply) if reply.message.ends_in_thinking() => return Ok(route),
                    Ok(_) => break,
                    Err(error) if is_refusal(&error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let text_only = by(endpoints[0], 0);
        match try_out(text_only, 1.0) {
            // Only the Responses API serves some models.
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

    /// After the temperature, half of it would double every gap.
    fn with_figures(self, warm: f64, try_out: &dyn Fn(Self, f64) -> Result<Reply>) -> Result<Self> {
        let spread_at = |temperature| match try_out(self, temperature) {
            // A model that takes no other temperature.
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

    /// What a reply under this sampling lacks.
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

/// How far the first token's fifth alternative trails its best.
fn spread(reply: &Reply) -> Option<f64> {
    let scores = reply.tokens.iter().find_map(|token| token.scores.as_ref())?;
    Some(scores.behind(scores.at_rank(scores.ranked().min(FEWER - 1))))
}
