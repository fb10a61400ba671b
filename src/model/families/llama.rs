//! Reads the config of Llama, and of the many models that share its architecture, such as SmolLM2.

use anyhow::Result;
use candle_transformers::models::llama::LlamaConfig;
use serde_json::json;

use super::{Family, GgufForm};
use crate::model::config::{Config, Design, Json, Rope};

pub const LLAMA: Family = Family {
    model_types: &["llama"],
    read,
    gguf: Some(GgufForm { interleaves_heads: true, ..GgufForm::named("llama") }),
};

pub const THETA: f64 = 10_000.0;

pub fn fill_in_defaults(json: &mut Json) {
    json.fill_in(json!({
        "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
        "num_attention_heads": 32, "max_position_embeddings": 2048, "rms_norm_eps": 1e-6,
        "bos_token_id": 1, "eos_token_id": 2,
    }));
}

fn read(mut json: Json) -> Result<Config> {
    fill_in_defaults(&mut json);
    let rope = Rope::of_config(&json, THETA)?;
    let mut config = Config::of_decoder(&json, Design::like_llama(&json, &rope)?)?;
    if json.decoder_heads()?.query_width() == config.width {
        json.forget(&["rope_theta", "rope_scaling"]);
        let (rope_theta, rope_scaling) = (rope.theta, rope.llama3_scaling());
        config.for_candle = Some(Box::new(LlamaConfig { rope_theta, rope_scaling, ..serde_json::from_value(json.0)? }));
    }
    Ok(config)
}
