//! The number formats in which weights are stored, both in the model's file and in memory. The kernels convert each
//! weight to f32 as they read it, which loses nothing.

use bytemuck::{Pod, Zeroable};

use super::Precision;
use super::simd::{Halves, LANES, Lanes, Pairs, Simd};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    F32,
    F16,
    Bf16,
}

impl Width {
    /// Returns `true` if rounding to `precision` would leave every weight of this format unchanged.
    pub fn fits(self, precision: Precision) -> bool {
        matches!((self, precision), (_, Precision::F32) | (Self::F16, Precision::F16) | (Self::Bf16, Precision::Bf16))
    }
}

/// The weights that connect one input of a matrix to sixteen or 32 of its outputs, in the number format in which they
/// are stored. `STRIPS` is the number of groups of sixteen outputs, and is 1 or 2.
pub trait Stored: Pod {
    const STRIPS: usize = 1;

    /// Stores the weight of the given output. `weight` must come from a file in this same number format, so that
    /// storing it loses nothing.
    fn set(&mut self, output: usize, weight: f32);

    /// Returns the weights of the given strip (a group of sixteen outputs) as an f32 vector.
    fn widen<S: Simd>(&self, simd: S, strip: usize) -> S::Vector;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct F16Lanes(Halves);

/// The bf16 weights that connect one input of a matrix to 32 of its outputs. Each 32-bit lane stores two weights, so
/// that a shift converts the lower one to f32 and a bit mask converts the upper one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bf16Lanes(Pairs);

impl Stored for Lanes {
    #[inline(always)]
    fn set(&mut self, output: usize, weight: f32) {
        self[output] = weight;
    }

    #[inline(always)]
    fn widen<S: Simd>(&self, simd: S, _: usize) -> S::Vector {
        simd.load(self)
    }
}

impl Stored for F16Lanes {
    #[inline(always)]
    fn set(&mut self, output: usize, weight: f32) {
        self.0[output] = half::f16::from_f32(weight).to_bits();
    }

    #[inline(always)]
    fn widen<S: Simd>(&self, simd: S, _: usize) -> S::Vector {
        simd.load_f16(&self.0)
    }
}

impl Stored for Bf16Lanes {
    const STRIPS: usize = 2;

    /// Stores a weight with a bitwise OR, so the memory must start as zero and each output may be set only once.
    #[inline(always)]
    fn set(&mut self, output: usize, weight: f32) {
        self.0[output % LANES] |= if output < LANES { weight.to_bits() >> 16 } else { weight.to_bits() };
    }

    #[inline(always)]
    fn widen<S: Simd>(&self, simd: S, strip: usize) -> S::Vector {
        simd.load_bf16(&self.0, strip == 1)
    }
}

/// Returns the weights of strip number `first + strip` as an f32 vector, where a strip is a group of sixteen outputs of
/// a matrix. `lines` has one input's stored weights for four consecutive strips. `first` must be a multiple of
/// `STRIPS`.
#[inline(always)]
pub fn strip_of<S: Simd, W: Stored, const N: usize, const STRIPS: usize>(
    simd: S,
    lines: &[W; N],
    first: usize,
    strip: usize,
) -> S::Vector {
    // `first` is a multiple of `STRIPS`, so `first / STRIPS * STRIPS` equals `first`. Writing it this way lets the
    // compiler work out the index into `lines` at compile time, when the caller reads all of `lines` at once.
    let strip = first / STRIPS * STRIPS % (N * W::STRIPS) + strip;
    lines[strip / W::STRIPS].widen(simd, strip % W::STRIPS)
}
