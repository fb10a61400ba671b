//! Sends one JSON request to a server. This module adds the API key, retries, enforces the limits on time and size, and
//! classifies failures.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{Request, StatusCode, Uri};

use super::address::{AZURE_QUERY, api_key, is_in_clear, is_loopback};
use super::entries::list;
use super::headers::{self, Header};
use crate::text::format::size;
use crate::text::{cells, one_line};
use crate::{http, limits};

const KEY_IN_CLEAR: &str = "NEARTIE_KEY_OVER_HTTP";
const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// An API key or a `--header` value is redacted from a server's whole response if it has at least this many bytes. A
/// shorter key, such as `ollama`, could be an ordinary word in a reply, so it is redacted only from error messages.
const SECRET_BYTES: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The server rejected the request, for example because it doesn't know the endpoint or a field. The request may
    /// succeed in another form.
    #[error("{0}")]
    Refused(String),
    /// The API key is missing or wrong, or lacks the permission for this request.
    #[error("{0}")]
    Forbidden(String),
    /// The connection was refused, so the request never reached the server.
    #[error("{0}")]
    Unreached(String),
    #[error("{0}")]
    Other(String),
}

pub struct Client {
    agent: Agent,
    address: String,
    key: Option<String>,
    headers: Vec<Header>,
    timeout: Duration,
    requests: AtomicUsize,
    has_answered: AtomicBool,
}

impl Client {
    pub fn new(address: &str, timeout: Duration) -> Self {
        // Don't reuse connections. If the server had closed an idle connection, the next request on it would fail, and
        // that request couldn't safely be sent again.
        let mut config = http::config().timeout_global(Some(timeout)).max_idle_connections(0);
        if address.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_loopback)) {
            config = config.proxy(None);
        }
        let key = api_key();
        Self {
            agent: config.build().into(),
            address: address.into(),
            key,
            headers: headers::for_address(address),
            timeout,
            requests: AtomicUsize::new(0),
            has_answered: AtomicBool::new(false),
        }
    }

    /// Returns the name of the deployment in an address of Azure OpenAI, or `None` for any other address. A deployment
    /// is Azure's term for a hosted model, and its name is a part of the URL's path.
    pub fn azure_deployment(&self) -> Option<&str> {
        Some(self.address.split_once(AZURE_QUERY)?.0.split_once("/deployments/")?.1)
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }

    /// Sends a GET request, or a POST request if there is a `body`, and returns the JSON response. If the server is
    /// busy or temporarily down, the request is retried a few times, for as long as `is_wanted` returns true.
    pub fn send(&self, path: &str, body: Option<&Value>, is_wanted: &dyn Fn() -> bool) -> Result<Value, Failure> {
        let mut tries = 0;
        let pause = |wait| {
            std::thread::sleep(wait);
            is_wanted()
        };
        loop {
            let usual_wait = FIRST_WAIT * 2u32.pow(tries);
            tries += 1;
            let (status, asked_wait, text) = match self.send_once(path, body) {
                // Retry a refused connection only if this server has responded before, because then it may just be
                // restarting.
                Err(Failure::Unreached(_))
                    if self.has_answered.load(Ordering::Relaxed) && tries <= RETRIES && pause(usual_wait) =>
                {
                    continue;
                }
                sent => sent?,
            };
            self.has_answered.store(true, Ordering::Relaxed);
            let answer = serde_json::from_str::<Value>(&text);
            if status.is_success() {
                let cause = "its answer isn't JSON, or was cut off; check the address";
                return answer.map_err(|_| Failure::Other(format!("{}: {cause}", self.address)));
            }
            let said = answer.ok().as_ref().and_then(error_message).map(|said| format!(": {said}")).unwrap_or_default();
            let message = format!("the server answered {status}{}", cells::head(&self.without_key(&said), 300));
            let wait = asked_wait.unwrap_or(usual_wait);
            let may_pass = matches!(status.as_u16(), 408 | 429 | 502..=504 | 520..=529);
            return Err(match status.as_u16() {
                300..=399 => Failure::Other(format!("{message}, and no redirect is followed; give the final address")),
                403 if said.contains("logprobs") => Failure::Refused(message),
                401 | 403 => Failure::Forbidden(format!("{message}; put a valid key into NEARTIE_API_KEY")),
                429 if text.contains("insufficient_quota") => Failure::Other(message),
                _ if may_pass && wait > LONGEST_WAIT => {
                    Failure::Other(format!("{message}; it asks for a wait of {} s", wait.as_secs()))
                }
                _ if may_pass && tries > RETRIES => Failure::Other(format!("{message}, in {tries} tries")),
                _ if may_pass && pause(wait) => continue,
                _ if may_pass => Failure::Other(message),
                400..=499 | 501 => Failure::Refused(message),
                _ => Failure::Other(message),
            });
        }
    }

    fn send_once(&self, path: &str, body: Option<&Value>) -> Result<(StatusCode, Option<Duration>, String), Failure> {
        let (root, query) = self.address.split_at(self.address.find('?').unwrap_or(self.address.len()));
        let mut request = Request::builder().uri(format!("{root}{path}{query}"));
        let has_secret = self.key.is_some() || !self.headers.is_empty();
        if has_secret && is_in_clear(root) && std::env::var_os(KEY_IN_CLEAR).is_none_or(|value| value != "1") {
            let secret = if self.key.is_some() { "the key" } else { "--header" };
            let why = "unencrypted to another machine; use https://, or if that is meant, set";
            return Err(Failure::Other(format!("{root} would carry {secret} {why} {KEY_IN_CLEAR}=1")));
        }
        for Header { name, value } in &self.headers {
            request = request.header(name, value);
        }
        match &self.key {
            Some(_) if self.headers.iter().any(|header| header.name == "authorization" || header.name == "api-key") => {
            }
            // Azure OpenAI, whose URLs have a query string, wants an API key in the `api-key` header. As bearer tokens
            // it accepts only its own access tokens, which are JWTs and so start with `eyJ`.
            Some(key) if !query.is_empty() && !key.starts_with("eyJ") => request = request.header("api-key", key),
            Some(key) => request = request.header("authorization", format!("Bearer {key}")),
            None => {}
        }
        self.requests.fetch_add(1, Ordering::Relaxed);
        let sent = match body {
            Some(body) => {
                let request = request.method("POST").header("content-type", "application/json");
                request.body(body.to_string()).map(|request| self.agent.run(request))
            }
            None => request.body(()).map(|request| self.agent.run(request)),
        };
        let sent = sent.map_err(|_| Failure::Other("NEARTIE_API_KEY isn't one line of plain text".into()))?;
        let mut response = sent.map_err(|error| self.explain(error, "can't reach"))?;
        let bytes = response.body_mut().with_config().limit(limits::REPLY_BYTES).read_to_vec();
        let text = String::from_utf8_lossy(&bytes.map_err(|error| self.explain(error, "the answer was cut off by"))?)
            .into_owned();
        Ok((response.status(), http::retry_after(response.headers()), self.without_long_secrets(text)))
    }

    fn secrets(&self) -> impl Iterator<Item = &str> {
        self.key.as_deref().into_iter().chain(self.headers.iter().flat_map(Header::secrets))
    }

    /// Redacts the API key and the values of `--header` from the text of a server's response, if they are at least
    /// `SECRET_BYTES` long.
    fn without_long_secrets(&self, text: String) -> String {
        let mut secrets = self.secrets().filter(|secret| secret.len() >= SECRET_BYTES).peekable();
        if secrets.peek().is_none() {
            return text;
        }
        // Parse and serialise the JSON again before searching it. JSON can escape the same string in several ways, and
        // an escaped secret wouldn't be found.
        let text = serde_json::from_str::<Value>(&text).map_or(text, |answer| answer.to_string());
        secrets.fold(text, |text, secret| text.replace(secret, "‹key›"))
    }

    fn explain(&self, error: ureq::Error, what: &str) -> Failure {
        let address = &self.address;
        let is_unreached = matches!(&error, ureq::Error::Io(io) if io.kind() == std::io::ErrorKind::ConnectionRefused);
        let failure = if is_unreached { Failure::Unreached } else { Failure::Other };
        failure(match error {
            _ if let Some(problem) = http::certificate_problem(&error) => format!("{what} {address}: its {problem}"),
            ureq::Error::Timeout(_) => {
                format!("{address} gave no whole answer in {} s; --timeout allows longer", self.timeout.as_secs())
            }
            ureq::Error::BodyExceedsLimit(_) => {
                format!("{address} sent over {}; ask for fewer tokens", size(limits::REPLY_BYTES))
            }
            other => format!("{what} {address}: {}", self.without_key(&other.into_io().to_string())),
        })
    }

    /// Returns `text` as a single line, with the API key and the values of `--header` redacted, for use in an error
    /// message.
    pub fn without_key(&self, text: &str) -> String {
        // Don't redact a header value of three bytes or fewer, such as "1" or "eu", because it would match ordinary
        // text all over the message. The API key is redacted whatever its length.
        let secrets = self.secrets().filter(|&secret| secret.len() > 3 || self.key.as_deref() == Some(secret));
        one_line(&secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "‹key›")))
    }
}

/// Finds the error message in a server's JSON response. Each kind of server puts the message in a different JSON field,
/// so several fields are tried.
pub fn error_message(answer: &Value) -> Option<String> {
    match answer {
        Value::String(message) => Some(message.clone()),
        Value::Array(errors) => errors.iter().find_map(error_message),
        Value::Object(_) => {
            let message = ["error", "message", "detail", "msg"].iter().find_map(|name| error_message(&answer[name]))?;
            // A server built on FastAPI gives the name of the rejected field separately, in `loc`. Put that name before
            // the message.
            let field = list(&answer["loc"]).last().and_then(Value::as_str);
            Some(field.map_or(message.clone(), |field| format!("{field}: {message}")))
        }
        _ => None,
    }
}
