//! A decoder's design: the kind of each layer, and what sets the model apart from Llama.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Json, Rope};
use crate::kernels::{Activation, DeltaShape, Heads};
use crate::limits;

/// Every field goes into the fingerprint, unless it has its default, which is what Llama does.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Design {
    pub layers: Vec<LayerDesign>,
    /// For each kind of rotation, how fast each pair of a head's values turns, in radians a position.
    /// The first is that of the layers that see the whole text.
    pub rotations: Vec<Vec<f32>>,
    pub has_qkv_bias: bool,
    /// Whether each query and each key is normed.
    pub has_head_norms: bool,
    /// Whether each value is normed too, without a gain.
    pub has_value_norms: bool,
    /// Whether each query comes with a gate for its head's output.
    pub has_output_gates: bool,
    /// Whether the outputs of attention and of the MLP are normed before they join the stream.
    pub has_output_norms: bool,
    /// Whether safetensors hold a norm's gain less 1. A GGUF file always holds the gain itself.
    pub has_gains_around_zero: bool,
    pub activation: Activation,
    pub multipliers: Multipliers,
    pub logit_cap: Option<f32>,
    /// The width of the embedding that each layer gets of its token, if it gets one.
    pub layer_input_width: Option<usize>,
    /// Whether each layer may have a factor for the stream that leaves it.
    pub has_layer_factors: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LayerDesign {
    pub mixer: MixerDesign,
    pub mlp: MlpDesign,
}

/// How a layer gathers from earlier tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum MixerDesign {
    Attention(Attention),
    DeltaNet(DeltaShape),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Attention {
    pub heads: Heads,
    /// An index into the design's rotations. Without one, the layer knows no positions.
    pub rotation: Option<usize>,
    /// How many tokens a query sees at most, with its own.
    pub window: Option<usize>,
    /// The earlier layer whose keys and values this one uses in place of its own. It has the same heads.
    pub borrows_from: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum MlpDesign {
    Dense {
        inner: usize,
    },
    /// The same, but its first two matrices are stored as one, under the name `shared_mlp`.
    Fused {
        inner: usize,
    },
    Mixture {
        inner: usize,
        experts: usize,
        per_token: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Multipliers {
    pub embedding: f32,
    /// Of each branch, before it joins the residual stream.
    pub residual: f32,
    pub logits: f32,
}

impl Default for Multipliers {
    fn default() -> Self {
        Self { embedding: 1.0, residual: 1.0, logits: 1.0 }
    }
}

impl Attention {
    /// Llama's attention: rotated, and over the whole text.
    pub fn plain(heads: Heads) -> Self {
        Self { heads, rotation: Some(0), window: None, borrows_from: None }
    }
}

impl Design {
    /// Llama's design in the sizes that the options give. Other families start from it.
    pub fn like_llama(json: &Json, rope: &Rope) -> Result<Self> {
        let heads = json.decoder_heads()?;
        let mlp = MlpDesign::Dense { inner: json.size("intermediate_size", 4 * limits::WIDTH)? };
        let layer = LayerDesign { mixer: MixerDesign::Attention(Attention::plain(heads)), mlp };
        Ok(Self {
            layers: vec![layer; json.size("num_hidden_layers", limits::LAYERS)?],
            rotations: vec![rope.frequencies(heads.size)],
            ..Self::default()
        })
    }

    /// The attention of each layer that has it, with the layer's index.
    pub fn attentions(&mut self) -> impl Iterator<Item = (usize, &mut Attention)> {
        self.layers.iter_mut().enumerate().filter_map(|(index, layer)| match &mut layer.mixer {
            MixerDesign::Attention(attention) => Some((index, attention)),
            MixerDesign::DeltaNet(_) => None,
        })
    }

    /// See [`Config::identity`](super::Config::identity).
    pub(super) fn identity(&self) -> String {
        self.short_identity().unwrap_or_else(|| {
            // Leaving out the defaults keeps every fingerprint when a field is added.
            let (mut fields, defaults) = (json!(self), json!(Self::default()));
            if let Value::Object(fields) = &mut fields {
                fields.retain(|name, value| defaults[name] != *value);
            }
            fields.to_string()
        })
    }

    /// Saved work names the designs whose layers are all alike and plain by this shorter text, so it must stay as it is.
    fn short_identity(&self) -> Option<String> {
        let LayerDesign { mixer: MixerDesign::Attention(Attention { mut heads, .. }), mlp } = *self.layers.first()?
        else {
            return None;
        };
        let mut values = self.rotations.first()?.clone();
        let mut covered = Self {
            rotations: vec![values.clone()],
            // The tensors tell of these two.
            has_qkv_bias: self.has_qkv_bias,
            has_head_norms: self.has_head_norms,
            ..Self::default()
        };
        if let MlpDesign::Mixture { per_token, .. } = mlp {
            covered.multipliers = self.multipliers;
            let Multipliers { embedding, residual, logits } = self.multipliers;
            values.extend([embedding, residual, logits, heads.scale, per_token as f32]);
        } else {
            heads.scale = (heads.size as f32).sqrt().recip();
        }
        covered.layers =
            vec![LayerDesign { mixer: MixerDesign::Attention(Attention::plain(heads)), mlp }; self.layers.len()];
        let bits: String = values.iter().map(|value| format!(" {:x}", value.to_bits())).collect();
        (covered == *self).then(|| format!("{}{bits}", heads.size))
    }
}
