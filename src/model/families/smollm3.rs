//! Reads the config of SmolLM3. Its architecture is Llama's, except that every fourth layer has no rotary position
//! embedding.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Family, GgufForm};
use crate::model::config::{Config, Design, Json, Rope};

pub const SMOLLM3: Family = Family {
    model_types: &["smollm3"],
    read,
    gguf: Some(GgufForm { interleaves_heads: true, ..GgufForm::named("smollm3") }),
};

fn read(mut json: Json) -> Result<Config> {
    json.fill_in(json!({
        "vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 11008, "num_hidden_layers": 36,
        "num_attention_heads": 16, "num_key_value_heads": 4, "max_position_embeddings": 32768, "rms_norm_eps": 1e-6,
        "tie_word_embeddings": true, "bos_token_id": 128000, "eos_token_id": 128001, "no_rope_layer_interval": 4,
    }));
    let mut design = Design::like_llama(&json, &Rope::of_config(&json, 2e6)?)?;
    let interval = json.size("no_rope_layer_interval", usize::MAX)?;
    for (index, attention) in design.attentions() {
        // In spite of its name, `no_rope_layers` has a 1 for each layer that does use rotary position embedding.
        let is_rotated = match &json.0["no_rope_layers"] {
            serde_json::Value::Null => !(index + 1).is_multiple_of(interval),
            listed => {
                ensure!(listed[index] == 0 || listed[index] == 1, "no_rope_layers must have a 0 or a 1 for each layer");
                listed[index] == 1
            }
        };
        if !is_rotated {
            attention.rotation = None;
        }
    }
    // The option `sliding_window` can be ignored. It applies only if `use_sliding_window` is set, and neartie refuses a
    // model that sets that option.
    json.forget(&["sliding_window"]);
    Config::of_decoder(&json, design)
}
