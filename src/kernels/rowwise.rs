//! Operations on one row at a time. Sums run down sixteen lanes, which are then folded.

use super::Precision;
use super::simd::{Kernel, LANES, Simd};

#[derive(Clone, Copy)]
pub enum RowOp<'a> {
    LayerNorm {
        gain: &'a [f32],
        bias: &'a [f32],
        epsilon: f32,
    },
    /// Of each `group` values, as far as there are gains.
    RmsNorm {
        gain: &'a [f32],
        group: usize,
        epsilon: f32,
    },
    /// The tanh form.
    Gelu,
    /// SiLU of the row, times the other row.
    SiluTimes,
    /// The row, times the sigmoid of the other row.
    TimesSigmoid,
    Multiply,
    Add,
    /// Bends each value smoothly to lie within this distance of 0.
    Cap(f32),
    Times(f32),
    Round(Precision),
    /// Turns the first `width` values, head by head. The other row is cosines, then sines. If it is shorter than a
    /// head, the rest of each head stays as it is.
    Rotate {
        width: usize,
        head_size: usize,
    },
}

pub struct Row<'a> {
    pub op: RowOp<'a>,
    pub precision: Precision,
    pub x: &'a [f32],
    /// The second operand, where the operation has one.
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

/// An operation without a second operand, whose result replaces its input.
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
                // (1 + tanh y) / 2 is 1 / (1 + exp(−2y)), and the constant is −2 √(2/π).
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
                // tanh y is 1 − 2 / (1 + exp 2y).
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

/// The length is a multiple of sixteen.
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

/// e^x from additions and multiplications alone, as system libraries differ in the last bit.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    /// Adding 1.5 · 2²³ leaves the nearest whole number in the low bits.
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
