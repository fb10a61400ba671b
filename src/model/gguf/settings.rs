//! A GGUF header as the config and the tokenizer that it describes.

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::THROUGH_A_SERVER;
use super::header::{Header, Value};
use crate::model::config::Config;

/// Each key under the family's name, with transformers' name for it.
const OPTIONS: [(&str, &str); 16] = [
    ("context_length", "max_position_embeddings"),
    ("embedding_length", "hidden_size"),
    ("block_count", "num_hidden_layers"),
    ("feed_forward_length", "intermediate_size"),
    ("feed_forward_length", "n_inner"),
    ("attention.head_count", "num_attention_heads"),
    ("attention.key_length", "head_dim"),
    ("attention.layer_norm_epsilon", "layer_norm_epsilon"),
    ("attention.layer_norm_rms_epsilon", "rms_norm_eps"),
    ("rope.freq_base", "rope_theta"),
    ("expert_count", "num_local_experts"),
    ("expert_used_count", "num_experts_per_tok"),
    ("embedding_scale", "embedding_multiplier"),
    ("residual_scale", "residual_multiplier"),
    ("attention.scale", "attention_multiplier"),
    ("logit_scale", "logits_scaling"),
];

impl Header {
    pub fn family(&self) -> Result<&str> {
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
        match self.text("general.architecture") {
            Some(family @ ("gpt2" | "llama" | "qwen2" | "qwen3" | "granitemoe")) => Ok(family),
            Some(other) => bail!("its family, {other}, doesn't run in neartie; {THROUGH_A_SERVER}"),
            None => bail!("it names no general.architecture, so it is no model"),
        }
    }

    /// `is_tied` is whether the file lacks an output layer.
    pub fn config(&self, is_tied: bool) -> Result<Config> {
        let family = self.family()?;
        let option = |key: &str| match self.values(&format!("{family}.{key}")).next()? {
            Value::Real(number) => Some(json!(number)),
            other => Some(other.whole().map_or(json!("something else"), |number| json!(number))),
        };
        let is_pooled = self.number(&format!("{family}.pooling_type")).is_some_and(|pooling| pooling > 0);
        let reads_both_ways = self.flag(&format!("{family}.attention.causal")) == Some(false);
        ensure!(!is_pooled && !reads_both_ways, "it is an embedding model, which gives vectors and writes no text");
        let heads = option("attention.head_count");
        let mut options = json!({
            "model_type": family,
            "tie_word_embeddings": is_tied,
            "vocab_size": self.list("tokenizer.ggml.tokens", Some)?.len(),
            "num_key_value_heads": option("attention.head_count_kv").or(heads),
            "head_dim": null,
        });
        for (key, name) in OPTIONS {
            option(key).into_iter().for_each(|value| options[name] = value);
        }
        let config = Config::of_options(options)
            .with_context(|| format!("its header has what neartie can't run; {THROUGH_A_SERVER}"))?;

        let head_size = Some(json!(config.heads.size));
        let is_plain = |key: &str, plain: &Option<serde_json::Value>| option(key).is_none() || option(key) == *plain;
        let scaling = self.text(&format!("{family}.rope.scaling.type"));
        let has_factor =
            ["rope.scaling.factor", "rope.scale_linear"].iter().any(|key| !is_plain(key, &Some(json!(1.0))));
        let unbuilt = [
            (scaling.map_or(has_factor, |scaling| scaling != "none"), "a scaled rotation, such as YaRN"),
            (
                !is_plain("rope.scaling.attn_factor", &Some(json!(1.0))),
                "a factor on its rotation (rope.scaling.attn_factor)",
            ),
            (!is_plain("rope.dimension_count", &head_size), "a rotation of only a part of each head"),
            (!is_plain("attention.value_length", &head_size), "values of another size than its keys"),
            (!is_plain("attention.sliding_window", &Some(json!(0))), "a sliding window"),
            (family != "granitemoe" && !is_plain("expert_count", &Some(json!(0))), "experts"),
        ];
        if let Some((_, what)) = unbuilt.iter().find(|(has_it, _)| *has_it) {
            bail!("it is a {family} with {what}, which neartie doesn't run; {THROUGH_A_SERVER}");
        }
        Ok(config)
    }
}
