//! Reading a config's options, with messages that name them.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::kernels::{HEAD_SIZES, Heads};
use crate::limits;
use crate::text::format::count;
use crate::token::TokenId;

pub struct Json(pub Value);

impl Json {
    /// Gives absent options these values, which are the defaults of transformers.
    pub fn fill_in(&mut self, defaults: Value) {
        if let (Value::Object(options), Value::Object(defaults)) = (&mut self.0, defaults) {
            for (option, value) in defaults {
                options.entry(option).or_insert(value);
            }
        }
    }

    pub fn number(&self, option: &str) -> Result<f32> {
        let number = self.0[option].as_f64().filter(|&number| number >= 0.0);
        Ok(number.with_context(|| format!("{option} must be a number from 0 up, not {}", self.0[option]))? as f32)
    }

    /// The option must be absent, null, or one of `values`.
    pub fn allow(&self, option: &str, values: &[Value]) -> Result<()> {
        let value = &self.0[option];
        ensure!(value.is_null() || values.contains(value), "{option} = {value} isn't supported; choose another model");
        Ok(())
    }

    pub fn size(&self, option: &str, limit: usize) -> Result<usize> {
        match self.0[option].as_u64().and_then(|size| usize::try_from(size).ok()) {
            Some(size) if size > limit => bail!("{option} is {}, over the limit of {}", count(size), count(limit)),
            Some(size) if size > 0 => Ok(size),
            _ => bail!("{option} must be a whole number from 1 up, not {}", self.0[option]),
        }
    }

    /// `size` names the option that gives a head's size, if one does. Otherwise the heads share the width.
    pub fn heads(&self, width: &str, query: &str, key_value: &str, size: Option<&str>) -> Result<Heads> {
        let total = self.size(width, limits::WIDTH)?;
        let queries = self.size(query, limits::WIDTH)?;
        let shared = self.size(key_value, limits::WIDTH)?;
        let (size, origin) = match size {
            Some(option) => (self.size(option, limits::WIDTH)?, format!("{option} = {}", self.0[option])),
            None if total.is_multiple_of(queries) => {
                (total / queries, format!("{width} / {query} = {total} / {queries}"))
            }
            None => bail!("{query} must divide {width}"),
        };
        ensure!(HEAD_SIZES.contains(&size), "{origin} isn't supported; a head's size must be one of {HEAD_SIZES:?}");
        ensure!(total.is_multiple_of(16), "{width} = {total} isn't supported; it must be a multiple of 16");
        ensure!(queries.is_multiple_of(shared), "{key_value} must divide {query}");
        Ok(Heads { query: queries, key_value: shared, size, scale: (size as f32).sqrt().recip() })
    }

    pub fn ids(&self, option: &str) -> Vec<TokenId> {
        let values = self.0[option].as_array().map_or(std::slice::from_ref(&self.0[option]), Vec::as_slice);
        values.iter().filter_map(|id| TokenId::try_from(id.as_u64()?).ok()).collect()
    }

    pub fn start(&self) -> Option<TokenId> {
        self.ids("bos_token_id").into_iter().chain(self.ids("eos_token_id")).next()
    }
}
