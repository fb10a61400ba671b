//! The room's HTTP routes. A request is served only if its path contains the random secret from the URL that students
//! are given, and no route serves a file from disk.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use serde_json::{Value, json};
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use tokio::time::timeout;

use super::RoomModel;
use super::clerk::{SharedCounter, lock};
use super::order::{Order, Wanted};
use super::polls::Polls;
use super::queue::Client;
use super::refusal::{Refusal, Served};
use crate::exploration::ScreenId;
use crate::limits;
use crate::text::format::count;

/// The time that a client has to send a request's headers. The client then has the same time again to send the body.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The longest that a long-polling request to the `news` route waits for the teacher's question to change. After this
/// time the route responds anyway, before a proxy would time the request out.
const LONGEST_WAIT: Duration = Duration::from_secs(20);
const PHONE_HEADER: &str = "x-phone";

pub struct Routes {
    pub secret: String,
    pub host: RoomModel,
    pub page: Bytes,
    pub counter: SharedCounter,
    pub polls: Mutex<Polls>,
    /// A counter that goes up whenever a poll for the students opens, closes or changes. Each increase wakes the HTTP
    /// requests that wait for such a change. The counter is `None` once the room has closed.
    pub version: watch::Sender<Option<u64>>,
    /// A callback that tells the model's thread that a new request is in the queue.
    pub wake_clerk: Box<dyn Fn() + Send + Sync>,
}

fn response(status: StatusCode, kind: &'static str, body: Bytes) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "no-store"),
        // The page's URL contains the random secret that gives access to the room, so the browser must not send the URL
        // to other sites as a referrer.
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn json_response(status: StatusCode, value: &Value) -> Response<Full<Bytes>> {
    response(status, "application/json", value.to_string().into())
}

impl Routes {
    pub async fn answer(&self, request: Request<Incoming>, from: IpAddr) -> Response<Full<Bytes>> {
        // The room's URL contains a random secret that gives access to it. Look for that secret in every segment of the
        // path, because a proxy may put its own prefix before the secret.
        let mut parts = request.uri().path().split('/');
        if !parts.any(|part| part.as_bytes().ct_eq(self.secret.as_bytes()).into()) {
            let words =
                "There is no room at this address. It may have closed; the teacher's screen has the right one.\n";
            return response(StatusCode::NOT_FOUND, "text/plain; charset=utf-8", words.into());
        }
        let route: String = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/");
        if route.is_empty() && request.method() == Method::GET {
            return self.page(request.uri().path().ends_with('/'));
        }
        match self.serve(&route, request, from).await {
            Ok(value) => json_response(StatusCode::OK, &value),
            Err(Refusal { status, why }) => json_response(status, &json!({ "error": why })),
        }
    }

    /// Serves the student's page, or redirects to the same URL with a trailing slash if that is missing. The page
    /// requests relative URLs, which resolve correctly only with the slash.
    fn page(&self, has_slash: bool) -> Response<Full<Bytes>> {
        match HeaderValue::try_from(format!("{}/", self.secret)) {
            Ok(with_slash) if !has_slash => {
                let mut redirect = response(StatusCode::TEMPORARY_REDIRECT, "text/plain", Bytes::new());
                redirect.headers_mut().insert(header::LOCATION, with_slash);
                redirect
            }
            _ => response(StatusCode::OK, "text/html; charset=utf-8", self.page.clone()),
        }
    }

    async fn serve(&self, route: &str, request: Request<Incoming>, from: IpAddr) -> Served {
        let name = request.headers().get(PHONE_HEADER).and_then(|name| name.to_str().ok());
        let phone = name.filter(|name| (8..=64).contains(&name.len())).map(str::to_owned);
        if let Some(phone) = &phone {
            lock(&self.polls).see(phone)?;
        }
        let wanted = match (request.method(), route) {
            (&Method::GET, "news") => return self.news(phone.as_deref(), request.uri().query()).await,
            (&Method::POST, "answer") => {
                let phone = phone.ok_or_else(|| Refusal::bad_request("an answer must name its phone"))?;
                let answer = serde_json::from_slice(&body(request).await?).map_err(Refusal::bad_request)?;
                let mut polls = lock(&self.polls);
                return polls.answer(&phone, answer).map(|()| polls.own_answer(&phone));
            }
            (&Method::POST, "next") => Wanted::Next,
            (&Method::POST, "place") => Wanted::Place,
            (&Method::POST, "map") => Wanted::View(ScreenId::Tree),
            (&Method::POST, "race") => Wanted::View(ScreenId::Compare),
            (_, "next") => return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "Send this request with POST.")),
            _ => return Err(Refusal::new(StatusCode::NOT_FOUND, "The room has no such page.")),
        };
        let order = Order::read(wanted, &body(request).await?, &self.host)?;
        if let Some(served) = order.if_ended(&self.host) {
            return served;
        }
        let answer = lock(&self.counter).add(phone.map_or(Client::Address(from), Client::Phone), order)?;
        (self.wake_clerk)();
        answer.await.unwrap_or_else(|_| Err(Refusal::closed()))
    }

    /// Handles a long-polling request from a student's page. A version number goes up whenever the teacher's question
    /// changes, and this waits until that number differs from `seen` in the URL's query, or for `LONGEST_WAIT`. Then it
    /// returns the open question and this student's own answer.
    async fn news(&self, phone: Option<&str>, query: Option<&str>) -> Served {
        let seen: Option<u64> = query.and_then(|query| query.strip_prefix("seen=")?.parse().ok());
        let mut versions = self.version.subscribe();
        // Ignore the result of the wait, because the response gives the current state whether the teacher's question
        // changed or the wait timed out.
        let _ = timeout(LONGEST_WAIT, versions.wait_for(|now| now.is_none() || *now != seen)).await;
        let version = versions.borrow().ok_or_else(Refusal::closed)?;
        let polls = lock(&self.polls);
        Ok(json!({ "version": version, "poll": polls.open, "own": polls.own_answer(phone.unwrap_or_default()) }))
    }
}

async fn body(request: Request<Incoming>) -> Result<Bytes, Refusal> {
    let too_long = || Refusal::too_long(format!("A request may have {} bytes.", count(limits::ROOM_BODY_BYTES)));
    if request.body().size_hint().lower() > limits::ROOM_BODY_BYTES as u64 {
        return Err(too_long());
    }
    match timeout(PATIENCE, Limited::new(request.into_body(), limits::ROOM_BODY_BYTES).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_long()),
        Ok(Err(_)) => Err(Refusal::bad_request("the request broke off")),
        Err(_) => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "The request took too long to arrive.")),
    }
}
