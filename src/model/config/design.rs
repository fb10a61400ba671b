//! Describes the architecture of a decoder model: the kind of each layer, and the ways in which the model differs from
//! Llama.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Json, Rope};
use crate::kernels::{Activation, DeltaShape, Heads};
use crate::limits;

/// The architecture of a decoder model. Each field's default is what Llama does, and every field that differs from its
/// default goes into the fingerprint.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Design {
    pub layers: Vec<LayerDesign>,
    /// The frequencies of each rotary position embedding (RoPE) that the model uses. A frequency is the angle, in
    /// radians per token position, by which one pair of an attention head's values is rotated. The first list is for
    /// the layers that attend to the whole text.
    pub rotations: Vec<Vec<f32>>,
    pub has_qkv_bias: bool,
    /// Whether attention normalises each head's query and key vectors.
    pub has_head_norms: bool,
    /// Whether attention also normalises each head's value vector. That normalisation has no learned weights.
    pub has_value_norms: bool,
    /// Whether each attention head computes a gate along with its query. The head's output is multiplied by the sigmoid
    /// of that gate.
    pub has_output_gates: bool,
    /// Whether the outputs of attention and of the MLP are normalised before they are added to the residual stream.
    pub has_output_norms: bool,
    /// Whether the model's safetensors files store each weight of its normalisation layers as the actual weight minus
    /// 1, so that 1 must be added on loading. A GGUF file always stores the actual weights.
    pub has_gains_around_zero: bool,
    pub activation: Activation,
    pub multipliers: Multipliers,
    pub logit_cap: Option<f32>,
    /// The width of the extra token embedding that each layer receives, as in Gemma 4. It is `None` if the model has no
    /// such embeddings.
    pub layer_input_width: Option<usize>,
    /// Whether a layer may have a `layer_scalar` tensor, a number by which the layer's output is multiplied.
    pub has_layer_factors: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LayerDesign {
    pub mixer: MixerDesign,
    pub mlp: MlpDesign,
}

/// The way in which a layer takes in information from earlier tokens: by attention, or by a recurrent DeltaNet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum MixerDesign {
    Attention(Attention),
    DeltaNet(DeltaShape),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Attention {
    pub heads: Heads,
    /// Which rotary position embedding the layer uses, as an index into `Design::rotations`. It is `None` if the layer
    /// doesn't encode positions.
    pub rotation: Option<usize>,
    /// The size of the sliding window: the most tokens that a token attends to, counting itself. It is `None` if the
    /// layer attends to the whole text.
    pub window: Option<usize>,
    /// The index of the earlier layer whose keys and values this layer reuses, or `None` if this layer computes its
    /// own. The two layers have the same number and size of heads.
    pub borrows_from: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum MlpDesign {
    Dense {
        inner: usize,
    },
    /// The layer has a single MLP, as with `Dense`, but the model's file stores the MLP's gate and up matrices as one
    /// tensor, under the name `shared_mlp`.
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
    /// The factor by which the output of attention, and that of the MLP, is multiplied before it is added to the
    /// residual stream.
    pub residual: f32,
    pub logits: f32,
}

impl Default for Multipliers {
    fn default() -> Self {
        Self { embedding: 1.0, residual: 1.0, logits: 1.0 }
    }
}

impl Attention {
    /// Returns the settings of an attention layer like Llama's, which uses rotary position embedding and attends to the
    /// whole text.
    pub fn plain(heads: Heads) -> Self {
        Self { heads, rotation: Some(0), window: None, borrows_from: None }
    }
}

impl Design {
    /// Returns Llama's architecture, with the sizes that the config `json` gives. Other model families start from this
    /// and change what differs.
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

    /// Iterates over the layers that use attention, and gives each one's index and attention settings.
    pub fn attentions(&mut self) -> impl Iterator<Item = (usize, &mut Attention)> {
        self.layers.iter_mut().enumerate().filter_map(|(index, layer)| match &mut layer.mixer {
            MixerDesign::Attention(attention) => Some((index, attention)),
            MixerDesign::DeltaNet(_) => None,
        })
    }

    /// Returns the string that represents this architecture in the fingerprint. See
    /// [`Config::identity`](super::Config::identity).
    pub(super) fn identity(&self) -> String {
        self.short_identity().unwrap_or_else(|| {
            // Fields with their default value are left out, so that adding a field to `Design` changes no existing
            // fingerprint.
            let (mut fields, defaults) = (json!(self), json!(Self::default()));
            if let Value::Object(fields) = &mut fields {
                fields.retain(|name, value| defaults[name] != *value);
            }
            fields.to_string()
        })
    }

    /// Returns a short string that represents this architecture in the fingerprint, if all the layers have the same
    /// Llama-like attention and MLP. Returns `None` for any other model. Saved explorations identify such models by a
    /// hash that includes this string, so its format must not change.
    fn short_identity(&self) -> Option<String> {
        let LayerDesign { mixer: MixerDesign::Attention(Attention { mut heads, .. }), mlp } = *self.layers.first()?
        else {
            return None;
        };
        let mut values = self.rotations.first()?.clone();
        let mut covered = Self {
            rotations: vec![values.clone()],
            // The short string that identifies the architecture can leave out these two flags, because each flag adds
            // tensors to the model, and the tensors go into the model's hash too.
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
