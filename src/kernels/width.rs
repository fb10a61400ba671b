//! How wide a weight is in its file, and so in memory. The kernels widen it to f32 as they read it, which is exact.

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
    /// Whether every weight of this width is already as `precision` would round it.
    pub fn fits(self, precision: Precision) -> bool {
        matches!((self, precision), (_, Precision::F32) | (Self::F16, Precision::F16) | (Self::Bf16, Precision::Bf16))
    }
}

/// One input's weights for one or two strips of sixteen outputs.
pub trait Stored: Pod {
    const STRIPS: usize = 1;

    /// `weight` came from a file of this width, so nothing is lost.
    fn set(&mut self, output: usize, weight: f32);

    /// The weights of one of its strips.
    fn widen<S: Simd>(&self, simd: S, strip: usize) -> S::Vector;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct F16Lanes(Halves);

/// Two strips share each lane, so that a shift widens one and a mask the other.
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

    /// Each output is set once, from zero.
    #[inline(always)]
    fn set(&mut self, output: usize, weight: f32) {
        self.0[output % LANES] |= if output < LANES { weight.to_bits() >> 16 } else { weight.to_bits() };
    }

    #[inline(always)]
    fn widen<S: Simd>(&self, simd: S, strip: usize) -> S::Vector {
        simd.load_bf16(&self.0, strip == 1)
    }
}

/// Of one input's lines: the weights of strip `first + strip`, where `first` is a multiple of `STRIPS`.
#[inline(always)]
pub fn strip_of<S: Simd, W: Stored, const N: usize, const STRIPS: usize>(
    simd: S,
    lines: &[W; N],
    first: usize,
    strip: usize,
) -> S::Vector {
    // Written so that all is known at compile time where `STRIPS` allows.
    let strip = first / STRIPS * STRIPS % (N * W::STRIPS) + strip;
    lines[strip / W::STRIPS].widen(simd, strip % W::STRIPS)
}
