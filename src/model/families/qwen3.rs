//! Reads the config of Qwen3. Its architecture is Llama's, except that attention normalises each query and each key.

use anyhow::Result;
use serde_json::json;

use super::{Family, GgufForm, qwen2};
use crate::model::config::{Config, Design, Json};

pub const QWEN3: Family = Family { model_types: &["qwen3"], read, gguf: Some(GgufForm::named("qwen3")) };

fn read(mut json: Json) -> Result<Config> {
    json.fill_in(json!({ "head_dim": 128 }));
    let design = Design { has_head_norms: true, ..qwen2::design(&mut json)? };
    Config::of_decoder(&json, design)
}
