//! Reads the config of GPT-2. Every other supported architecture runs on the code in `model::decoder`, but GPT-2 has
//! its own in `model::gpt2`.

use anyhow::Result;
use serde_json::json;

use super::{Family, GgufForm};
use crate::limits;
use crate::model::config::{Body, Config, Gpt2Shape, Json};

pub const GPT2: Family = Family {
    model_types: &["gpt2"],
    read,
    gguf: Some(GgufForm {
        options: &[("n_inner", "feed_forward_length"), ("layer_norm_epsilon", "attention.layer_norm_epsilon")],
        tensors: &[
            ("wte", "token_embd"),
            ("wpe", "position_embd"),
            ("ln_f", "output_norm"),
            ("ln_1", "attn_norm"),
            ("ln_2", "ffn_norm"),
            ("attn.c_attn", "attn_qkv"),
            ("attn.c_proj", "attn_output"),
            ("mlp.c_fc", "ffn_up"),
            ("mlp.c_proj", "ffn_down"),
        ],
        ..GgufForm::named("gpt2")
    }),
};

fn read(mut json: Json) -> Result<Config> {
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
    let inner =
        if json.0["n_inner"].is_null() { 4 * heads.query_width() } else { json.size("n_inner", 4 * limits::WIDTH)? };
    Ok(Config {
        body: Body::Gpt2(Gpt2Shape { layers: json.size("n_layer", limits::LAYERS)?, heads, inner }),
        vocabulary: json.size("vocab_size", limits::VOCABULARY)?,
        positions: json.size("n_positions", limits::VOCABULARY)?,
        width: heads.query_width(),
        epsilon: json.number("layer_norm_epsilon")?,
        is_tied: json.0["tie_word_embeddings"] != false,
        start: json.start(),
        stops: json.ids("eos_token_id"),
        for_candle: None,
    })
}
