//! The configs of the families that share one decoder, and what sets each apart.

use anyhow::{Context, Result, ensure};
use candle_transformers::models::llama::{Llama3RopeConfig, LlamaConfig};
use serde_json::{Value, json};

use super::json::Json;
use super::{Config, Family};
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Llama,
    Qwen2,
    Qwen3,
    GraniteMoe,
}

#[derive(Debug)]
pub struct DecoderOptions {
    pub kind: Kind,
    /// What all have in common, as candle reads it.
    pub llama: LlamaConfig,
    pub has_qkv_bias: bool,
    /// Whether each query and each key is normed.
    pub has_head_norms: bool,
    pub experts: Option<Experts>,
    pub multipliers: Multipliers,
    /// From a GGUF file: what each frequency is divided by. Empty for none.
    pub rope_divisors: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Experts {
    pub count: usize,
    pub per_token: usize,
}

/// Granite's. Its fourth is the heads' scale.
#[derive(Clone, Copy, Debug)]
pub struct Multipliers {
    pub embedding: f32,
    /// Of each branch, before it joins the residual stream.
    pub residual: f32,
    pub logits: f32,
}

const MULTIPLIERS: [&str; 4] =
    ["embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling"];

pub fn parse(mut json: Json, kind: Kind) -> Result<Config> {
    fill_in_defaults(&mut json, kind);
    refuse_what_is_not_built(&json, kind)?;
    let shared = if json.0["num_key_value_heads"].is_null() { "num_attention_heads" } else { "num_key_value_heads" };
    let size = Some("head_dim").filter(|&option| !json.0[option].is_null());
    let mut heads = json.heads("hidden_size", "num_attention_heads", shared, size)?;
    let mut multipliers = Multipliers { embedding: 1.0, residual: 1.0, logits: 1.0 };
    let mut experts = None;
    if kind == Kind::GraniteMoe {
        let [embedding, residual, attention, logits] = MULTIPLIERS.map(|option| json.number(option));
        multipliers = Multipliers { embedding: embedding?, residual: residual?, logits: logits?.recip() };
        heads.scale = attention?;
        let count = json.size("num_local_experts", limits::EXPERTS)?;
        experts = Some(Experts { count, per_token: json.size("num_experts_per_tok", count)? });
    }
    let rope_scaling = take_rope_scaling(&mut json)?;
    Ok(Config {
        vocabulary: json.size("vocab_size", limits::VOCABULARY)?,
        positions: json.size("max_position_embeddings", usize::MAX)?,
        layers: json.size("num_hidden_layers", limits::LAYERS)?,
        width: json.size("hidden_size", limits::WIDTH)?,
        heads,
        inner: json.size("intermediate_size", 4 * limits::WIDTH)?,
        epsilon: json.number("rms_norm_eps")?,
        is_tied: json.0["tie_word_embeddings"] == true,
        start: json.start(),
        stops: json.ids("eos_token_id"),
        family: Family::Decoder(DecoderOptions {
            kind,
            llama: LlamaConfig { rope_scaling, ..serde_json::from_value(json.0)? },
            has_qkv_bias: kind == Kind::Qwen2,
            has_head_norms: kind == Kind::Qwen3,
            experts,
            multipliers,
            rope_divisors: Vec::new(),
        }),
    })
}

fn fill_in_defaults(json: &mut Json, kind: Kind) {
    json.fill_in(
        json!({ "hidden_size": 4096, "num_hidden_layers": 32, "num_attention_heads": 32, "rms_norm_eps": 1e-6 }),
    );
    json.fill_in(match kind {
        Kind::Llama | Kind::GraniteMoe => json!({
            "vocab_size": 32000, "intermediate_size": 11008, "max_position_embeddings": 2048,
            "bos_token_id": 1, "eos_token_id": 2,
        }),
        Kind::Qwen2 | Kind::Qwen3 => json!({
            "vocab_size": 151936, "intermediate_size": 22016, "max_position_embeddings": 32768,
            "num_key_value_heads": 32,
        }),
    });
    json.fill_in(match kind {
        Kind::Llama | Kind::Qwen2 => json!({}),
        Kind::Qwen3 => json!({ "head_dim": 128 }),
        Kind::GraniteMoe => json!({
            "embedding_multiplier": 1.0, "residual_multiplier": 1.0, "attention_multiplier": 1.0, "logits_scaling": 1.0,
            "num_local_experts": 8, "num_experts_per_tok": 2,
        }),
    });
}

fn refuse_what_is_not_built(json: &Json, kind: Kind) -> Result<()> {
    let one = [json!(1.0), json!(1)];
    json.allow("hidden_act", &[json!("silu"), json!("swish")])?;
    json.allow("partial_rotary_factor", &one)?;
    json.allow("attention_bias", &[json!(kind == Kind::Qwen2)])?;
    for option in ["mlp_bias", "rope_interleaved", "use_sliding_window", "use_mrope"] {
        json.allow(option, &[json!(false)])?;
    }
    for option in ["attn_logit_softcapping", "final_logit_softcapping", "clip_qkv", "dual_chunk_attention_config"] {
        json.allow(option, &[])?;
    }
    json.allow("shared_intermediate_size", &[json!(0)])?;
    // Qwen names a window, and uses it only with use_sliding_window.
    if !matches!(kind, Kind::Qwen2 | Kind::Qwen3) {
        json.allow("sliding_window", &[])?;
    }
    if kind != Kind::GraniteMoe {
        MULTIPLIERS.iter().try_for_each(|option| json.allow(option, &one))?;
    }
    let mut layer_types = json.0["layer_types"].as_array().into_iter().flatten();
    let other = layer_types.find(|&layer| layer != "full_attention").unwrap_or(&Value::Null);
    ensure!(other.is_null(), "layer_types has {other}, which isn't supported; choose another model");
    Ok(())
}

/// Leaves θ in `rope_theta`, where candle looks for it. transformers 5 writes both under
/// `rope_parameters`, and lets a `rope_scaling` replace that whole.
fn take_rope_scaling(json: &mut Json) -> Result<Option<Llama3RopeConfig>> {
    let scaling = json.0["rope_scaling"].take();
    let parameters = json.0["rope_parameters"].take();
    let has_scaling = !scaling.is_null() && scaling != json!({});
    let (name, mut rope) =
        if has_scaling { ("rope_scaling", Json(scaling)) } else { ("rope_parameters", Json(parameters)) };
    ensure!(rope.0.is_null() || rope.0.is_object(), "{name} = {} isn't supported; choose another model", rope.0);
    rope.fill_in(json!({
        "rope_type": rope.0["type"],
        "original_max_position_embeddings": json.0["max_position_embeddings"],
    }));
    rope.allow("rope_type", &[json!("default"), json!("llama3")]).context(name)?;
    rope.allow("partial_rotary_factor", &[json!(1.0), json!(1)]).context(name)?;
    if !rope.0["rope_theta"].is_null() {
        json.0["rope_theta"] = rope.0["rope_theta"].clone();
    }
    let is_scaled = rope.0["rope_type"] == "llama3";
    is_scaled.then(|| serde_json::from_value(rope.0)).transpose().context(name)
}

impl DecoderOptions {
    /// How fast each pair of a head's values turns, in radians a position.
    pub fn frequencies(&self, head_size: usize) -> Vec<f32> {
        let frequency = |pair: usize| {
            let plain = libm::powf(self.llama.rope_theta, (2 * pair) as f32 / head_size as f32).recip();
            let Some(scaling) = &self.llama.rope_scaling else {
                return plain / self.rope_divisors.get(pair).unwrap_or(&1.0);
            };
            // Llama 3 slows the waves that turn rarely within the original context, and blends in between.
            let turns = scaling.original_max_position_embeddings as f32 * plain / std::f32::consts::TAU;
            let kept = (turns - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor);
            plain * (kept.clamp(0.0, 1.0) + (1.0 - kept.clamp(0.0, 1.0)) / scaling.factor)
        };
        (0..head_size / 2).map(frequency).collect()
    }
}
