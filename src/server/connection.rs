//! One model on one server. Nothing is sent until something is asked, and then it first finds out what the server can do.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::client::{Client, Failure};
use super::identity::{Identity, Kind};
use super::reply::{Reply, TOP};
use super::request::{Endpoint, ReplyRequest};
use super::shapes::{Answer, Ending};
use crate::sampling::{Bias, Sampling, Stage};
use crate::token::{ASSISTANT, Chat, ChatMessage, FIRST_OWN_ID, Learned, TokenId, USER};

const PROBE: &str = "My favourite animal is the";
/// What older APIs allow in place of `TOP`.
const FEWER: usize = 5;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct RequestLimits {
    /// How many requests may be out at once.
    pub parallel: usize,
    /// In seconds, for one request.
    pub timeout: usize,
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self { parallel: 4, timeout: 120 }
    }
}

/// How plain text, or a chat, is best sent to this server.
#[derive(Clone, Copy)]
struct Route {
    endpoint: Endpoint,
    /// 0 if it gives no log-probabilities.
    top: usize,
    /// Whether those are the model's own, from before the temperature and the filters.
    is_raw: bool,
}

pub struct Server {
    pub address: String,
    pub request_limits: RequestLimits,
    pub learned: Arc<Learned>,
    wanted_model: String,
    client: Client,
    identity: OnceLock<Identity>,
    text_route: OnceLock<Route>,
    chat_route: OnceLock<Route>,
    /// Held while finding out, so that requests that start together do it once.
    probing: Mutex<()>,
    /// The ids that this server has given. One from a saved file may be another model's.
    given_ids: Mutex<HashSet<TokenId>>,
}

impl Server {
    pub fn new(address: &str, wanted_model: &str, request_limits: RequestLimits, learned: Arc<Learned>) -> Self {
        Self {
            address: address.into(),
            request_limits,
            learned,
            wanted_model: wanted_model.into(),
            client: Client::new(address, Duration::from_secs(request_limits.timeout as u64)),
            identity: OnceLock::new(),
            text_route: OnceLock::new(),
            chat_route: OnceLock::new(),
            probing: Mutex::default(),
            given_ids: Mutex::default(),
        }
    }

    pub fn requests(&self) -> usize {
        self.client.requests()
    }

    /// As far as it is known yet.
    pub fn model(&self) -> &str {
        self.identity.get().map_or(&self.wanted_model, |identity| &identity.model)
    }

    /// `None` before the first request.
    pub fn kind(&self) -> Option<Kind> {
        self.identity.get().map(|identity| identity.kind)
    }

    /// Whether it can go on from a part of a chat's reply. Ollama leaves that to each model's template.
    pub fn continues_reply(&self) -> bool {
        matches!(self.kind(), Some(Kind::LlamaCpp | Kind::Vllm))
    }

    /// Finds out what the server can do, and says what its figures lack.
    pub fn connect(&self, is_chat: bool) -> Result<Option<&'static str>> {
        Ok(match self.route(is_chat)?.1 {
            Route { top: 0, .. } => Some("this server gives no log-probabilities, so its text is taken word by word"),
            Route { is_raw: false, .. } => Some(
                "this server's log-probabilities come after its sampling, so only runs at T = 1 without a filter have figures",
            ),
            _ => None,
        })
    }

    /// The sampling under which a reply has the model's own log-probabilities: greedy, where the server allows.
    pub fn sampling_for_scores(&self, is_chat: bool) -> Sampling {
        if self.known_route(is_chat).get().is_none_or(|route| route.is_raw) {
            Sampling::greedy()
        } else {
            Sampling::default()
        }
    }

    pub fn is_connected(&self, is_chat: bool) -> bool {
        self.known_route(is_chat).get().is_some()
    }

    fn known_route(&self, is_chat: bool) -> &OnceLock<Route> {
        if is_chat { &self.chat_route } else { &self.text_route }
    }

    /// Waits for the reply. A length of 0 only connects.
    pub(super) fn ask(&self, ask: &ReplyRequest, is_wanted: &dyn Fn() -> bool) -> Result<Reply> {
        let (identity, route) = self.route(ask.messages.is_some())?;
        if ask.length == 0 {
            return Ok(Reply { tokens: Vec::new(), text_hash: 0, ending: Ending::Length, fingerprint: None });
        }
        if let Some(setting) = route.endpoint.lacks(identity.kind, &ask.sampling) {
            bail!("this server takes no {setting}; turn it off");
        }
        let mut reply = self.send(identity, route, ask, is_wanted)?;
        if reply.has_scores() && reply.tokens.iter().filter(|token| token.scores.is_some()).count() > ask.length {
            reply.tokens.truncate(ask.length);
            reply.ending = Ending::Length;
        }
        if !route.is_raw && ask.sampling.active().next().is_some() {
            for token in &mut reply.tokens {
                token.log_probability = None;
                token.scores = None;
            }
        }
        Ok(reply)
    }

    fn send(
        &self,
        identity: &Identity,
        route: Route,
        ask: &ReplyRequest,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Reply> {
        let prompt = match (&ask.messages, route.endpoint) {
            (None, Endpoint::LlamaCpp) => self.text_and_ids("", &ask.ids)?,
            (Some(messages), Endpoint::LlamaCpp) => {
                let body = json!({ "model": identity.model, "messages": messages });
                let answer = self.client.send("/apply-template", Some(&body), is_wanted)?;
                self.text_and_ids(answer["prompt"].as_str().context("the server applied no template")?, &ask.ids)?
            }
            (None, _) => self.text(&ask.ids)?.into(),
            (Some(messages), _) => {
                let messages = Chat::today(messages.clone()).continued(&self.text(&ask.ids)?).messages;
                let goes_on = messages.last().is_some_and(|last| last.role == ASSISTANT);
                ensure!(!goes_on || self.continues_reply(), "this server can't continue a reply that has been begun");
                json!(messages)
            }
        };
        let mut body = route.endpoint.body(identity, ask, prompt, route.top);
        if ask.sampling.is_on(Stage::Bias) {
            let pairs = ask.sampling.biases().iter().map(|bias| self.logit_bias(identity, bias, is_wanted));
            body["logit_bias"] = pairs.collect::<Result<_>>()?;
        }
        let answer = self.client.send(&route.endpoint.path(identity), Some(&body), is_wanted)?;
        let answer = Answer::read(&answer).map_err(|error| {
            anyhow!("the server's answer is of no use: {}", self.client.without_key(&error.to_string()))
        })?;
        let candidates = answer.entries.iter().flat_map(|entry| entry.top.iter().chain([&entry.chosen]));
        let given = candidates.filter_map(|candidate| {
            candidate.id.filter(|&id| id < FIRST_OWN_ID && self.learned.learn_as(id, &candidate.bytes))
        });
        self.given_ids.lock().unwrap_or_else(PoisonError::into_inner).extend(given);
        let fingerprint = answer.fingerprint.clone().or_else(|| identity.version.clone());
        Ok(Reply::new(Answer { fingerprint, ..answer }, &self.learned))
    }

    /// For llama.cpp, which would give the bias to each token of a longer text.
    fn logit_bias(&self, identity: &Identity, bias: &Bias, is_wanted: &dyn Fn() -> bool) -> Result<Value> {
        let body = json!({ "model": identity.model, "content": bias.text });
        let answer = self.client.send("/tokenize", Some(&body), is_wanted)?;
        let Some([id]) = answer["tokens"].as_array().map(Vec::as_slice) else {
            bail!("{} is no single token on this server, so it can't have a bias or a ban", bias.label());
        };
        Ok(if bias.is_ban() { json!([id, false]) } else { json!([id, bias.amount]) })
    }

    fn text(&self, ids: &[TokenId]) -> Result<String> {
        let bytes = ids.iter().flat_map(|&id| self.learned.bytes(id).unwrap_or_default()).copied().collect();
        let is_lost = |&id: &TokenId| self.learned.bytes(id).is_some_and(|bytes| bytes == "\u{fffd}".as_bytes());
        let text = String::from_utf8(bytes).ok().filter(|_| !ids.last().is_some_and(is_lost));
        text.context("this server can't go on from a part of a character")
    }

    /// llama.cpp takes both in one list, so the tokens of a path stay as they were chosen.
    fn text_and_ids(&self, start: &str, ids: &[TokenId]) -> Result<Value> {
        let given = self.given_ids.lock().unwrap_or_else(PoisonError::into_inner);
        let (as_text, as_ids) = ids.split_at(ids.iter().rposition(|id| !given.contains(id)).map_or(0, |last| last + 1));
        let text = Value::from(format!("{start}{}", self.text(as_text)?));
        Ok(if as_ids.is_empty() {
            text
        } else {
            [text].into_iter().chain(as_ids.iter().map(|&id| id.into())).collect()
        })
    }

    fn route(&self, is_chat: bool) -> Result<(&Identity, Route)> {
        let _alone = self.probing.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = get_or_find(&self.identity, || Identity::find(&self.client, &self.wanted_model))?;
        let known = |endpoint| Ok(Route { endpoint, top: TOP, is_raw: true });
        let route = get_or_find(self.known_route(is_chat), || match identity.kind {
            Kind::LlamaCpp => known(Endpoint::LlamaCpp),
            Kind::Ollama => known(if is_chat { Endpoint::OllamaChat } else { Endpoint::OllamaGenerate }),
            Kind::Vllm | Kind::OpenAi | Kind::Other => self.probe(identity, is_chat),
        })?;
        Ok((identity, *route))
    }

    /// Asks for one token in each way that may give log-probabilities, and then at another temperature.
    fn probe(&self, identity: &Identity, is_chat: bool) -> Result<Route> {
        let spread = |route: Route, temperature: f64| -> Result<Option<f64>> {
            let ask = ReplyRequest {
                messages: is_chat.then(|| vec![ChatMessage::new(USER, PROBE)]),
                ids: if is_chat { Vec::new() } else { self.learned.learn_words(PROBE) },
                sampling: Sampling::default().with(Stage::Temperature, temperature),
                seed: 0,
                length: 1,
                is_isolated: false,
            };
            let reply = self.send(identity, route, &ask, &|| true)?;
            let scores = reply.tokens.first().and_then(|token| token.scores.as_ref());
            Ok(scores.map(|scores| scores.behind(scores.at_rank(scores.len().min(FEWER - 1)))))
        };
        let is_refusal = |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Failure::Refused(_)));
        let endpoints = if is_chat { &[Endpoint::Chat, Endpoint::Responses][..] } else { &[Endpoint::Completions] };
        for &endpoint in endpoints {
            for top in [TOP, FEWER] {
                let route = Route { endpoint, top, is_raw: true };
                match spread(route, 1.0) {
                    // After the temperature, half of it would double every gap.
                    Ok(Some(warm)) => {
                        return Ok(Route {
                            is_raw: spread(route, 0.5)?.is_none_or(|cool| cool <= 1.5 * warm),
                            ..route
                        });
                    }
                    Ok(None) => break,
                    Err(error) if is_refusal(&error) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let text_only = Route { endpoint: endpoints[0], top: 0, is_raw: true };
        match spread(text_only, 1.0) {
            Err(error) if is_refusal(&error) && !is_chat => {
                Err(error.context("this server continues no plain text; try --chat"))
            }
            answer => answer.map(|_| text_only),
        }
    }
}

/// A failure isn't kept, so that it can be tried again.
fn get_or_find<T>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => find().map(|found| cell.get_or_init(|| found)),
    }
}
