//! A model's config.json. An option that would change the maths is either built or refused by name.

use anyhow::{Context, Result, bail, ensure};
use candle_transformers::models::llama::{Llama3RopeConfig, LlamaConfig};
use serde_json::{Value, json};

use crate::kernels::{HEAD_SIZES, Heads};
use crate::limits;
use crate::text::format::count;
use crate::token::TokenId;

#[derive(Debug)]
pub enum Family {
    Gpt2,
    Llama(LlamaConfig),
}

impl Family {
    pub fn embedding_name(&self) -> &'static str {
        match self {
            Self::Gpt2 => super::gpt2::EMBEDDING,
            Self::Llama(_) => super::llama::EMBEDDING,
        }
    }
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
    /// Whether the token embedding is the output layer too.
    pub is_tied: bool,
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
                Some("gpt2") => Self::gpt2(json),
                Some("llama") => Self::llama(json),
                _ => bail!("model_type {} isn't supported; choose a gpt2 or llama model", json.0["model_type"]),
            }
        };
        parse().context("config.json")
    }

    /// generation_config.json may name more tokens that end a reply.
    pub fn add_generation_config(&mut self, text: &str) -> Result<()> {
        let json = Json(serde_json::from_str(text).context("generation_config.json")?);
        let more: Vec<TokenId> = json.ids("eos_token_id").into_iter().filter(|id| !self.stops.contains(id)).collect();
        self.stops.extend(more);
        self.start = self.start.or(json.start());
        Ok(())
    }

    fn gpt2(mut json: Json) -> Result<Self> {
        let aliases = [
            ("hidden_size", "n_embd"),
            ("max_position_embeddings", "n_positions"),
            ("num_attention_heads", "n_head"),
            ("num_hidden_layers", "n_layer"),
        ];
        for (alias, option) in aliases {
            if let Some(value) = json.0.get(alias).cloned() {
                json.fill_in(json!({ option: value }));
            }
        }
        json.fill_in(json!({
            "vocab_size": 50257, "n_positions": 1024, "n_embd": 768, "n_layer": 12, "n_head": 12,
            "layer_norm_epsilon": 1e-5, "tie_word_embeddings": true, "bos_token_id": 50256, "eos_token_id": 50256,
        }));
        json.allow("activation_function", &[json!("gelu_new"), json!("gelu_pytorch_tanh"), json!("gelu_fast")])?;
        json.allow("scale_attn_weights", &[json!(true)])?;
        for option in ["scale_attn_by_inverse_layer_idx", "add_cross_attention"] {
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
            epsilon: json.epsilon("layer_norm_epsilon")?,
            is_tied: json.0["tie_word_embeddings"] != false,
            start: json.start(),
            stops: json.ids("eos_token_id"),
        })
    }

    fn llama(mut json: Json) -> Result<Self> {
        json.fill_in(json!({
            "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
            "num_attention_heads": 32, "max_position_embeddings": 2048, "rms_norm_eps": 1e-6,
            "bos_token_id": 1, "eos_token_id": 2,
        }));
        json.allow("hidden_act", &[json!("silu"), json!("swish")])?;
        json.allow("partial_rotary_factor", &[json!(1.0), json!(1)])?;
        for option in ["attention_bias", "mlp_bias", "rope_interleaved"] {
            json.allow(option, &[json!(false)])?;
        }
        let shared =
            if json.0["num_key_value_heads"].is_null() { "num_attention_heads" } else { "num_key_value_heads" };
        let heads = json.heads("hidden_size", "num_attention_heads", shared)?;
        json.allow("head_dim", &[json!(heads.size)])?;

        let rope_scaling = json.take_rope_scaling()?;
        Ok(Self {
            vocabulary: json.size("vocab_size", limits::VOCABULARY)?,
            positions: json.size("max_position_embeddings", usize::MAX)?,
            layers: json.size("num_hidden_layers", limits::LAYERS)?,
            heads,
            inner: json.size("intermediate_size", 4 * limits::WIDTH)?,
            epsilon: json.epsilon("rms_norm_eps")?,
            is_tied: json.0["tie_word_embeddings"] == true,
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
    /// Gives absent options these values, which are the defaults of transformers.
    fn fill_in(&mut self, defaults: Value) {
        if let (Value::Object(options), Value::Object(defaults)) = (&mut self.0, defaults) {
            for (option, value) in defaults {
                options.entry(option).or_insert(value);
            }
        }
    }

    fn epsilon(&self, option: &str) -> Result<f32> {
        let epsilon = self.0[option].as_f64().filter(|&epsilon| epsilon >= 0.0);
        Ok(epsilon.with_context(|| format!("{option} must be a number from 0 up, not {}", self.0[option]))? as f32)
    }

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
        let total = total?;
        let queries = queries?;
        let shared = shared?;
        let size = total / queries;
        ensure!(
            size * queries == total && HEAD_SIZES.contains(&size),
            "{width} / {query} = {total} / {queries} isn't supported; a head's size must be one of {HEAD_SIZES:?}"
        );
        ensure!(queries.is_multiple_of(shared), "{key_value} must divide {query}");
        Ok(Heads { query: queries, key_value: shared, size })
    }

    /// Leaves θ in `rope_theta`, where candle looks for it. transformers 5 writes both under
    /// `rope_parameters`, and lets a `rope_scaling` replace that whole.
    fn take_rope_scaling(&mut self) -> Result<Option<Llama3RopeConfig>> {
        let scaling = self.0["rope_scaling"].take();
        let parameters = self.0["rope_parameters"].take();
        let has_scaling = !scaling.is_null() && scaling != json!({});
        let (name, mut rope) =
            if has_scaling { ("rope_scaling", Self(scaling)) } else { ("rope_parameters", Self(parameters)) };
        ensure!(rope.0.is_null() || rope.0.is_object(), "{name} = {} isn't supported; choose another model", rope.0);
        rope.fill_in(json!({
            "rope_type": rope.0["type"],
            "original_max_position_embeddings": self.0["max_position_embeddings"],
        }));
        rope.allow("rope_type", &[json!("default"), json!("llama3")]).context(name)?;
        rope.allow("partial_rotary_factor", &[json!(1.0), json!(1)]).context(name)?;
        if !rope.0["rope_theta"].is_null() {
            self.0["rope_theta"] = rope.0["rope_theta"].clone();
        }
        let is_scaled = rope.0["rope_type"] == "llama3";
        is_scaled.then(|| serde_json::from_value(rope.0)).transpose().context(name)
    }

    fn ids(&self, option: &str) -> Vec<TokenId> {
        let values = self.0[option].as_array().map_or(std::slice::from_ref(&self.0[option]), Vec::as_slice);
        values.iter().filter_map(|id| TokenId::try_from(id.as_u64()?).ok()).collect()
    }

    fn start(&self) -> Option<TokenId> {
        self.ids("bos_token_id").into_iter().chain(self.ids("eos_token_id")).next()
    }
}
