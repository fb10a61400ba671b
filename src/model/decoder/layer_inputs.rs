//! Gemma 4's per-layer embeddings. Each token has a short extra vector for every layer. The layer multiplies that
//! vector by a gate computed from the residual stream, and adds a projection of the result to the stream.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::tensors::{Norm, Tensors};
use crate::kernels::{Activation, Exact, Matrix, Ops, Pass};

/// The weights for Gemma 4's per-layer embeddings, which give each token a short extra vector for every layer. They
/// compute a token's vectors for all layers at once, concatenated in one row.
pub struct LayerInputs {
    table: Matrix,
    /// The matrix that projects a token's ordinary embedding into a term that is added to the extra embedding vectors
    /// which Gemma 4 gives each layer.
    projection: Matrix,
    norms: Norm,
    /// The number of floats in the extra embedding vector that Gemma 4 gives each token for one layer.
    width: usize,
}

/// The weights with which one layer of Gemma 4 adds its own extra embedding of each token to the residual stream.
pub struct LayerInput {
    columns: Range<usize>,
    gate: Matrix,
    activation: Activation,
    projection: Matrix,
    norm: Norm,
}

impl LayerInputs {
    pub fn embed(&self, pass: &Pass, embedded: &Tensor) -> Result<Tensor> {
        let own = Exact::times(pass, Exact::embed(pass, &self.table, &pass.tokens())?, (self.width as f32).sqrt())?;
        let factor = (self.projection.inputs() as f32).sqrt().recip();
        let projected = self.norms.apply(pass, &Exact::scaled_linear(pass, embedded, &self.projection, factor)?)?;
        Exact::times(pass, Exact::add(pass, &projected, &own)?, std::f32::consts::FRAC_1_SQRT_2)
    }

    pub fn load(tensors: &Tensors, vocabulary: usize, width: usize) -> Result<Self> {
        let layers = tensors.design.layers.len();
        Ok(Self {
            table: tensors.matrix("embed_tokens_per_layer", layers * width, vocabulary)?,
            projection: tensors.matrix("per_layer_model_projection", tensors.width, layers * width)?,
            norms: tensors.group_norm(tensors.gain("per_layer_projection_norm", width)?.repeat(layers), width),
            width,
        })
    }
}

impl LayerInput {
    /// Adds this layer's own extra embedding of each token to the residual stream `stream`, and returns the result. The
    /// embedding is first multiplied by a gate and projected to the stream's width. `all` has the extra embeddings for
    /// all layers, as `LayerInputs::embed` returns them.
    pub fn add_to(&self, pass: &Pass, stream: &Tensor, all: &Tensor) -> Result<Tensor> {
        let own = pass.kept(&Exact::columns(all, std::slice::from_ref(&self.columns))?)?;
        let gated = Exact::gate(pass, stream, &self.gate, self.activation, &own)?;
        Exact::add(pass, stream, &self.norm.apply(pass, &Exact::linear(pass, &gated, &self.projection, None)?)?)
    }

    pub fn load(tensors: &Tensors, layer: usize, width: usize) -> Result<Self> {
        Ok(Self {
            columns: layer * width..(layer + 1) * width,
            gate: tensors.matrix("per_layer_input_gate", tensors.width, width)?,
            activation: tensors.design.activation,
            projection: tensors.matrix("per_layer_projection", width, tensors.width)?,
            norm: tensors.norm("post_per_layer_input_norm", tensors.width)?,
        })
    }
}
