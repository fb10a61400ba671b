//! Sends single HTTP requests to the hub. It handles certificates, time-outs and redirects, and classifies each
//! failure.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use ureq::http::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use ureq::{Agent, Body};

use super::{Environment, is_plain_path};
use crate::http::{self, header, retry_after};

const REDIRECTS: usize = 10;

/// The reason why a request to the hub failed.
pub enum Failure {
    NotFound,
    /// The request failed because no byte of the response came within the time-out.
    Stalled,
    /// The connection failed or was cut.
    Network(String),
    /// The hub answered with a status that means "try again later". The duration is the wait that it asked for, if any.
    Busy(StatusCode, Option<Duration>),
    /// The request failed in a way that retrying wouldn't fix.
    Fatal(anyhow::Error),
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match (http::certificate_problem(&error), error) {
            (Some(problem), _) => Self::Fatal(anyhow!("the hub's {problem}")),
            (None, ureq::Error::Timeout(_)) => Self::Stalled,
            (None, other) => Self::Network(other.into_io().to_string()),
        }
    }
}

/// The hub's description of one of a model's files: the git commit that it comes from, its HTTP ETag and its size.
pub struct Metadata {
    pub commit: String,
    /// The file's HTTP ETag, which the cache of downloads uses as the file's name. On the real hub the ETag is the
    /// file's hash, but on a mirror it may not be.
    pub etag: String,
    pub size: u64,
}

pub struct Client {
    agent: Agent,
    endpoint: Uri,
    token: Option<String>,
    /// Whether the hub has refused the user's access token, and has then answered the same request when it was sent
    /// without the token. Later requests leave the access token out.
    is_token_refused: Cell<bool>,
}

impl Client {
    pub fn new(environment: &Environment) -> Result<Self> {
        let endpoint = environment.endpoint.parse::<Uri>().unwrap_or_default();
        ensure!(
            matches!(endpoint.scheme_str(), Some("http" | "https")),
            "HF_ENDPOINT isn't a web address; it must start with https://"
        );
        let timeout = Some(environment.timeout);
        let config = http::config()
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        Ok(Self {
            agent: config.build().into(),
            endpoint,
            token: environment.token.clone(),
            is_token_refused: Cell::new(false),
        })
    }

    pub fn is_token_refused(&self) -> bool {
        self.is_token_refused.get()
    }

    pub fn head(&self, url: &str) -> Result<Metadata, Failure> {
        // For a large file, the hub redirects to a storage server. Only the redirect's headers have the file's commit,
        // hash and size, so the headers of every response are collected while the redirects are followed.
        let mut seen = HeaderMap::new();
        let response = self.follow(Method::HEAD, url, 0, |headers| {
            for name in ["x-repo-commit", "x-linked-etag", "x-linked-size"] {
                seen.extend(headers.get(name).map(|value| (ureq::http::HeaderName::from_static(name), value.clone())));
            }
            seen.len() == 3
        })?;
        let field = |name, plain_name| header(&seen, name).or(header(response.headers(), plain_name));
        let metadata = || {
            let commit = header(&seen, "x-repo-commit").filter(|commit| is_plain_path(commit))?;
            let etag = field("x-linked-etag", "etag")?.trim_start_matches("W/").trim_matches('"');
            let etag = etag.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            let size = field("x-linked-size", "content-length")?.parse().ok()?;
            (!etag.is_empty()).then(|| Metadata { commit: commit.into(), etag, size })
        };
        metadata().ok_or_else(|| {
            Failure::Fatal(anyhow!(
                "the answer isn't a hub's, as it lacks the file's commit, hash or size; \
                 check HF_ENDPOINT, and whether the network wants you to sign in"
            ))
        })
    }

    /// Requests the file at `url`, starting from byte `offset`. The server may ignore the offset and send the whole
    /// file.
    pub fn get(&self, url: &str, offset: u64) -> Result<Response<Body>, Failure> {
        self.follow(Method::GET, url, offset, |_| false)
    }

    /// Sends a request and follows its redirects. Returns the first response that isn't a redirect, or for whose
    /// headers `is_enough` returns `true`.
    fn follow(
        &self,
        method: Method,
        url: &str,
        offset: u64,
        mut is_enough: impl FnMut(&HeaderMap) -> bool,
    ) -> Result<Response<Body>, Failure> {
        let mut url = url.to_owned();
        for _ in 0..REDIRECTS {
            let uri: Uri = url.parse().map_err(|_| Failure::Fatal(anyhow!("the hub redirects to a bad address")))?;
            let response = check_status(self.send(&method, &uri, offset)?)?;
            let is_last = is_enough(response.headers()) || !response.status().is_redirection();
            match header(response.headers(), "location") {
                Some(location) if !is_last => url = resolve(&uri, location),
                _ => return Ok(response),
            }
        }
        Err(Failure::Fatal(anyhow!("the hub redirects in a circle; check HF_ENDPOINT and the proxy")))
    }

    /// Sends one request, with the user's access token if the request goes to the hub itself. The hub refuses an
    /// expired access token even for a public model, so a refused request is tried again without it.
    fn send(&self, method: &Method, uri: &Uri, offset: u64) -> Result<Response<Body>, Failure> {
        let is_hub = uri.scheme() == self.endpoint.scheme() && uri.authority() == self.endpoint.authority();
        let token = self.token.as_deref().filter(|_| is_hub && !self.is_token_refused());
        let is_refusal = |response: &Response<Body>| matches!(response.status().as_u16(), 401 | 403);
        let response = self.send_with(token, method, uri, offset)?;
        if token.is_none() || !is_refusal(&response) {
            return Ok(response);
        }
        let without = self.send_with(None, method, uri, offset)?;
        if is_refusal(&without) {
            return Err(Failure::Fatal(anyhow!(
                "the hub refused it ({}), with your token and without; check the name, that the token in HF_TOKEN \
                 hasn't expired, and for a gated model that you have accepted its terms",
                response.status()
            )));
        }
        self.is_token_refused.set(true);
        Ok(without)
    }

    fn send_with(
        &self,
        token: Option<&str>,
        method: &Method,
        uri: &Uri,
        offset: u64,
    ) -> Result<Response<Body>, Failure> {
        let mut request = Request::builder().method(method).uri(uri);
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("range", format!("bytes={offset}-"));
        }
        let request = request.body(()).map_err(|_| Failure::Fatal(anyhow!("the access token isn't one line")))?;
        Ok(self.agent.run(request)?)
    }
}

fn check_status(response: Response<Body>) -> Result<Response<Body>, Failure> {
    let status = response.status();
    match status.as_u16() {
        200..=399 => Ok(response),
        404 => Err(Failure::NotFound),
        408 | 429 | 500.. => Err(Failure::Busy(status, retry_after(response.headers()))),
        401 | 403 => Err(Failure::Fatal(anyhow!(
            "the hub refused it ({status}); check the name, and for a gated or private model, \
             accept its terms and set HF_TOKEN"
        ))),
        _ => Err(Failure::Fatal(anyhow!("the hub answered {status}; check HF_ENDPOINT and the proxy"))),
    }
}

/// Returns the absolute URL of a redirect's `location`, which may be relative to the requested address `base`.
fn resolve(base: &Uri, location: &str) -> String {
    let scheme = base.scheme_str().unwrap_or_default();
    let host = base.authority().map_or("", |authority| authority.as_str());
    if location.starts_with("http://") || location.starts_with("https://") {
        location.into()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{host}{location}")
    } else {
        let (folder, _) = base.path().rsplit_once('/').unwrap_or_default();
        format!("{scheme}://{host}{folder}/{location}")
    }
}
