//! Reads the config of Qwen2 and Qwen2.5. Their architecture is Llama's, with biases added to the queries, keys and
//! values.

use anyhow::Result;
use serde_json::json;

use super::{Family, GgufForm, llama};
use crate::model::config::{Config, Design, Json, Rope};

pub const QWEN2: Family = Family { model_types: &["qwen2"], read, gguf: Some(GgufForm::named("qwen2")) };

/// Builds the part of the architecture that Qwen2 and Qwen3 share.
pub fn design(json: &mut Json) -> Result<Design> {
    json.fill_in(json!({
        "vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
        "num_attention_heads": 32, "num_key_value_heads": 32, "max_position_embeddings": 32768, "rms_norm_eps": 1e-6,
    }));
    // Qwen's configs give a `sliding_window` size, but it applies only if `use_sliding_window` is set, and neartie
    // refuses a model that sets that option. So the size can be ignored.
    json.forget(&["sliding_window"]);
    Design::like_llama(json, &Rope::of_config(json, llama::THETA)?)
}

fn read(mut json: Json) -> Result<Config> {
    json.allow("attention_bias", &[json!(true)])?;
    json.forget(&["attention_bias"]);
    let design = Design { has_qkv_bias: true, ..design(&mut json)? };
    Config::of_decoder(&json, design)
}
