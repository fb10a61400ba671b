//! Parses JSON and TOML, with error messages that name the line and the field, and avoid Rust's type names.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Deserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, Visitor};

use super::format::count;

/// Parses JSON into a `T`. Unknown fields are skipped without being held in memory, as long as `T` doesn't use
/// `#[serde(flatten)]`.
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        // Parse a second time to find out which field failed. Tracking the field is slow, so the first parse doesn't do
        // it.
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&message[..], |(start, _)| start);
        explain(message, error.line(), again.err().as_ref().map(serde_path_to_error::Error::path))
    })
}

/// Returns the number of the line that contains this byte offset. The first line is 1.
pub fn line_at(text: &str, byte: usize) -> usize {
    1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
}

pub fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let line = |error: &toml::de::Error| line_at(text, error.span().map_or(0, |span| span.start));
    let document = toml::Deserializer::parse(text).map_err(|error| explain(error.message(), line(&error), None))?;
    serde_path_to_error::deserialize(document)
        .map_err(|error| explain(error.inner().message(), line(error.inner()), Some(error.path())))
}

/// Rewrites a parse error for the user, and adds its line and field. serde names a Rust type as what it expected, so
/// that name is replaced with plain words.
fn explain(message: &str, line: usize, field: Option<&serde_path_to_error::Path>) -> anyhow::Error {
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let whole = |most: u64| format!("{found}, expected a whole number from 0 to {most}");
    let message = match expected {
        "u8" => whole(u8::MAX.into()),
        "u32" => whole(u32::MAX.into()),
        "u64" | "usize" => whole(u64::MAX),
        "f64" => format!("{found}, expected a number"),
        "a string" => format!("{found}, expected a text in quotes"),
        "a sequence" => format!("{found}, expected a list in square brackets"),
        "a boolean" => format!("{found}, expected true or false"),
        _ if expected.starts_with("struct ") => format!("{found}, expected a group of fields"),
        _ => message.into(),
    };
    match field.filter(|field| field.iter().next().is_some()) {
        Some(field) => {
            // To record where a value is in the file, the toml crate wraps the value in a private field, whose name
            // then appears in the error's path of field names. No user wrote that field, so it is left out of the
            // message.
            let field = field.to_string().replace(".$__serde_spanned_private_value", "");
            anyhow!("line {line}: {message} (in {field})")
        }
        None => anyhow!("line {line}: {message}"),
    }
}

/// Deserialises a whole number from 1 to `MOST`, and rejects any other value. It is meant for serde's
/// `deserialize_with`.
pub fn up_to<'de, const MOST: usize, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let check = |value: f64| {
        let fits = value.fract() == 0.0 && (1.0..=MOST as f64).contains(&value);
        if fits { Ok(value) } else { Err(format!("it takes a whole number from 1 to {}", count(MOST))) }
    };
    Checked(check).deserialize(deserializer).map(|value| value as usize)
}

/// Deserialises a whole number from 1 to `MOST`, as `up_to` does, for an optional field.
pub fn up_to_or_none<'de, const MOST: usize, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    up_to::<MOST, D>(deserializer).map(Some)
}

/// Deserialises a number and validates it with the function `F`. That function's error message names the allowed range,
/// so the range is also quoted when the value isn't a number at all.
pub struct Checked<F>(pub F);

impl<'de, F: Fn(f64) -> Result<f64, String>> DeserializeSeed<'de> for Checked<F> {
    type Value = f64;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<f64, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<F: Fn(f64) -> Result<f64, String>> Visitor<'_> for Checked<F> {
    type Value = f64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let message = self.0(f64::NAN).err().unwrap_or_default();
        f.write_str(message.split_once("takes ").map_or(&message, |(_, range)| range))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<f64, E> {
        self.0(value).map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<f64, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<f64, E> {
        self.visit_f64(value as f64)
    }
}
