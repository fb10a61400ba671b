//! Why a request isn't served.

use std::fmt::Display;

use hyper::StatusCode;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    /// A sentence that the student's page shows as it is.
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

/// What the model's thread sends back for a request.
pub type Served = Result<Value, Refusal>;
