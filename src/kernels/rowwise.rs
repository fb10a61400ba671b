//! Operations that work on one token's row of activations at a time. A sum over a row is kept as sixteen partial sums,
//! one in each SIMD lane, which are added together at the end.

use super::Precision;
use super::simd::{Kernel, LANES, Simd};

#[derive(Clone, Copy)]
pub enum RowOp<'a> {
    LayerNorm {
        gain: &'a [f32],
        bias: &'a [f32],
        epsilon: f32,
    },
    /// Applies RMS normalisation separately to each group of `group` consecutive values. `gain` has the normalisation's
    /// weights, and values past its length aren't normalised.
    RmsNorm {
        gain: &'a [f32],
        group: usize,
        epsilon: f32,
    },
    /// Applies the GELU activation, in its tanh approximation.
    Gelu,
    /// Applies the SiLU activation to a row of activations, and multiplies the result element by element by a second
    /// row, which is passed as `other`.
    SiluTimes,
    /// Multiplies a row of activations element by element by the sigmoid of a second row, which is passed as `other`.
    TimesSigmoid,
    Multiply,
    Add,
    /// Limits each value smoothly to the range from `-cap` to `cap`, by computing `cap · tanh(x / cap)`. The field is
    /// `cap`.
    Cap(f32),
    Times(f32),
    Round(Precision),
    /// Applies rotary position embedding to each attention head in the first `width` values of a token's row. A second
    /// row, which is passed as `other`, has the cosines of the angles followed by their sines. If that second row is
    /// shorter than a head, the rest of each head is left unchanged.
    Rotate {
        width: usize,
        head_size: usize,
    },
}

pub struct Row<'a> {
    pub op: RowOp<'a>,
    pub precision: Precision,
    pub x: &'a [f32],
    /// The second operand of `op`. Operations with only one operand ignore it.
    pub other: &'a [f32],
    pub out: &'a mut [f32],
}

impl Kernel for Row<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { op, precision, x, other, out } = self;
        out.copy_from_slice(x);
        op.apply(simd, precision, out, other);
    }
}

/// A kernel that applies `op` to `out` in place. `op` must be an operation without a second operand.
pub struct InPlace<'a> {
    pub op: RowOp<'a>,
    pub precision: Precision,
    pub out: &'a mut [f32],
}

impl Kernel for InPlace<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.op.apply(simd, self.precision, self.out, &[]);
    }
}

impl RowOp<'_> {
    #[inline(always)]
    pub fn apply<S: Simd>(self, simd: S, precision: Precision, out: &mut [f32], other: &[f32]) {
        let width = out.len() as f32;
        match self {
            RowOp::LayerNorm { gain, bias, epsilon } => {
                let mean = sum(simd, out) / width;
                out.iter_mut().for_each(|x| *x -= mean);
                let scale = (sum_of_squares(simd, out) / width + epsilon).sqrt().recip();
                for ((x, &gain), &bias) in out.iter_mut().zip(gain).zip(bias) {
                    *x = (*x * scale).mul_add(gain, bias);
                }
            }
            RowOp::RmsNorm { gain, group, epsilon } => {
                for (out, gain) in out.chunks_mut(group).zip(gain.chunks(group)) {
                    let scale = (sum_of_squares(simd, out) / group as f32 + epsilon).sqrt().recip();
                    out.iter_mut().zip(gain).for_each(|(x, gain)| *x = *x * scale * gain);
                }
            }
            RowOp::Gelu => {
                // GELU is x · (1 + tanh y) / 2, which equals x / (1 + exp(−2y)). The constant −1.5957692 is −2 √(2/π).
                for x in out.iter_mut() {
                    *x /= 1.0 + exp(-1.595_769_2 * (0.044_715 * *x * *x).mul_add(*x, *x));
                }
            }
            RowOp::SiluTimes => {
                for (x, factor) in out.iter_mut().zip(other) {
                    *x = *x / (1.0 + exp(-*x)) * factor;
                }
            }
            RowOp::TimesSigmoid => {
                for (x, gate) in out.iter_mut().zip(other) {
                    *x /= 1.0 + exp(-gate);
                }
            }
            RowOp::Cap(cap) => {
                // This computes cap · tanh(x / cap), using the identity tanh y = 1 − 2 / (1 + exp 2y).
                for x in out.iter_mut() {
                    *x = cap * (1.0 - 2.0 / (1.0 + exp(2.0 * *x / cap)));
                }
            }
            RowOp::Multiply => out.iter_mut().zip(other).for_each(|(x, y)| *x *= y),
            RowOp::Add => out.iter_mut().zip(other).for_each(|(x, y)| *x += y),
            RowOp::Times(factor) => out.iter_mut().for_each(|x| *x *= factor),
            RowOp::Round(format) => format.round(out),
            RowOp::Rotate { width, head_size } => {
                let (cosines, sines) = other.split_at(other.len() / 2);
                for head in out[..width].chunks_mut(head_size) {
                    let (first, second) = head.split_at_mut(cosines.len());
                    for (((a, b), &cos), &sin) in first.iter_mut().zip(second).zip(cosines).zip(sines) {
                        (*a, *b) = (a.mul_add(cos, -*b * sin), b.mul_add(cos, *a * sin));
                    }
                }
            }
        }
        precision.round(out);
    }
}

/// Returns the sum of `values`, whose length must be a multiple of sixteen.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut total = simd.splat(0.0);
    for lanes in values.as_chunks::<LANES>().0 {
        total = simd.add(total, simd.load(lanes));
    }
    simd.sum(total)
}

#[inline(always)]
pub fn sum_of_squares<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let mut total = simd.splat(0.0);
    for lanes in values.as_chunks::<LANES>().0 {
        total = simd.fma(simd.load(lanes), simd.load(lanes), total);
    }
    simd.sum(total)
}

/// Computes e^x with additions and multiplications alone. The system's `exp` is avoided because its last bit differs
/// from one system library to another.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// This is 1.5 · 2²³. Adding it to a small f32 rounds that number to the nearest integer, which is then in the low
    /// bits of the sum.
    const ROUNDER: f32 = 12_582_912.0;
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let capped = if x > 88.0 { 88.0 } else { x };
    let shifted = capped.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let n = shifted - ROUNDER;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, capped));
    let series = r.mul_add(1.0 / 5040.0, 1.0 / 720.0).mul_add(r, 1.0 / 120.0).mul_add(r, 1.0 / 24.0);
    let series = series.mul_add(r, 1.0 / 6.0).mul_add(r, 0.5).mul_add(r, 1.0).mul_add(r, 1.0);
    let two_to_the_n = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    if x < -80.0 { 0.0 } else { series * two_to_the_n }
}
