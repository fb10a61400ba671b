//! Gated DeltaNet, a recurrent replacement for attention in one layer. It takes the normalised residual stream, and
//! does everything up to, but not including, the output projection.

use anyhow::Result;
use candle_core::Tensor;

use super::tensors::{Norm, Tensors};
use crate::kernels::{DeltaNet, DeltaShape, Exact, Footprint, Matrix, Ops, Pass};

pub struct DeltaLayer {
    /// The matrix that turns the layer's input into everything that its recurrent step (`recurrence`) needs for each
    /// token.
    projection: Matrix,
    recurrence: DeltaNet,
    head_norms: Norm,
}

impl DeltaLayer {
    pub fn apply(&self, pass: &mut Pass, x: &Tensor) -> Result<Tensor> {
        let shape = self.recurrence.shape;
        let projected = Exact::linear(pass, x, &self.projection, None)?;
        let read = Exact::delta_net(pass, &projected, &self.recurrence)?;
        let gate_columns = shape.channels()..shape.channels() + shape.value_width();
        let gates = Exact::columns(&projected, &[gate_columns])?;
        Exact::times_silu(pass, &self.head_norms.apply(pass, &read)?, &gates)
    }

    pub fn load(tensors: &Tensors, shape: DeltaShape, start: Footprint) -> Result<Self> {
        let (channels, heads) = (shape.channels(), shape.value_heads);
        // Each entry names a combined tensor, followed by the two separate tensors that it replaces. Newer GGUF files
        // store the combined tensor.
        let pairs = [
            (
                "linear_attn.in_proj_qkv_and_z",
                [("linear_attn.in_proj_qkv", channels), ("linear_attn.in_proj_z", shape.value_width())],
            ),
            ("linear_attn.in_proj_b_and_a", [("linear_attn.in_proj_b", heads), ("linear_attn.in_proj_a", heads)]),
        ];
        let mut parts = Vec::new();
        for (both, [first, second]) in pairs {
            if tensors.has(&format!("{both}.weight")) {
                parts.push((both, first.1 + second.1));
            } else {
                parts.extend([first, second]);
            }
        }
        // GGUF files differ from safetensors in two ways for this recurrent layer. llama.cpp's converter drops the
        // middle dimension of the convolution's weights. It also stores the rates at which the layer's state decays,
        // whereas the safetensors tensor `A_log` has their logarithms.
        let mut rates = tensors.values("linear_attn.A_log", &[heads])?;
        let by_channel = if tensors.weights.is_gguf() {
            tensors.values("linear_attn.conv1d.weight", &[channels, shape.taps])?
        } else {
            rates.iter_mut().for_each(|rate| *rate = -libm::expf(*rate));
            tensors.values("linear_attn.conv1d.weight", &[channels, 1, shape.taps])?
        };
        let taps = (0..shape.taps).flat_map(|tap| by_channel[tap..].iter().step_by(shape.taps)).copied().collect();
        let step_biases = tensors.values("linear_attn.dt_bias", &[heads])?;
        // This model's safetensors files store most normalisation weights minus 1, but not these. Both safetensors and
        // GGUF store their actual values, so 1 is never added to them.
        let gain = tensors.values("linear_attn.norm.weight", &[shape.value_size])?;
        Ok(Self {
            projection: tensors.joined(&parts, tensors.width)?,
            recurrence: DeltaNet { shape, taps, rates, step_biases, start },
            head_norms: tensors.group_norm(gain.repeat(heads), shape.value_size),
        })
    }
}
