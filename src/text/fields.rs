//! Reading the fields of JSON and TOML files, with messages in users' words.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, Visitor};

/// A number that must pass a check. The check's message names the range, so it is also the message
/// for a value that is no number at all.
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
        write!(f, "a number: {}", self.0(f64::NAN).err().unwrap_or_default())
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
