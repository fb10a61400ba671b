//! The connection to one model on one server. Nothing is sent until the first reply is needed. Before that reply is
//! requested, a few trial requests find out what the server can do.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::{Value, json};

use super::address::is_private;
use super::body::{self, body, merge};
use super::client::{Client, Failure};
use super::entries::list;
use super::identity::{Identity, Kind};
use super::quirks::Quirk;
use super::reply::{Background, Reply};
use super::request::{Endpoint, ReplyRequest};
use super::route::Route;
use super::shapes::Choice;
use super::under_way::UnderWay;
use super::{given, traffic};
use crate::sampling::random::random_seed;
use crate::sampling::{Bias, Sampling, Stage};
use crate::token::{Chat, ChatMessage, FIRST_OWN_ID, Learned, TokenId};

const PROBE: &str = "My favourite animal is the";
/// How many top tokens llama.cpp is asked to report for each position when a request has `is_wide` set, which asks for
/// far more than the usual number.
const WIDE: usize = 1_000;
/// How many top tokens llama.cpp is asked to report for each position of a reply under a schema. This is more than
/// usual, because the tokens that the schema allows may have a low rank in the model's own scores.
const UNDER_A_SCHEMA: usize = 100;
/// The longest random delay, in milliseconds, before each repeat of a request. The delay makes repeats that are sent in
/// parallel land in varying batches on the server. It is used only when neartie sends no extra requests to imitate
/// load.
const STAGGER_MS: u64 = 250;
/// llama.cpp's server can apply a model's chat template to messages, and return the resulting prompt. This is how many
/// of those prompts neartie keeps in a cache.
const KEPT_PROMPTS: usize = 32;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct RequestLimits {
    /// The greatest number of requests that may be in progress at the same time.
    pub parallel: usize,
    /// How long to wait for the response to one request, in seconds.
    pub timeout: usize,
    /// Whether to send an extra request before each repeat of a request, to imitate real load. With `None`, this is
    /// done only on a server that the user hosts.
    #[serde(skip)]
    pub traffic: Option<bool>,
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self { parallel: 4, timeout: 120, traffic: None }
    }
}

pub struct Server {
    pub address: String,
    pub request_limits: RequestLimits,
    pub learned: Arc<Learned>,
    pub(super) under_way: UnderWay,
    wanted_model: String,
    client: Client,
    identity: OnceLock<Identity>,
    text_route: OnceLock<Route>,
    chat_route: OnceLock<Route>,
    /// This lock is held while trial requests find out what the server can do, so that threads that start together send
    /// those trials only once.
    probing: Mutex<()>,
    quirks: Mutex<Vec<Quirk>>,
    /// The token ids that this server has reported since the program started. Only these tokens are sent back to the
    /// server as ids, and others are sent as text, because an id from a saved file may belong to another model.
    given_ids: Mutex<HashSet<TokenId>>,
    /// A cache of the latest calls to llama.cpp's `/apply-template`, newest first. Each entry is the request's body and
    /// the prompt that the server returned.
    templated: Mutex<VecDeque<(Value, String)>>,
}

/// The facts about a server that are included in a report.
#[derive(Serialize)]
pub struct ServerSummary {
    kind: Option<Kind>,
    requests: usize,
    /// The names of the sampling settings that neartie doesn't send, so that the server uses its own defaults for them.
    pub own_settings: Vec<&'static str>,
    /// In an audit whose rows are whole API requests, the names of the sampling settings that only some rows set. The
    /// server uses its own defaults for those settings in the remaining rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_settings_in_some_rows: Vec<&'static str>,
    #[serde(skip)]
    pub request_limits: RequestLimits,
}

impl Server {
    pub fn new(address: &str, wanted_model: &str, request_limits: RequestLimits, learned: Arc<Learned>) -> Self {
        Self {
            address: address.into(),
            request_limits,
            learned,
            under_way: UnderWay::default(),
            wanted_model: wanted_model.into(),
            client: Client::new(address, Duration::from_secs(request_limits.timeout as u64)),
            identity: OnceLock::new(),
            text_route: OnceLock::new(),
            chat_route: OnceLock::new(),
            probing: Mutex::default(),
            quirks: Mutex::default(),
            given_ids: Mutex::default(),
            templated: Mutex::default(),
        }
    }

    pub fn requests(&self) -> usize {
        self.client.requests()
    }

    /// Returns whether another request may be sent now without exceeding the limit of `--parallel`.
    pub fn has_room(&self) -> bool {
        self.under_way.count() < self.request_limits.parallel
    }

    /// Returns the name of the model that is used on the server. Until the server has been identified, this is the name
    /// that the user asked for, which may be empty.
    pub fn model(&self) -> &str {
        self.identity.get().map_or(&self.wanted_model, |identity| &identity.model)
    }

    /// Returns which server software this is, or `None` if the server hasn't been identified yet.
    pub fn kind(&self) -> Option<Kind> {
        self.identity.get().map(|identity| identity.kind)
    }

    /// Returns whether the server can continue a chat's reply that is already partly written. Ollama is excluded,
    /// because there it depends on each model's chat template.
    pub fn continues_reply(&self) -> bool {
        matches!(self.kind(), Some(Kind::LlamaCpp | Kind::Vllm | Kind::Sglang))
    }

    /// Returns whether the user probably hosts this server: it runs self-hosted software such as llama.cpp, on this
    /// machine or on a private network. Any other server may charge for requests.
    pub fn is_users_own(&self) -> bool {
        let is_self_hosted =
            |identity: &Identity| !matches!(identity.kind, Kind::OpenAi | Kind::Other) && !identity.is_relayed();
        is_private(&self.address) && self.identity.get().is_some_and(is_self_hosted)
    }

    /// Returns whether an extra request is sent before each repeat of a request. The extra requests imitate real load,
    /// and vary how much of the prompt is in the server's cache.
    pub fn adds_traffic(&self) -> bool {
        self.request_limits.traffic.unwrap_or_else(|| self.is_users_own())
    }

    pub fn summary(&self, chat: Option<Chat>, sampling: &Sampling) -> ServerSummary {
        ServerSummary {
            kind: self.kind(),
            requests: self.requests(),
            own_settings: self.own_settings(chat, sampling),
            own_settings_in_some_rows: Vec::new(),
            request_limits: self.request_limits,
        }
    }

    pub fn own_settings(&self, chat: Option<Chat>, sampling: &Sampling) -> Vec<&'static str> {
        let Some((&route, kind)) = self.known_route(chat.is_some()).get().zip(self.kind()) else { return Vec::new() };
        let mut request = ReplyRequest { sampling: sampling.clone(), ..ReplyRequest::new(chat, Vec::new()) };
        request.sampling.turn_off(Stage::Schema);
        let endpoint = self.endpoint(kind, route, &request).unwrap_or(route.endpoint);
        let has_no_seed = endpoint == Endpoint::Responses
            || sampling.leaves_to_server("seed")
            || self.quirks().contains(&Quirk::NoSeed);
        body::left_to_server(endpoint, kind, sampling).into_iter().chain(has_no_seed.then_some("seed")).collect()
    }

    fn quirks(&self) -> MutexGuard<'_, Vec<Quirk>> {
        self.quirks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Finds out which server software this is and which of its models to use, with requests that generate nothing and
    /// so cost nothing. The result is cached. If the user named no model, the `model` field of the request in `chat` is
    /// used.
    pub fn identify(&self, chat: Option<&Chat>) -> Result<&Identity> {
        let named = chat.and_then(|chat| chat.extras.model());
        get_or_find(&self.identity, || Identity::find(&self.client, &self.wanted_model, named))
    }

    /// Finds out what the server can do, by sending it trial requests if that isn't known yet. Returns a note for the
    /// user if the server gives no log-probabilities, or gives usable ones only under some sampling settings.
    pub fn connect(&self, chat: Option<&Chat>) -> Result<Option<&'static str>> {
        Ok(self.route(chat)?.1.lacks_figures(&Sampling::default().with(Stage::Temperature, 0.5)))
    }

    /// Returns sampling settings under which this server reports the model's own log-probabilities, unchanged by any
    /// sampler. The settings are greedy if the server reports such log-probabilities at temperature 0. Otherwise they
    /// are the defaults, with a temperature of 1.
    pub fn sampling_for_scores(&self, is_chat: bool) -> Sampling {
        let greedy = Sampling::greedy();
        let has_figures = self.known_route(is_chat).get().is_none_or(|route| route.lacks_figures(&greedy).is_none());
        if has_figures { greedy } else { Sampling::default() }
    }

    pub fn is_connected(&self, is_chat: bool) -> bool {
        self.known_route(is_chat).get().is_some()
    }

    fn known_route(&self, is_chat: bool) -> &OnceLock<Route> {
        if is_chat { &self.chat_route } else { &self.text_route }
    }

    /// Sends `request` and blocks until the reply arrives. If the request's `length` is 0, this only finds out what the
    /// server can do, and returns an empty reply.
    pub(super) fn ask(&self, request: &ReplyRequest, is_wanted: &dyn Fn() -> bool) -> Result<Reply> {
        if let Some(reply) = &request.given {
            let identity = self.identify(request.chat.as_ref())?;
            let (endpoint, body) = given::request(identity, request.chat.as_ref(), &self.text(&request.ids)?, reply)?;
            let choice = given::choice(&self.post(&endpoint.path(identity), body, is_wanted)?, reply)?;
            return Ok(Reply::new(vec![choice], Background::default(), &self.learned));
        }
        let (identity, route) = self.route(request.chat.as_ref())?;
        if request.length == 0 {
            return Ok(Reply::new(Vec::new(), Background::default(), &self.learned));
        }
        match request.repeat {
            Some(repeat) if self.adds_traffic() => {
                let other = traffic::before(request, repeat, &self.learned);
                // This extra request only adds load, so its result is ignored. If the server is failing, the real
                // request that follows will report the error.
                let _ = self.send(identity, Route { top: 0, ..route }, &other, is_wanted);
            }
            Some(_) if self.request_limits.parallel > 1 => {
                std::thread::sleep(Duration::from_millis(random_seed() % STAGGER_MS))
            }
            _ => {}
        }
        let mut reply = self.send(identity, route, request, is_wanted)?;
        // A server may generate more tokens than the request asked for, so cut the reply to the requested length.
        if reply.tokens.iter().filter(|token| token.scores.is_some()).count() > request.length {
            reply.cut(request.length, &self.learned);
        }
        if let Some(why) = route.lacks_figures(&request.sampling) {
            reply.drop_figures(why);
        }
        Ok(reply)
    }

    /// Chooses the endpoint for `request`, and fails if the server can't handle the request. A chat goes to a chat
    /// endpoint, as it would from the user's own program, unless a part of the reply is already written.
    fn endpoint(&self, kind: Kind, route: Route, request: &ReplyRequest) -> Result<Endpoint> {
        let is_begun =
            !request.ids.is_empty() || request.chat.as_ref().is_some_and(|chat| chat.reply_start().is_some());
        // A schema can be sent to a server only for a chat. It must be among the fields of the chat's API request,
        // which are translated into the form that each server expects.
        let sends_schema = request.chat.as_ref().is_some_and(|chat| chat.extras.schema().is_some());
        ensure!(
            sends_schema || request.sampling.schema.is_none(),
            "a server takes a schema only with a chat; add --chat"
        );
        let endpoint = match (&request.chat, route.endpoint) {
            (Some(_), _) if is_begun && !self.continues_reply() => {
                bail!("this server can't continue a reply that has been begun")
            }
            (Some(chat), _) if is_begun && let Some(name) = chat.extras.constraint() => {
                bail!("a reply that has been begun can't go on under the request's “{name}”")
            }
            (Some(_), Endpoint::LlamaCpp) if !is_begun => Endpoint::Chat,
            (Some(_), Endpoint::Responses) if Endpoint::Responses.lacks(kind, request).is_some() => Endpoint::Chat,
            (_, endpoint) => endpoint,
        };
        if let Some(setting) = endpoint.lacks(kind, request) {
            bail!("this server takes no {setting}; turn it off");
        }
        Ok(endpoint)
    }

    fn send(
        &self,
        identity: &Identity,
        route: Route,
        request: &ReplyRequest,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Reply> {
        let endpoint = self.endpoint(identity.kind, route, request)?;
        let mut before = String::new();
        let prompt = match (&request.chat, endpoint) {
            (None, Endpoint::LlamaCpp) => self.text_and_ids("", &request.ids)?,
            (Some(chat), Endpoint::LlamaCpp) => {
                let messages = json!({ "model": identity.model, "messages": chat.messages });
                let body = merge([messages, body::extras(&chat.extras, endpoint, identity.kind)?]);
                let prompt = self.apply_template(body, is_wanted)?;
                before = prompt.clone() + &self.text(&request.ids).unwrap_or_default();
                self.text_and_ids(&prompt, &request.ids)?
            }
            (None, _) => self.text(&request.ids)?.into(),
            (Some(chat), Endpoint::OllamaChat) => {
                chat.messages.iter().map(ChatMessage::with_parsed_arguments).collect()
            }
            (Some(chat), _) => json!(chat.clone().continued(&self.text(&request.ids)?).messages),
        };
        let alternatives = match identity.kind {
            Kind::LlamaCpp if request.is_wide => WIDE,
            Kind::LlamaCpp if request.sampling.is_on(Stage::Schema) && route.top > 0 => UNDER_A_SCHEMA,
            _ => route.top,
        };
        let mut body = body(endpoint, identity, request, prompt, alternatives)?;
        if request.sampling.is_on(Stage::Bias) {
            ensure!(body.get("logit_bias").is_none(), "the request has a logit_bias of its own; drop --bias and --ban");
            let pairs = request.sampling.biases().iter().map(|bias| self.logit_bias(identity, bias, is_wanted));
            body["logit_bias"] = pairs.collect::<Result<_>>()?;
        }
        let answer = self.post(&endpoint.path(identity), body, is_wanted)?;
        let choices = Choice::all_in(&answer).map_err(|error| {
            anyhow!("the server's answer is of no use: {}", self.client.without_key(&error.to_string()))
        })?;
        let entries = choices.iter().flat_map(|choice| &choice.entries);
        let given = entries.flat_map(|entry| &entry.top).filter_map(|candidate| {
            candidate.id.filter(|&id| id < FIRST_OWN_ID && self.learned.learn_as(id, &candidate.bytes))
        });
        self.given_ids.lock().unwrap_or_else(PoisonError::into_inner).extend(given);
        let background =
            Background { before: &before, has_stop_texts: !request.sampling.stop.is_empty(), alternatives };
        let fingerprint = answer["system_fingerprint"].as_str().map(String::from).or_else(|| identity.version.clone());
        Ok(Reply { fingerprint, ..Reply::new(choices, background, &self.learned) })
    }

    /// Asks llama.cpp to apply its chat template to the messages in `body`, and returns the resulting prompt. Recent
    /// results are cached, so that many paths that continue the same chat need only one such request.
    fn apply_template(&self, body: Value, is_wanted: &dyn Fn() -> bool) -> Result<String> {
        let templated = || self.templated.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, prompt)) = templated().iter().find(|(known, _)| *known == body) {
            return Ok(prompt.clone());
        }
        let answer = self.client.send("/apply-template", Some(&body), is_wanted)?;
        let prompt = answer["prompt"].as_str().context("the server applied no template")?;
        let mut templated = templated();
        templated.push_front((body, prompt.into()));
        templated.truncate(KEPT_PROMPTS);
        Ok(prompt.into())
    }

    /// Posts `body` to `path`. If the server refuses it with a message that points to a known workaround (a `Quirk`),
    /// the body is changed and sent again. The same change is applied to all later requests.
    fn post(&self, path: &str, mut body: Value, is_wanted: &dyn Fn() -> bool) -> Result<Value, Failure> {
        self.quirks().iter().for_each(|quirk| quirk.apply(&mut body));
        loop {
            match self.client.send(path, Some(&body), is_wanted) {
                Err(Failure::Refused(refusal)) if let Some(quirk) = Quirk::behind(&refusal, &body) => {
                    quirk.apply(&mut body);
                    self.quirks().push(quirk);
                }
                answer => return answer,
            }
        }
    }

    /// Builds one entry of llama.cpp's `logit_bias` list, by asking the server for the id of the token that `bias`
    /// names. The text isn't sent in place of the id, because llama.cpp would bias every token of a text that has
    /// several.
    fn logit_bias(&self, identity: &Identity, bias: &Bias, is_wanted: &dyn Fn() -> bool) -> Result<Value> {
        // Tokenise the text alone, and then after a line break. A SentencePiece tokenizer adds a space before the first
        // word of a text, but not after a line break, so only the second try finds a token without a leading space.
        for before in ["", "\n"] {
            let body =
                json!({ "model": identity.model, "content": format!("{before}{}", bias.text), "with_pieces": true });
            let answer = self.client.send("/tokenize", Some(&body), is_wanted)?;
            if let Some(token) = list(&answer["tokens"]).iter().find(|token| token["piece"] == bias.text) {
                return Ok(if bias.is_ban() { json!([token["id"], false]) } else { json!([token["id"], bias.amount]) });
            }
        }
        bail!("{} is no single token on this server, so it can't have a bias or a ban", bias.label())
    }

    fn text(&self, ids: &[TokenId]) -> Result<String> {
        let bytes = ids.iter().flat_map(|&id| self.learned.bytes(id).unwrap_or_default()).copied().collect();
        let is_lost = |&id: &TokenId| self.learned.bytes(id).is_some_and(|bytes| bytes == "\u{fffd}".as_bytes());
        let text = String::from_utf8(bytes).ok().filter(|_| !ids.last().is_some_and(is_lost));
        text.context("this server can't go on from a part of a character")
    }

    /// Builds the `prompt` field for llama.cpp from the text `start` followed by the tokens `ids`. llama.cpp accepts
    /// text and token ids in one list. The last tokens, as far back as this server itself reported their ids, are sent
    /// as ids, so that the server doesn't tokenise them differently. The tokens before them are sent as text.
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

    fn route(&self, chat: Option<&Chat>) -> Result<(&Identity, Route)> {
        let _alone = self.probing.lock().unwrap_or_else(PoisonError::into_inner);
        let identity = self.identify(chat)?;
        let try_out = |route, temperature| {
            let probe = match chat {
                // Copy the chat's options for the model's thinking into the trial request that finds out what the
                // server can do. Some models give log-probabilities only when thinking is off.
                Some(chat) => ReplyRequest::new(
                    Some(Chat { extras: chat.extras.of_thinking(), ..Chat::asking(PROBE) }),
                    Vec::new(),
                ),
                None => ReplyRequest::new(None, self.learned.learn_words(PROBE)),
            };
            let sampling = Sampling::default().with(Stage::Temperature, temperature);
            self.send(identity, route, &ReplyRequest { sampling, ..probe }, &|| true)
        };
        let route =
            get_or_find(self.known_route(chat.is_some()), || Route::find(identity.kind, chat.is_some(), &try_out))?;
        Ok((identity, *route))
    }
}

/// Returns the value in `cell`, and computes it with `find` if the cell is empty. An error isn't stored, so the next
/// call tries again.
fn get_or_find<T>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => find().map(|found| cell.get_or_init(|| found)),
    }
}
