//! The neural network that runs every supported architecture except GPT-2, on neartie's own kernels. A `Design`
//! describes which parts a given model has.

mod tensors;
mod attention;
mod delta_net;
mod mlp;
mod layer_inputs;

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;

use self::attention::AttentionLayer;
use self::delta_net::DeltaLayer;
use self::layer_inputs::{LayerInput, LayerInputs};
use self::mlp::Mlp;
use self::tensors::{Norm, Tensors};
use super::config::{Design, MixerDesign, Multipliers};
use super::network::Layers;
use super::{Config, Weights};
use crate::kernels::{Exact, Footprint, Matrix, Ops, Pass};

pub const EMBEDDING: &str = "model.embed_tokens.weight";

pub struct Decoder {
    tokens: Matrix,
    layer_inputs: Option<LayerInputs>,
    blocks: Vec<Block>,
    final_norm: Norm,
    /// The output layer's matrix. It is `None` if the model reuses its token embedding as the output layer.
    head: Option<Matrix>,
    rotations: Vec<Vec<f32>>,
    multipliers: Multipliers,
    logit_cap: Option<f32>,
    footprint: Footprint,
}

struct Block {
    mixer_norm: Norm,
    mixer: Mixer,
    mixer_out: Matrix,
    mlp_norm: Norm,
    mlp: Mlp,
    /// The two extra normalisations that some models apply before adding to the residual stream: first for the output
    /// of attention (or of its recurrent replacement, DeltaNet), and then for the output of the MLP. It is `None` if
    /// the model lacks them.
    output_norms: Option<[Norm; 2]>,
    layer_input: Option<LayerInput>,
    /// The number by which the residual stream is multiplied at the end of this transformer block.
    factor: f32,
}

enum Mixer {
    Attention(AttentionLayer),
    DeltaNet(DeltaLayer),
}

/// The data about the input tokens that the model's transformer blocks need besides the residual stream. It is computed
/// once for each forward pass.
pub struct RowFacts {
    /// One table for each rotary position embedding, with the angles by which each token's queries and keys are
    /// rotated.
    angles: Vec<Tensor>,
    layer_inputs: Option<Tensor>,
}

impl Layers for Decoder {
    type RowFacts = RowFacts;

    fn depth(&self) -> usize {
        self.blocks.len()
    }

    fn footprint(&self) -> Footprint {
        self.footprint
    }

    fn embed(&self, pass: &Pass) -> Result<(Tensor, RowFacts)> {
        let x = Exact::embed(pass, &self.tokens, &pass.tokens())?;
        let x = Exact::times(pass, x, self.multipliers.embedding)?;
        let angles =
            self.rotations.iter().map(|frequencies| Exact::angles(pass, frequencies)).collect::<Result<_>>()?;
        let layer_inputs = self.layer_inputs.as_ref().map(|inputs| inputs.embed(pass, &x)).transpose()?;
        Ok((x, RowFacts { angles, layer_inputs }))
    }

    fn attend(&self, pass: &mut Pass, layer: usize, x: &Tensor, facts: &RowFacts) -> Result<Tensor> {
        let block = &self.blocks[layer];
        let normed = block.mixer_norm.apply(pass, x)?;
        match &block.mixer {
            Mixer::Attention(attention) => attention.apply(pass, &normed, &facts.angles),
            Mixer::DeltaNet(delta_net) => delta_net.apply(pass, &normed),
        }
    }

    fn feed_forward(
        &self,
        pass: &mut Pass,
        layer: usize,
        x: &Tensor,
        gathered: &Tensor,
        facts: &RowFacts,
    ) -> Result<Tensor> {
        let block = &self.blocks[layer];
        let factor = self.multipliers.residual;
        let join = |pass: &Pass, branch: usize, stream: &Tensor, x: &Tensor, weight: &Matrix| match &block.output_norms
        {
            None => Exact::scaled_linear_onto(pass, stream, x, weight, factor),
            Some(norms) => {
                let normed = norms[branch].apply(pass, &Exact::linear(pass, x, weight, None)?)?;
                Exact::add(pass, stream, &Exact::times(pass, normed, factor)?)
            }
        };
        let x = join(pass, 0, x, gathered, &block.mixer_out)?;
        let normed = block.mlp_norm.apply(pass, &x)?;
        let mut x = match &block.mlp {
            Mlp::Dense(mlp) => join(pass, 1, &x, &Exact::gated_inner(pass, &normed, mlp)?, &mlp.down)?,
            Mlp::Mixture { router, experts, per_token } => {
                let scores = pass.routed(Exact::linear(pass, &normed, router, None)?, *per_token)?;
                let mixed = Exact::mix_experts(pass, &normed, &scores, experts, *per_token)?;
                Exact::add(pass, &x, &Exact::times(pass, mixed, factor)?)?
            }
        };
        if let Some((own, all)) = block.layer_input.as_ref().zip(facts.layer_inputs.as_ref()) {
            x = own.add_to(pass, &x, all)?;
        }
        Exact::times(pass, x, block.factor)
    }

    fn head(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        let normed = self.final_norm.apply(pass, x)?;
        let head = self.head.as_ref().unwrap_or(&self.tokens);
        match (self.logit_cap, self.multipliers.logits) {
            (Some(cap), _) => Exact::capped_logits(pass, &normed, head, cap),
            (None, 1.0) => Exact::logits(pass, &normed, head),
            // This model multiplies its logits by a factor, and they are rounded both before and after that. The option
            // to leave the logits unrounded (`Pass::leaves_logits_unrounded`) is ignored here, because rounding them
            // once afterwards wouldn't give the same result.
            (None, factor) => Exact::scaled_linear(pass, &normed, head, factor),
        }
    }
}

impl Decoder {
    pub fn load(config: &Config, design: &Design, weights: &Weights) -> Result<Self> {
        let tensors = Tensors::new(config, design, weights);
        let (starts, footprint) = lay_out_cache(design);
        let block = |layer| Block::load(&tensors.of_layer(layer), layer, starts[layer]);
        let (tokens, blocks) = rayon::join(
            || tensors.matrix("embed_tokens", config.width, config.vocabulary),
            || (0..design.layers.len()).into_par_iter().map(block).collect::<Result<_>>(),
        );
        let layer_inputs = |width| LayerInputs::load(&tensors, config.vocabulary, width);
        Ok(Self {
            tokens: tokens?,
            blocks: blocks?,
            layer_inputs: design.layer_input_width.map(layer_inputs).transpose()?,
            final_norm: tensors.norm("norm", config.width)?,
            head: weights.own_head::<Exact>(config.vocabulary, config.width)?,
            rotations: design.rotations.clone(),
            multipliers: design.multipliers,
            logit_cap: design.logit_cap,
            footprint,
        })
    }
}

/// Lays out the data that is cached for each token: attention keys and values, and for recurrent layers either their
/// whole state or the token's change to it. Returns the offsets at which each layer's part starts, and the total sizes.
fn lay_out_cache(design: &Design) -> (Vec<Footprint>, Footprint) {
    let (mut starts, mut total) = (Vec::new(), Footprint::default());
    for layer in &design.layers {
        let mut start = total;
        match layer.mixer {
            MixerDesign::Attention(attention) => match attention.borrows_from {
                Some(lender) => start = starts[lender],
                None => total.keys_and_values += 2 * attention.heads.key_width(),
            },
            MixerDesign::DeltaNet(shape) => {
                total.update += shape.update_floats();
                total.state += shape.state_floats();
            }
        }
        starts.push(start);
    }
    (starts, total)
}

impl Block {
    fn load(tensors: &Tensors, layer: usize, start: Footprint) -> Result<Self> {
        let Tensors { design, width, .. } = *tensors;
        let norm = |name| tensors.norm(name, width);
        let mixer_norm = norm("input_layernorm")?;
        let (mixer, mixer_out) = match design.layers[layer].mixer {
            MixerDesign::Attention(attention) => (
                Mixer::Attention(AttentionLayer::load(tensors, attention, start)?),
                tensors.matrix("self_attn.o_proj", attention.heads.query_width(), width)?,
            ),
            MixerDesign::DeltaNet(shape) => (
                Mixer::DeltaNet(DeltaLayer::load(tensors, shape, start)?),
                tensors.matrix("linear_attn.out_proj", shape.value_width(), width)?,
            ),
        };
        // In most models, the tensor `post_attention_layernorm` normalises the MLP's input. In a model that also
        // normalises the outputs of attention and of the MLP (`has_output_norms`), that tensor is for the output of
        // attention instead.
        let after_attention = norm("post_attention_layernorm")?;
        let (mlp_norm, output_norms) = match design.has_output_norms {
            true => (norm("pre_feedforward_layernorm")?, Some([after_attention, norm("post_feedforward_layernorm")?])),
            false => (after_attention, None),
        };
        let has_factor = design.has_layer_factors && tensors.has("layer_scalar");
        Ok(Self {
            mixer_norm,
            mixer,
            mixer_out,
            mlp_norm,
            mlp: Mlp::load(tensors, design.layers[layer].mlp)?,
            output_norms,
            layer_input: design.layer_input_width.map(|own| LayerInput::load(tensors, layer, own)).transpose()?,
            factor: if has_factor { tensors.values("layer_scalar", &[1])?[0] } else { 1.0 },
        })
    }
}
