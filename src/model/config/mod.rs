//! A model's config.json. An option that would change the maths is either built or refused by name.

mod json;
mod decoder;

use anyhow::{Context, Result, bail};
use serde_json::json;

pub use self::decoder::{DecoderOptions, Experts, Kind, Multipliers};
use self::json::Json;
use crate::kernels::Heads;
use crate::limits;
use crate::token::TokenId;

#[derive(Debug)]
pub enum Family {
    Gpt2,
    Decoder(DecoderOptions),
}

impl Family {
    pub fn embedding_name(&self) -> &'static str {
        match self {
            Self::Gpt2 => super::gpt2::EMBEDDING,
            Self::Decoder(_) => super::decoder::EMBEDDING,
        }
    }
}

#[derive(Debug)]
pub struct Config {
    pub family: Family,
    pub vocabulary: usize,
    pub positions: usize,
    pub layers: usize,
    /// Of the residual stream.
    pub width: usize,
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
        serde_json::from_str(text).map_err(Into::into).and_then(Self::of_options).context("config.json")
    }

    /// By transformers' names.
    pub fn of_options(options: serde_json::Value) -> Result<Self> {
        let json = Json(options);
        json.allow("quantization_config", &[])?;
        json.allow("auto_map", &[])?;
        json.allow("pruned_heads", &[json!({})])?;
        match json.0["model_type"].as_str() {
            Some("gpt2") => Self::gpt2(json),
            Some("llama") => decoder::parse(json, Kind::Llama),
            Some("qwen2") => decoder::parse(json, Kind::Qwen2),
            Some("qwen3") => decoder::parse(json, Kind::Qwen3),
            Some("granitemoe") => decoder::parse(json, Kind::GraniteMoe),
            _ => bail!(
                "model_type {} isn't supported; choose a gpt2, llama, qwen2, qwen3 or granitemoe model",
                json.0["model_type"]
            ),
        }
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
        json.allow("sliding_window", &[])?;
        json.allow("scale_attn_weights", &[json!(true)])?;
        for option in ["scale_attn_by_inverse_layer_idx", "add_cross_attention"] {
            json.allow(option, &[json!(false)])?;
        }
        let heads = json.heads("n_embd", "n_head", "n_head", None)?;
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
            width: heads.query_width(),
            heads,
            inner,
            epsilon: json.number("layer_norm_epsilon")?,
            is_tied: json.0["tie_word_embeddings"] != false,
            start: json.start(),
            stops: json.ids("eos_token_id"),
        })
    }

    /// What can change a logit and isn't told by the shapes of the weights.
    pub fn identity(&self) -> String {
        let mut values = Vec::new();
        if let Family::Decoder(options) = &self.family {
            values = options.frequencies(self.heads.size);
            if let Some(experts) = options.experts {
                let Multipliers { embedding, residual, logits } = options.multipliers;
                values.extend([embedding, residual, logits, self.heads.scale, experts.per_token as f32]);
            }
        }
        let bits = values.iter().chain([&self.epsilon]).map(|value| format!(" {:x}", value.to_bits()));
        format!("{}{}", self.heads.size, bits.collect::<String>())
    }
}
