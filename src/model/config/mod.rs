//! The types that describe a model once its config has been read. An option that would change the model's output is
//! either implemented, or refused with an error that names it. The code in `families` reads each model family's options
//! into these types.

mod json;
mod rope;
mod design;

use anyhow::{Context, Result, ensure};
use candle_transformers::models::llama::LlamaConfig;
use serde_json::json;

pub use self::design::{Attention, Design, LayerDesign, MixerDesign, MlpDesign, Multipliers};
pub use self::json::Json;
pub use self::rope::Rope;
use crate::kernels::Heads;
use crate::limits;
use crate::token::TokenId;

/// The layers between a model's embedding and its output.
#[derive(Debug)]
pub enum Body {
    Gpt2(Gpt2Shape),
    Decoder(Design),
}

#[derive(Clone, Copy, Debug)]
pub struct Gpt2Shape {
    pub layers: usize,
    pub heads: Heads,
    /// The width of the hidden layer in each feed-forward block.
    pub inner: usize,
}

#[derive(Debug)]
pub struct Config {
    pub body: Body,
    pub vocabulary: usize,
    pub positions: usize,
    /// The width of the residual stream, which is the vector that each token carries from layer to layer.
    pub width: usize,
    pub epsilon: f32,
    /// Whether the model reuses its token embedding matrix as its output layer.
    pub is_tied: bool,
    pub start: Option<TokenId>,
    pub stops: Vec<TokenId>,
    /// This config in the form that the `candle-transformers` crate takes. It is `None` if that crate's Llama can't run
    /// the model.
    pub for_candle: Option<Box<LlamaConfig>>,
}

impl Config {
    /// Builds a `Config` from `design` and the options that all decoder models share. Fails if `json` still has an
    /// option that would change the model's output, so the caller must first remove the options that it has
    /// implemented, with `Json::forget`.
    pub fn of_decoder(json: &Json, design: Design) -> Result<Self> {
        refuse_what_is_not_built(json)?;
        Ok(Self {
            body: Body::Decoder(design),
            vocabulary: json.size("vocab_size", limits::VOCABULARY)?,
            positions: json.size("max_position_embeddings", usize::MAX)?,
            width: json.size("hidden_size", limits::WIDTH)?,
            epsilon: json.number("rms_norm_eps")?,
            is_tied: json.0["tie_word_embeddings"] == true,
            start: json.start(),
            stops: json.ids("eos_token_id"),
            for_candle: None,
        })
    }

    /// Reads `text`, the content of the model's `generation_config.json`, and adds the end-of-text tokens that it lists
    /// to this config. If this config has no start token yet, that token is taken from `text` too.
    pub fn add_generation_config(&mut self, text: &str) -> Result<()> {
        let json = Json(serde_json::from_str(text).context("generation_config.json")?);
        let more: Vec<TokenId> = json.ids("eos_token_id").into_iter().filter(|id| !self.stops.contains(id)).collect();
        self.stops.extend(more);
        self.start = self.start.or(json.start());
        Ok(())
    }

    pub fn has_experts(&self) -> bool {
        let is_mixture = |layer: &LayerDesign| matches!(layer.mlp, MlpDesign::Mixture { .. });
        matches!(&self.body, Body::Decoder(design) if design.layers.iter().any(is_mixture))
    }

    /// Returns a string of the settings that can change a logit but don't show in the shapes of the weights. The string
    /// goes into the fingerprint.
    pub fn identity(&self) -> String {
        let body = match &self.body {
            Body::Gpt2(shape) => shape.heads.size.to_string(),
            Body::Decoder(design) => design.identity(),
        };
        format!("{body} {:x}", self.epsilon.to_bits())
    }
}

fn refuse_what_is_not_built(json: &Json) -> Result<()> {
    json.allow("hidden_act", &[json!("silu"), json!("swish")])?;
    json.allow("shared_intermediate_size", &[json!(0)])?;
    let factors = [
        "partial_rotary_factor",
        "embedding_multiplier",
        "residual_multiplier",
        "attention_multiplier",
        "logits_scaling",
    ];
    for option in factors {
        json.allow(option, &[json!(1.0), json!(1)])?;
    }
    let switches = [
        "attention_bias",
        "mlp_bias",
        "rope_interleaved",
        "use_sliding_window",
        "use_mrope",
        "use_bidirectional_attention",
    ];
    for option in switches {
        json.allow(option, &[json!(false)])?;
    }
    let others = [
        "sliding_window",
        "attn_logit_softcapping",
        "final_logit_softcapping",
        "clip_qkv",
        "dual_chunk_attention_config",
    ];
    for option in others {
        json.allow(option, &[])?;
    }
    for kind in json.0["layer_types"].as_array().into_iter().flatten() {
        let is_plain = kind == "full_attention" || kind == "attention";
        ensure!(is_plain, "layer_types has {kind}, which isn't supported; choose another model");
    }
    Ok(())
}
