//! Wraps neartie's own kernels, which always add in the same order, as custom operations of the candle tensor library.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use anyhow::Result;
use candle_core::{CpuStorage, CustomOp2, Device, Shape, Tensor};
use rayon::prelude::*;

use super::linear::Linear;
use super::rowwise::{InPlace, Row, RowOp};
use super::threads::{ROWS_A_JOB, share, zeros};
use super::{
    Activation, BlockMatrix, DeltaNet, Fill, Form, GatedMlp, Heads, Lookback, Matrix, Ops, Packed, Pass, Precision,
    attention, experts,
};

pub struct Exact;

/// A candle custom operation that calls a closure. The closure can borrow data that isn't a tensor, such as packed
/// weights and the attention cache.
struct Custom<F> {
    name: &'static str,
    compute: RefCell<F>,
}

impl<F: FnMut(&[f32], &[f32]) -> Vec<f32>> CustomOp2 for Custom<F> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn cpu_fwd(
        &self,
        x: &CpuStorage,
        x_layout: &candle_core::Layout,
        y: &CpuStorage,
        y_layout: &candle_core::Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let Some((x_range, y_range)) = x_layout.contiguous_offsets().zip(y_layout.contiguous_offsets()) else {
            candle_core::bail!("{} needs contiguous operands", self.name)
        };
        let x = &x.as_slice()?[x_range.0..x_range.1];
        let y = &y.as_slice()?[y_range.0..y_range.1];
        let result = self.compute.borrow_mut()(x, y);
        let rows = x_layout.dims()[0];
        let shape = Shape::from((rows, result.len() / rows));
        Ok((CpuStorage::F32(result), shape))
    }
}

fn apply(
    name: &'static str,
    x: &Tensor,
    y: &Tensor,
    compute: impl FnMut(&[f32], &[f32]) -> Vec<f32>,
) -> Result<Tensor> {
    Ok(x.apply_op2_no_bwd(y, &Custom { name, compute: RefCell::new(compute) })?)
}

fn by_rows(name: &'static str, pass: &Pass, op: RowOp, x: &Tensor, other: &Tensor) -> Result<Tensor> {
    let width = x.dim(1)?;
    let other_width = other.dim(1)?;
    let isa = pass.isa;
    let precision = pass.precision;
    apply(name, x, other, |x, other| {
        let mut result = zeros(x.len());
        let mut jobs: Vec<_> = result.chunks_mut(ROWS_A_JOB * width).zip((0..).step_by(ROWS_A_JOB)).collect();
        share(&mut jobs, |(rows, first)| {
            for (out, row) in rows.chunks_mut(width).zip(*first..) {
                isa.run(Row {
                    op,
                    precision,
                    x: &x[row * width..][..width],
                    other: &other[row * other_width..][..other_width],
                    out,
                });
            }
        });
        result
    })
}

/// Applies a linear layer to `x`, and then applies the element-wise operations in `then` to the result. `other` is the
/// second operand of those operations.
fn product(
    pass: &Pass,
    x: &Tensor,
    weight: &Matrix,
    bias: Option<&[f32]>,
    then: &[RowOp],
    other: &Tensor,
) -> Result<Tensor> {
    let bias = &rounded(pass, bias.unwrap_or_default());
    apply("linear", x, other, |x, other| {
        Linear { bias, then, other, ..Linear::plain(pass, &pass.splits, x, weight) }.compute()
    })
}

/// Returns `values` rounded to the precision of the forward pass. They are the weights of a normalisation or the bias
/// of a linear layer.
fn rounded<'a>(pass: &Pass, values: &'a [f32]) -> Cow<'a, [f32]> {
    let mut values = Cow::Borrowed(values);
    if pass.precision.rounds_weights() {
        pass.precision.round(values.to_mut());
    }
    values
}

impl Ops for Exact {
    type Matrix = Matrix;

    fn matrix(form: Form, fill: Fill) -> Result<Matrix> {
        Packed::new(form, fill).map(Matrix::Packed)
    }

    fn in_place(blocks: BlockMatrix) -> Result<Matrix> {
        Ok(Matrix::Blocks(blocks))
    }

    fn embed(pass: &Pass, table: &Matrix, ids: &[u32]) -> Result<Tensor> {
        let (isa, precision) = (pass.isa, pass.precision.for_embeddings());
        let rows: Vec<Vec<f32>> = ids.par_iter().map(|&id| table.column(isa, id as usize, precision)).collect();
        Ok(Tensor::from_vec(rows.concat(), (ids.len(), table.inputs()), &Device::Cpu)?)
    }

    fn linear(pass: &Pass, x: &Tensor, weight: &Matrix, bias: Option<&[f32]>) -> Result<Tensor> {
        product(pass, x, weight, bias, &[], x)
    }

    fn logits(pass: &Pass, x: &Tensor, weight: &Matrix) -> Result<Tensor> {
        let rounds_outputs = !pass.leaves_logits_unrounded;
        let precision = pass.precision.for_embeddings();
        apply("logits", x, x, |x, _| {
            Linear { rounds_outputs, precision, ..Linear::plain(pass, &pass.splits, x, weight) }.compute()
        })
    }

    fn linear_gelu(pass: &Pass, x: &Tensor, weight: &Matrix, bias: Option<&[f32]>) -> Result<Tensor> {
        product(pass, x, weight, bias, &[RowOp::Gelu], x)
    }

    fn linear_onto(pass: &Pass, stream: &Tensor, x: &Tensor, weight: &Matrix, bias: Option<&[f32]>) -> Result<Tensor> {
        product(pass, x, weight, bias, &[RowOp::Add], stream)
    }

    fn layer_norm(pass: &Pass, x: &Tensor, gain: &[f32], bias: &[f32], epsilon: f32) -> Result<Tensor> {
        let op = RowOp::LayerNorm { gain: &rounded(pass, gain), bias: &rounded(pass, bias), epsilon };
        by_rows("layer norm", pass, op, x, x)
    }

    fn add(pass: &Pass, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        by_rows("add", pass, RowOp::Add, x, y)
    }

    fn attention(pass: &mut Pass, lookback: Lookback, qkv: &Tensor, heads: Heads) -> Result<Tensor> {
        let qkv = &match pass.precision {
            Precision::Ggml => by_rows("to f16", pass, RowOp::Round(Precision::F16), qkv, qkv)?,
            _ => qkv.clone(),
        };
        apply("attention", qkv, qkv, |qkv, _| {
            if !lookback.is_borrowed {
                pass.remember(lookback.start, 2 * heads.key_width(), qkv);
            }
            attention::attention(pass, lookback, qkv, heads)
        })
    }
}

/// The operations that the models in `model::decoder` need in addition to the basic ones of the `Ops` trait. Only
/// neartie's own kernels (`Exact`) provide them.
impl Exact {
    /// Applies RMS normalisation separately to each group of `group` values in a row, such as each attention head.
    /// `gain` has the normalisation's weights, and values past its length aren't normalised.
    pub fn group_norms(pass: &Pass, x: &Tensor, gain: &[f32], group: usize, epsilon: f32) -> Result<Tensor> {
        by_rows("group norms", pass, RowOp::RmsNorm { gain: &rounded(pass, gain), group, epsilon }, x, x)
    }

    /// Returns a tensor with only the columns of `x` that lie in `ranges`, in the order in which the ranges are listed.
    pub fn columns(x: &Tensor, ranges: &[Range<usize>]) -> Result<Tensor> {
        let width = x.dim(1)?;
        apply("columns", x, x, |x, _| {
            let pieces = x.chunks(width).flat_map(|row| ranges.iter().map(|range| &row[range.clone()]));
            pieces.collect::<Vec<_>>().concat()
        })
    }

    pub fn times_sigmoid(pass: &Pass, x: &Tensor, gate: &Tensor) -> Result<Tensor> {
        by_rows("sigmoid gate", pass, RowOp::TimesSigmoid, x, gate)
    }

    pub fn times_silu(pass: &Pass, x: &Tensor, gate: &Tensor) -> Result<Tensor> {
        by_rows("silu gate", pass, RowOp::SiluTimes, gate, x)
    }

    /// Multiplies `x` by `weight`, applies `activation`, and multiplies the result element by element by `other`.
    pub fn gate(pass: &Pass, x: &Tensor, weight: &Matrix, activation: Activation, other: &Tensor) -> Result<Tensor> {
        product(pass, x, weight, None, activation.then_times(), other)
    }

    pub fn scaled_linear(pass: &Pass, x: &Tensor, weight: &Matrix, factor: f32) -> Result<Tensor> {
        product(pass, x, weight, None, &[RowOp::Times(factor)], x)
    }

    /// Applies the model's output layer, and smoothly limits the logits to the range from `-cap` to `cap`. The logits
    /// are rounded only once, after they have been limited.
    pub fn capped_logits(pass: &Pass, x: &Tensor, weight: &Matrix, cap: f32) -> Result<Tensor> {
        let precision = pass.precision.for_embeddings();
        apply("capped logits", x, x, |x, _| {
            let linear = Linear::plain(pass, &pass.splits, x, weight);
            let mut logits = Linear { rounds_outputs: false, precision, ..linear }.compute();
            let precision = if pass.leaves_logits_unrounded { Precision::F32 } else { precision };
            share(&mut Vec::from_iter(logits.chunks_mut(1 << 14)), |out| {
                pass.isa.run(InPlace { op: RowOp::Cap(cap), precision, out });
            });
            logits
        })
    }

    /// Runs a DeltaNet layer, a recurrent replacement for attention, on `x`. `x` has one row for each token, and
    /// [`DeltaNet::apply`] describes what a row contains.
    pub fn delta_net(pass: &mut Pass, x: &Tensor, layer: &DeltaNet) -> Result<Tensor> {
        apply("delta net", x, x, |x, _| layer.apply(pass, x))
    }

    pub fn times(pass: &Pass, x: Tensor, factor: f32) -> Result<Tensor> {
        if factor == 1.0 { Ok(x) } else { by_rows("times", pass, RowOp::Times(factor), &x, &x) }
    }

    /// Multiplies `x` by `weight` and by `factor`, and returns the result added to `stream`, the model's residual
    /// stream.
    pub fn scaled_linear_onto(
        pass: &Pass,
        stream: &Tensor,
        x: &Tensor,
        weight: &Matrix,
        factor: f32,
    ) -> Result<Tensor> {
        product(pass, x, weight, None, &[RowOp::Times(factor), RowOp::Add], stream)
    }

    /// Computes `activation(gate(x)) · up(x)` for a gated feed-forward block. The result is the input of the block's
    /// final `down` matrix.
    pub fn gated_inner(pass: &Pass, x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
        apply("gated inner", x, x, |x, _| mlp.inner(pass, &pass.splits, x))
    }

    /// Runs a mixture-of-experts layer. Each row of `x` goes through the `count` experts that have the highest `scores`
    /// for that row. The scores come from the router, the small layer that picks experts.
    pub fn mix_experts(pass: &Pass, x: &Tensor, scores: &Tensor, experts: &[GatedMlp], count: usize) -> Result<Tensor> {
        apply("experts", x, scores, |x, scores| experts::mix(pass, x, scores, experts, count))
    }

    /// Returns the table for rotary position embedding. Each new token has a row with the cosines of its position times
    /// each frequency, followed by the sines.
    pub fn angles(pass: &Pass, frequencies: &[f32]) -> Result<Tensor> {
        let mut table = Vec::new();
        for position in pass.positions() {
            for wave in [libm::cosf, libm::sinf] {
                table.extend(frequencies.iter().map(|frequency| wave(position as f32 * frequency)));
            }
        }
        pass.precision.round(&mut table);
        Ok(Tensor::from_vec(table, ((), 2 * frequencies.len()), &Device::Cpu)?)
    }

    /// Applies rotary position embedding to the attention queries in `qkv`, and also to the keys if there are any. Each
    /// row of `qkv` has one token's queries, followed by any keys and values.
    pub fn rotate(pass: &Pass, qkv: &Tensor, angles: &Tensor, heads: Heads) -> Result<Tensor> {
        let width = qkv.dim(1)?.min(heads.query_width() + heads.key_width());
        by_rows("rope", pass, RowOp::Rotate { width, head_size: heads.size }, qkv, angles)
    }
}
