//! What a block type is, and the reading of its fields.

use super::activations::Rounding;
use crate::kernels::simd::{Ints, LANES, Simd};

/// Weights are handed out so many at a time, in two vectors.
pub const GROUP: usize = 2 * LANES;
pub const NO_BITS: Ints = [0; LANES];

pub trait Format {
    /// A block has so many groups of weights, in so many bytes.
    const GROUPS: usize = 1;
    const BYTES: usize;
    const ROUNDING: Rounding = if Self::GROUPS == 1 { Rounding::Q8 } else { Rounding::Q8K };

    /// The weights of one of a block's groups. It must be `inline(always)`.
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2];
}

#[inline(always)]
pub fn field<const N: usize>(block: &[u8], at: usize) -> &[u8; N] {
    block[at..].first_chunk().expect("a format reads within its blocks")
}

/// The f16 at this byte, in every lane.
#[inline(always)]
pub fn scale<S: Simd>(simd: S, block: &[u8], at: usize) -> S::Vector {
    simd.splat_f16(u16::from_le_bytes(*field(block, at)))
}

/// The sixteen bytes from here on.
#[inline(always)]
pub fn bytes<S: Simd>(simd: S, block: &[u8], at: usize) -> Ints {
    simd.widen(field(block, at), false)
}

#[inline(always)]
pub fn times<S: Simd>(simd: S, vector: S::Vector, factor: f32) -> S::Vector {
    simd.mul(vector, simd.splat(factor))
}

/// The lower halves of these sixteen bytes, and then the upper.
#[inline(always)]
pub fn nibbles<S: Simd>(simd: S, block: &[u8], at: usize) -> [S::Vector; 2] {
    let both = bytes(simd, block, at);
    [simd.floats(simd.bits(both, 0, 4, 0, NO_BITS)), simd.floats(simd.bits(both, 4, 4, 0, NO_BITS))]
}

/// Runs `$body` for each of a block's groups, unrolled, so that every shift and offset is a constant.
macro_rules! for_each_group {
    ($format:ty, $group:ident => $body:block) => {
        for_each_group!($format, $group => $body, 0 1 2 3 4 5 6 7)
    };
    ($format:ty, $group:ident => $body:block, $($index:literal)+) => {
        $(let $group: usize = $index; if $group < <$format>::GROUPS $body)+
    };
}
pub(super) use for_each_group;
