//! The headers that `--header` adds, as a gateway may need. Their values are secrets, like the key.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use ureq::http::{HeaderName, HeaderValue};

/// These describe the request itself, so another value would break it.
const RESERVED: [&str; 5] = ["host", "content-length", "content-type", "transfer-encoding", "connection"];

/// Each header with the address that it was given for. They are kept here, apart from every setting, so that nothing
/// that is saved or printed can hold one.
static GIVEN: Mutex<Vec<(String, Header)>> = Mutex::new(Vec::new());

#[derive(Clone, PartialEq)]
pub struct Header {
    pub name: HeaderName,
    pub value: String,
}

impl Header {
    /// No message quotes the text, as any part of a mistyped one may be the secret.
    fn parse(text: &str) -> Result<Self> {
        let form = "--header takes a name, a colon and a value on one line, such as 'X-Team: search'";
        let (name, value) = text.trim().split_once(':').context(form)?;
        let name = HeaderName::try_from(name.trim()).ok().context(form)?;
        let value = value.trim();
        ensure!(!value.is_empty() && HeaderValue::try_from(value).is_ok(), form);
        ensure!(!RESERVED.contains(&name.as_str()), "neartie sets the header {name} itself; drop that --header");
        Ok(Self { name, value: value.into() })
    }

    /// The texts that no output may hold: the value, and the part of it after a scheme such as `Bearer`.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        [&self.value[..]].into_iter().chain(self.value.split_once(' ').map(|(_, rest)| rest.trim()))
    }
}

/// From now on, this header goes with every request to this address, and to no other.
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
