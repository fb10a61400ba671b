//! The model families (architectures) that neartie can run. Each is a `Family` constant in its own file, which says how
//! to read the family's config, and what a GGUF file calls its options and tensors. A new family must also be added to
//! `FAMILIES`.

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

/// A table of name pairs. Each pair has the name of a config option or a tensor in the `transformers` library, and then
/// the corresponding name in a GGUF file.
pub type Names = &'static [(&'static str, &'static str)];

pub struct Family {
    /// The values of `model_type` in `config.json` that select this model family (architecture).
    pub model_types: &'static [&'static str],
    /// The function that builds a `Config` from a model's options. The options have the names of `config.json`, even if
    /// they came from a GGUF header.
    pub read: fn(Json) -> Result<Config>,
    /// How to read the GGUF files of this model family (architecture). It is `None` if llama.cpp's converter labels
    /// those files as belonging to another family.
    pub gguf: Option<GgufForm>,
}

/// Describes how one model family (architecture) is stored in a GGUF file: the names of its header keys and tensors,
/// and any special layout.
pub struct GgufForm {
    /// The value of `general.architecture` in the GGUF header of a model of this architecture. It is also the prefix of
    /// the header keys that describe the model.
    pub architecture: &'static str,
    /// The config options that are special to this architecture, each with the GGUF header key that sets it. Options
    /// that all architectures share aren't listed.
    pub options: Names,
    /// The function that converts the GGUF header keys which don't map directly to one config option. It reads or
    /// removes them in `keys`, and sets the matching values in `options`. The names in `keys` lack the architecture
    /// prefix.
    pub translate: fn(keys: &mut Json, options: &mut Json) -> Result<()>,
    /// The names that this architecture's tensors have in a GGUF file, where they aren't the same as Llama's. If a
    /// tensor is listed twice, a file may use either name.
    pub tensors: Names,
    /// Whether this architecture's GGUF files reorder the rows of the query and key matrices, so that rows from the
    /// first and the second half of each attention head alternate.
    pub interleaves_heads: bool,
    /// Whether this architecture's GGUF files must have the tensor `rope_freqs`. The frequencies of the rotary position
    /// embedding are divided by that tensor's values.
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

/// Parses the content of a model's `config.json`.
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

/// Returns the options of the language model. A model that also takes images or sound has them in the section
/// `text_config`, while any other model has them at the top level.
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
