//! Gemma 4's per-layer embeddings. Each token has a short extra vector for every layer. The layer multiplies that
//! vector by a gate computed from the residual stream, and adds a projection of the result to the stream.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::tensors::{Norm, Tensors};
use crate::kernels::{Activation, Exact, Matrix, Ops, Pass};

/// The weights that compute a token's extra embedding vectors for all layers at once, concatenated in one row.
pub struct LayerInputs {
    table: Matrix,
    /// The matrix that turns the token's ordinary embedding into a contribution to the per-layer vectors.
    projection: Matrix,
    norms: Norm,
    /// The width of the extra embedding vector for one layer.
    width: usize,
}

/// The weights with which one layer adds its extra embedding vector to the residual stream.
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
    /// Returns `stream` with this layer's extra embedding gated, projected and added. `all` has the vectors of all
    /// layers, as `LayerInputs::embed` returns them.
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
