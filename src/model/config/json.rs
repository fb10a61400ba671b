//! Reads and checks the options of a model's JSON config. Each error message names the option that is at fault.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::kernels::{HEAD_SIZES, Heads};
use crate::limits;
use crate::text::format::count;
use crate::token::TokenId;

pub struct Json(pub Value);

impl Json {
    /// Adds each option of `defaults` that the model's config lacks. Callers pass the defaults of the `transformers`
    /// library.
    pub fn fill_in(&mut self, defaults: Value) {
        if let (Value::Object(options), Value::Object(defaults)) = (&mut self.0, defaults) {
            for (option, value) in defaults {
                options.entry(option).or_insert(value);
            }
        }
    }

    /// Removes an option from the config and returns its value, or JSON `null` if the option was absent.
    pub fn take(&mut self, option: &str) -> Value {
        self.0.as_object_mut().and_then(|options| options.remove(option)).unwrap_or_default()
    }

    /// Removes options that the caller has handled, so that the later check for unsupported options doesn't refuse
    /// them.
    pub fn forget(&mut self, options: &[&str]) {
        for option in options {
            self.take(option);
        }
    }

    /// Returns the JSON object that is nested under `option`, or an empty object if `option` is absent.
    pub fn section(&self, option: &str) -> Result<Self> {
        match &self.0[option] {
            Value::Null => Ok(Self(json!({}))),
            section @ Value::Object(_) => Ok(Self(section.clone())),
            other => bail!("{option} = {other} isn't supported; choose another model"),
        }
    }

    /// Returns the option's value, or `None` if the option is absent. Fails unless the value is a number above 0.
    pub fn positive(&self, option: &str) -> Result<Option<f32>> {
        match &self.0[option] {
            Value::Null => Ok(None),
            value => match value.as_f64().map(|number| number as f32) {
                Some(number) if number > 0.0 => Ok(Some(number)),
                _ => bail!("{option} must be a number above 0, not {value}"),
            },
        }
    }

    /// Removes the list `layer_types` from the model's config, and returns a flag for each layer: `true` if the layer's
    /// type is `kind`, and `false` if it is full attention, which attends to the whole text. If the config has no such
    /// list, every Nth layer has full attention, where N is the value of the option that `period` names.
    pub fn take_layer_types(&mut self, kind: &str, period: &str) -> Result<Vec<bool>> {
        let layers = self.size("num_hidden_layers", limits::LAYERS)?;
        let listed = self.take("layer_types");
        if listed.is_null() {
            let period = self.size(period, usize::MAX)?;
            return Ok((1..=layers).map(|number| !number.is_multiple_of(period)).collect());
        }
        let Some(listed) = listed.as_array().filter(|listed| listed.len() == layers) else {
            bail!("layer_types must list a kind for each of the {layers} layers");
        };
        if let Some(other) = listed.iter().find(|&layer| layer != kind && layer != "full_attention") {
            bail!("layer_types has {other}, which isn't supported; choose another model");
        }
        Ok(listed.iter().map(|layer| layer == kind).collect())
    }

    /// Reads the number and size of the attention heads from the model's config. It uses the option names that every
    /// architecture except GPT-2 has for them.
    pub fn decoder_heads(&self) -> Result<Heads> {
        let shared =
            if self.0["num_key_value_heads"].is_null() { "num_attention_heads" } else { "num_key_value_heads" };
        let size = if self.0["head_dim"].is_null() { None } else { Some("head_dim") };
        self.heads("hidden_size", "num_attention_heads", shared, size)
    }

    pub fn number(&self, option: &str) -> Result<f32> {
        let number = self.0[option].as_f64().filter(|&number| number >= 0.0);
        Ok(number.with_context(|| format!("{option} must be a number from 0 up, not {}", self.0[option]))? as f32)
    }

    /// Checks that the option is absent, null or one of `values`, and otherwise fails with a message that it isn't
    /// supported.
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

    /// Reads a size from an option of the model's config. The size must be from 1 to `limit`, and a multiple of 16,
    /// because the kernels work on whole SIMD vectors of sixteen floats.
    pub fn multiple_of_16(&self, option: &str, limit: usize) -> Result<usize> {
        let size = self.size(option, limit)?;
        ensure!(size.is_multiple_of(16), "{option} = {size} isn't supported; it must be a multiple of 16");
        Ok(size)
    }

    /// Reads the number and size of the attention heads. Each argument is the name of an option in the config. If
    /// `size` is `None`, a head's size is the model's width divided by the number of query heads.
    pub fn heads(&self, width: &str, query: &str, key_value: &str, size: Option<&str>) -> Result<Heads> {
        let total = self.multiple_of_16(width, limits::WIDTH)?;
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
