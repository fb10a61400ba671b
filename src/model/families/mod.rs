//! The families of models. Each is one definition in a file of its own: how its options become a design, and how a
//! GGUF file names those options and its tensors. A new family also needs its place in `FAMILIES`.

mod gpt2;
mod llama;
mod smollm3;
mod qwen2;
mod qwen3;
mod qwen3_5;
mod granite;
mod gemma3;
mod gemma4;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::config::{Config, Json};

const FAMILIES: &[Family] = &[
    gpt2::GPT2,
    llama::LLAMA,
    smollm3::SMOLLM3,
    qwen2::QWEN2,
    qwen3::QWEN3,
    qwen3_5::QWEN3_5,
    granite::DENSE,
    granite::MIXTURE,
    granite::HYBRID,
    gemma3::GEMMA3,
    gemma4::GEMMA4,
];

/// Pairs of names: one in transformers, and the same thing's in a GGUF file.
pub type Names = &'static [(&'static str, &'static str)];

pub struct Family {
    /// Its values of `model_type` in config.json.
    pub model_types: &'static [&'static str],
    /// Reads options that have transformers' names, from either kind of file.
    pub read: fn(Json) -> Result<Config>,
    /// `None` if llama.cpp's converter files it under another family.
    pub gguf: Option<GgufForm>,
}

/// What sets a family's GGUF files apart.
pub struct GgufForm {
    /// Its `general.architecture`, which also starts the names of its keys.
    pub architecture: &'static str,
    /// The options that it has beyond the usual ones.
    pub options: Names,
    /// Takes the keys that no single option stands for, and sets the options that they mean. The keys come without the
    /// architecture's name.
    pub translate: fn(keys: &mut Json, options: &mut Json) -> Result<()>,
    /// The tensors that aren't named as in Llama. Where one is listed twice, a file may have either name.
    pub tensors: Names,
    /// Whether the rows of each query and each key are stored with their two halves in turns.
    pub interleaves_heads: bool,
    /// Whether a file must have the tensor `rope_freqs`.
    pub needs_rope_divisors: bool,
}

impl GgufForm {
    const fn named(architecture: &'static str) -> Self {
        Self {
            architecture,
            options: &[],
            translate: |_, _| Ok(()),
            tensors: &[],
            interleaves_heads: false,
            needs_rope_divisors: false,
        }
    }
}

pub fn of_architecture(architecture: &str) -> Option<(&'static Family, &'static GgufForm)> {
    let mut forms = FAMILIES.iter().filter_map(|family| Some((family, family.gguf.as_ref()?)));
    forms.find(|(_, form)| form.architecture == architecture)
}

/// Reads a config.json.
pub fn parse_config(text: &str) -> Result<Config> {
    serde_json::from_str(text).map_err(Into::into).and_then(|options| read(Json(options))).context("config.json")
}

fn read(json: Json) -> Result<Config> {
    json.allow("quantization_config", &[])?;
    json.allow("auto_map", &[])?;
    json.allow("pruned_heads", &[json!({})])?;
    let model_type = &json.0["model_type"];
    let Some(family) = FAMILIES.iter().find(|family| family.model_types.iter().any(|known| model_type == known)) else {
        let known: Vec<&str> = FAMILIES.iter().map(|family| family.model_types[0]).collect();
        bail!("model_type {model_type} isn't supported; choose a model of one of these: {}", known.join(", "));
    };
    (family.read)(text_options(json)?)
}

/// A checkpoint that also takes images or sound has its language model's options in a section of their own.
fn text_options(mut json: Json) -> Result<Json> {
    if json.0["text_config"].is_null() {
        return Ok(json);
    }
    let mut text = json.section("text_config")?;
    for option in ["bos_token_id", "eos_token_id", "tie_word_embeddings"] {
        let value = json.take(option);
        if !value.is_null() {
            text.0[option] = value;
        }
    }
    Ok(text)
}
