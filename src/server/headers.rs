//! The extra HTTP headers that `--header` adds to requests, for example for an API gateway. Their values are treated as
//! secrets, like the API key.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use ureq::http::{HeaderName, HeaderValue};

/// The headers that `--header` may not set. They describe the HTTP request itself, so a different value would break the
/// request.
const RESERVED: [&str; 5] = ["host", "content-length", "content-type", "transfer-encoding", "connection"];

/// Every header given with `--header`, with the server address that it was given for. The headers are kept in this
/// global and not with the settings, so that they can never end up in a saved file or a printed report.
static GIVEN: Mutex<Vec<(String, Header)>> = Mutex::new(Vec::new());

#[derive(Clone, PartialEq)]
pub struct Header {
    pub name: HeaderName,
    pub value: String,
}

impl Header {
    /// Parses a header of the form `Name: value`. No error message quotes `text`, because any part of a mistyped header
    /// may be the secret.
    fn parse(text: &str) -> Result<Self> {
        let form = "--header takes a name, a colon and a value on one line, such as 'X-Team: search'";
        let (name, value) = text.trim().split_once(':').context(form)?;
        let name = HeaderName::try_from(name.trim()).ok().context(form)?;
        let value = value.trim();
        ensure!(!value.is_empty() && HeaderValue::try_from(value).is_ok(), form);
        ensure!(!RESERVED.contains(&name.as_str()), "neartie sets the header {name} itself; drop that --header");
        Ok(Self { name, value: value.into() })
    }

    /// Returns the strings that must be redacted from all output: the header's whole value, and the part of the value
    /// after a first word such as `Bearer`.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        [&self.value[..]].into_iter().chain(self.value.split_once(' ').map(|(_, rest)| rest.trim()))
    }
}

/// Parses `text` as a header and registers it, so that it is sent with the requests to `address` and to no other
/// server.
pub fn add(address: &str, text: &str) -> Result<()> {
    let entry = (address.to_owned(), Header::parse(text)?);
    let mut given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    if !given.contains(&entry) {
        given.push(entry);
    }
    Ok(())
}

pub fn for_address(address: &str) -> Vec<Header> {
    let given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner);
    given.iter().filter(|(own, _)| own == address).map(|(_, header)| header.clone()).collect()
}
