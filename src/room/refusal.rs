//! The error that the room sends when it can't serve a request: an HTTP status and a message.

use std::fmt::Display;

use hyper::StatusCode;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    /// The reason for the refusal, as a sentence that the student's page shows unchanged.
    pub why: String,
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self { status, why: why.into() }
    }

    pub fn bad_request(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("That can't be done: {why:#}."))
    }

    pub fn too_long(why: String) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, why)
    }

    pub fn closed() -> Self {
        Self::new(StatusCode::GONE, "The room has closed.")
    }
}

/// The result of a student's request, which the model's thread sends back: either the JSON response or a refusal.
pub type Served = Result<Value, Refusal>;
