//! A model's config.json. An option that would change the maths is either built or refused by name.

use anyhow::{Context, Result, bail, ensure};
use candle_transformers::models::llama::{Llama3RopeConfig, LlamaConfig};
use serde_json::{Value, json};

use crate::format::count;
use crate::kernels::{HEAD_SIZES, Heads};
use crate::limits;
use crate::token::TokenId;

#[derive(Debug)]
pub enum Family {
    Gpt2,
    Llama(LlamaConfig),
}

#[derive(Debug)]
pub struct Config {
    pub family: Family,
    pub vocabulary: usize,
    pub positions: usize,
    pub layers: usize,
    pub heads: Heads,
    /// The width inside the feed-forward block.
    pub inner: usize,
    pub epsilon: f32,
    pub start: Option<TokenId>,
    pub stops: Vec<TokenId>,
}

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        let parse = || {
            let json = Json(serde_json::from_str(text)?);
            json.allow("quantization_config", &[])?;
            json.allow("auto_map", &[])?;
            json.allow("sliding_window", &[])?;
            json.allow("pruned_heads", &[json!({})])?;
            match json.0["model_type"].as_str() {
                Some("gpt2") => Self::gpt2(&json),
                Some("llama") => Self::llama(json),
                _ => bail!("model_type {} isn't supported; choose a gpt2 or llama model", json.0["model_type"]),
            }
        };
        parse().context("config.json")
    }

    fn gpt2(json: &Json) -> Result<Self> {
        json.allow("activation_function", &[json!("gelu_new"), json!("gelu_pytorch_tanh"), json!("gelu_fast")])?;
        for option in ["scale_attn_weights", "tie_word_embeddings"] {
            json.allow(option, &[json!(true)])?;
        }
        for option in ["scale_attn_by_inverse_layer_idx", "reorder_and_upcast_attn", "add_cross_attention"] {
            json.allow(option, &[json!(false)])?;
        }
        let heads = json.heads("n_embd", "n_head", "n_head")?;
        let inner = if json.0["n_inner"].is_null() {
            4 * heads.query_width()
        } else {
            json.size("n_inner", 4 * limits::WIDTH)?
        };
        Ok(Self {
            family: Family::Gpt2,
            vocabulary: json.size("vocab_size", limits::VOCABULARY)?,
            positions: json.size("n_positions", limits::VOCABULARY)?,
            layers: json.size("n_layer", limits::LAYERS)?,
            heads,
            inner,
            epsilon: json.0["layer_norm_epsilon"].as_f64().unwrap_or(1e-5) as f32,
            start: json.start(),
            stops: json.ids("eos_token_id"),
        })
    }

    fn llama(mut json: Json) -> Result<Self> {
        json.allow("hidden_act", &[json!("silu"), json!("swish")])?;
        json.allow("partial_rotary_factor", &[json!(1.0), json!(1)])?;
        for option in ["attention_bias", "mlp_bias", "rope_interleaved"] {
            json.allow(option, &[json!(false)])?;
        }
        let shared =
            if json.0["num_key_value_heads"].is_null() { "num_attention_heads" } else { "num_key_value_heads" };
        let heads = json.heads("hidden_size", "num_attention_heads", shared)?;
        json.allow("head_dim", &[json!(heads.size)])?;

        // transformers 5 moved θ and the scaling under `rope_parameters`, where candle doesn't look.
        let name = if json.0["rope_parameters"].is_null() { "rope_scaling" } else { "rope_parameters" };
        let rope = Json(json.0[name].take());
        json.0["rope_scaling"] = Value::Null;
        rope.allow("type", &[json!("default")]).context(name)?;
        rope.allow("rope_type", &[json!("default"), json!("llama3")]).context(name)?;
        rope.allow("partial_rotary_factor", &[json!(1.0), json!(1)]).context(name)?;
        if !rope.0["rope_theta"].is_null() {
            json.0["rope_theta"] = rope.0["rope_theta"].clone();
        }
        let scaled = rope.0["rope_type"] == "llama3";
        let rope_scaling =
            scaled.then(|| serde_json::from_value::<Llama3RopeConfig>(rope.0)).transpose().context(name)?;
        Ok(Self {
            vocabulary: json.size("vocab_size", limits::VOCABULARY)?,
            positions: json.size("max_position_embeddings", usize::MAX)?,
            layers: json.size("num_hidden_layers", limits::LAYERS)?,
            heads,
            inner: json.size("intermediate_size", 4 * limits::WIDTH)?,
            epsilon: json.0["rms_norm_eps"].as_f64().unwrap_or_default() as f32,
            start: json.start(),
            stops: json.ids("eos_token_id"),
            family: Family::Llama(LlamaConfig { rope_scaling, ..serde_json::from_value(json.0)? }),
        })
    }

    /// What can change a logit and isn't told by the shapes of the weights.
    pub fn identity(&self) -> String {
        let frequencies = match &self.family {
            Family::Gpt2 => Vec::new(),
            Family::Llama(llama) => super::llama::frequencies(llama, self.heads.size),
        };
        let bits = frequencies.iter().chain([&self.epsilon]).map(|value| format!(" {:x}", value.to_bits()));
        format!("{}{}", self.heads.size, bits.collect::<String>())
    }
}

struct Json(Value);

impl Json {
    /// The option must be absent, null, or one of `values`.
    fn allow(&self, option: &str, values: &[Value]) -> Result<()> {
        let value = &self.0[option];
        ensure!(value.is_null() || values.contains(value), "{option} = {value} isn't supported; choose another model");
        Ok(())
    }

    fn size(&self, option: &str, limit: usize) -> Result<usize> {
        match self.0[option].as_u64().and_then(|size| usize::try_from(size).ok()) {
            Some(size) if size > limit => bail!("{option} is {}, over the limit of {}", count(size), count(limit)),
            Some(size) if size > 0 => Ok(size),
            _ => bail!("{option} must be a whole number from 1 up, not {}", self.0[option]),
        }
    }

    fn heads(&self, width: &str, query: &str, key_value: &str) -> Result<Heads> {
        let [total, queries, shared] = [width, query, key_value].map(|option| self.size(option, limits::WIDTH));
        let (total, queries, shared) = (total?, queries?, shared?);
        let size = total / queries;
        ensure!(
            size * queries == total && HEAD_SIZES.contains(&size),
            "{width} / {query} = {total} / {queries} isn't supported; a head's size must be one of {HEAD_SIZES:?}"
        );
        ensure!(queries.is_multiple_of(shared), "{key_value} must divide {query}");
        Ok(Heads { query: queries, key_value: shared, size })
    }

    fn ids(&self, option: &str) -> Vec<TokenId> {
        let values = self.0[option].as_array().map_or(std::slice::from_ref(&self.0[option]), Vec::as_slice);
        values.iter().filter_map(|id| TokenId::try_from(id.as_u64()?).ok()).collect()
    }

    fn start(&self) -> Option<TokenId> {
        self.ids("bos_token_id").into_iter().chain(self.ids("eos_token_id")).next()
    }
}
