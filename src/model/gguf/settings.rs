//! Converts a GGUF file's header into the model's `Config`.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::THROUGH_A_SERVER;
use super::header::{Header, Value};
use crate::limits;
use crate::model::config::{Config, Json};
use crate::model::families::{self, Family, GgufForm, Names};

/// The config options that a model of any architecture may have, each with the GGUF header key that sets it. If neartie
/// doesn't implement one of these options for the model's architecture, that option is refused when the config is read.
const OPTIONS: Names = &[
    ("max_position_embeddings", "context_length"),
    ("hidden_size", "embedding_length"),
    ("num_hidden_layers", "block_count"),
    ("intermediate_size", "feed_forward_length"),
    ("num_attention_heads", "attention.head_count"),
    ("num_key_value_heads", "attention.head_count"),
    ("num_key_value_heads", "attention.head_count_kv"),
    ("head_dim", "attention.key_length"),
    ("rms_norm_eps", "attention.layer_norm_rms_epsilon"),
    ("rope_theta", "rope.freq_base"),
    ("embedding_multiplier", "embedding_scale"),
    ("residual_multiplier", "residual_scale"),
    ("attention_multiplier", "attention.scale"),
    ("logits_scaling", "logit_scale"),
];

impl Header {
    pub fn family(&self) -> Result<(&'static Family, &'static GgufForm)> {
        match self.text("general.type") {
            Some("adapter") => bail!(
                "it is a LoRA adapter, not a whole model; merge it into its base model with llama-export-lora, or \
                 start llama-server with both and give --server that address"
            ),
            Some("mmproj") => {
                bail!("it is a projector for images or sound; give --model the language model's own file")
            }
            Some("imatrix") => bail!("it is an importance matrix for llama-quantize, not a model"),
            _ => {}
        }
        let name = self.text("general.architecture").context("it names no general.architecture, so it is no model")?;
        families::of_architecture(name)
            .with_context(|| format!("its family, {}, doesn't run in neartie; {THROUGH_A_SERVER}", name.escape_debug()))
    }

    /// Returns the indices of the multi-token prediction layers, which some files have after the ordinary layers. They
    /// predict tokens beyond the next one, and don't affect the next token's logits.
    pub fn guessing_layers(&self, form: &GgufForm) -> std::ops::Range<u64> {
        let number = |key: &str| self.number(&format!("{}.{key}", form.architecture)).unwrap_or(0);
        number("block_count").saturating_sub(number("nextn_predict_layers"))..number("block_count")
    }

    /// Builds the model's `Config` from this header. `is_tied` is `true` if the file has no separate output layer, and
    /// `embedded` is the number of tokens in its embedding matrix.
    pub fn config(&self, is_tied: bool, embedded: usize) -> Result<Config> {
        let (family, form) = self.family()?;
        let mut keys = self.keys_of(form.architecture);
        let is_pooled = keys.0["pooling_type"].as_u64().is_some_and(|pooling| pooling > 0);
        let reads_both_ways = keys.0["attention.causal"] == false;
        ensure!(!is_pooled && !reads_both_ways, "it is an embedding model, which gives vectors and writes no text");
        let tokens = self.values("tokenizer.ggml.tokens").count();
        // Ollama's Gemma 3 files list one token more than the embedding matrix has. That token stands for an image, and
        // is left out.
        let vocabulary = if tokens == embedded.saturating_add(1) { embedded } else { tokens };
        let mut options = Json(json!({ "tie_word_embeddings": is_tied, "vocab_size": vocabulary, "head_dim": null }));
        for (option, key) in OPTIONS.iter().chain(form.options) {
            if !keys.0[key].is_null() {
                options.0[option] = as_one_value(&keys.0[key]);
            }
        }
        let guessing = self.guessing_layers(form);
        if !guessing.is_empty() {
            options.0["num_hidden_layers"] = json!(guessing.start);
        }
        let cannot_run = || format!("its header has what neartie can't run; {THROUGH_A_SERVER}");
        (form.translate)(&mut keys, &mut options).with_context(cannot_run)?;
        let head_size = keys.0["attention.key_length"].as_u64();
        let head_size = head_size.or_else(|| Some(options.decoder_heads().ok()?.size as u64));
        let config = (family.read)(options).with_context(cannot_run)?;
        if let Some(what) = unbuilt(&keys, head_size.unwrap_or(0)) {
            bail!("it is a {} with {what}, which neartie doesn't run; {THROUGH_A_SERVER}", form.architecture);
        }
        Ok(config)
    }

    /// Returns the header keys whose names start with the architecture's name and a dot, as a JSON object with that
    /// prefix removed.
    fn keys_of(&self, architecture: &str) -> Json {
        let as_json = |value: Value| match value {
            Value::Whole(number) => value.whole().map_or(json!(number as f64), |number| json!(number)),
            Value::Real(number) if number.is_finite() => json!(number),
            Value::Real(number) => json!(number.to_string()),
            Value::Flag(flag) => json!(flag),
            Value::Text(text) => json!(String::from_utf8_lossy(text)),
        };
        let entry = |key: &str| {
            let own = key.strip_prefix(architecture)?.strip_prefix('.')?;
            // A valid list in these header keys has at most one item for each of the model's layers. Reading stops one
            // item past the greatest number of layers that neartie allows, which is enough for a longer list to be
            // refused later.
            let mut values = self.values(key).take(limits::LAYERS + 1).map(as_json);
            Some((own.to_owned(), if self.is_list(key) { values.collect() } else { values.next()? }))
        };
        Json(serde_json::Value::Object(self.keys().filter_map(entry).collect()))
    }
}

/// Reduces a list with a size for each layer to one value, if all its non-zero sizes are equal. A 0 marks a layer to
/// which the size doesn't apply. Any other value is returned unchanged.
fn as_one_value(value: &serde_json::Value) -> serde_json::Value {
    let mut sizes = value.as_array().into_iter().flatten().filter(|&size| *size != 0);
    match sizes.next() {
        Some(first) if sizes.all(|size| size == first) => first.clone(),
        _ => value.clone(),
    }
}

/// Looks for a feature that neartie doesn't implement and that would change the model's output. `keys` are the GGUF
/// header keys that the code for the model's architecture hasn't handled. Returns a description of the first such
/// feature, for an error message.
fn unbuilt(keys: &Json, head_size: u64) -> Option<&'static str> {
    let differs = |key: &str, plain: f64| !keys.0[key].is_null() && keys.0[key].as_f64() != Some(plain);
    // llama.cpp treats a factor of 0 for scaling the rotary position embedding as no scaling, just like a factor of 1.
    let has_factor =
        ["rope.scaling.factor", "rope.scale_linear"].iter().any(|key| differs(key, 1.0) && differs(key, 0.0));
    let is_scaled = match keys.0["rope.scaling.type"].as_str() {
        Some("none") => false,
        Some("linear") | None => has_factor,
        Some(_) => true,
    };
    let checks = [
        (is_scaled, "a scaled rotation, such as YaRN"),
        (differs("rope.scaling.attn_factor", 1.0), "a factor on its rotation (rope.scaling.attn_factor)"),
        (differs("rope.dimension_count", head_size as f64), "a rotation of only a part of each head"),
        (differs("attention.value_length", head_size as f64), "values of another size than its keys"),
        (differs("attention.sliding_window", 0.0), "a sliding window"),
        (differs("expert_count", 0.0), "experts"),
    ];
    checks.into_iter().find(|(has_it, _)| *has_it).map(|(_, what)| what)
}
