//! GGUF stores weights in fixed-size blocks, each with its own scales. This module has the `Format` trait, which
//! describes one such block format, and helpers that read the fields of a block.

use super::activations::Rounding;
use crate::kernels::simd::{Ints, LANES, Simd};

/// The number of weights that are decoded at a time from a block of quantised weights. These weights are called a
/// group, and fill two SIMD vectors.
pub const GROUP: usize = 2 * LANES;
pub const NO_BITS: Ints = [0; LANES];

pub trait Format {
    /// The number of groups of 32 weights in one block of this format. `BYTES` is the size of the block in bytes.
    const GROUPS: usize = 1;
    const BYTES: usize;
    const ROUNDING: Rounding = if Self::GROUPS == 1 { Rounding::Q8 } else { Rounding::Q8K };

    /// Decodes 32 weights into two f32 vectors. `block` is one stored block of weights, and `group` says which 32 of
    /// its weights to decode. Implementations must be `inline(always)`.
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2];
}

#[inline(always)]
pub fn field<const N: usize>(block: &[u8], at: usize) -> &[u8; N] {
    block[at..].first_chunk().expect("a format reads within its blocks")
}

/// Reads the f16 at byte `at` of `block`, and returns a vector with that value in every lane.
#[inline(always)]
pub fn scale<S: Simd>(simd: S, block: &[u8], at: usize) -> S::Vector {
    simd.splat_f16(u16::from_le_bytes(*field(block, at)))
}

/// Reads sixteen unsigned bytes of `block`, starting at `at`, and widens each to an integer.
#[inline(always)]
pub fn bytes<S: Simd>(simd: S, block: &[u8], at: usize) -> Ints {
    simd.widen(field(block, at), false)
}

#[inline(always)]
pub fn times<S: Simd>(simd: S, vector: S::Vector, factor: f32) -> S::Vector {
    simd.mul(vector, simd.splat(factor))
}

/// Reads sixteen bytes of `block`, starting at `at`, and returns two float vectors: the low four bits of each byte, and
/// the high four bits.
#[inline(always)]
pub fn nibbles<S: Simd>(simd: S, block: &[u8], at: usize) -> [S::Vector; 2] {
    let both = bytes(simd, block, at);
    [simd.floats(simd.bits(both, 0, 4, 0, NO_BITS)), simd.floats(simd.bits(both, 4, 4, 0, NO_BITS))]
}

/// Runs `$body` once for each group of 32 weights in a block of the GGUF weight format `$format`. The loop is unrolled,
/// so that every bit shift and byte offset is a compile-time constant.
macro_rules! for_each_group {
    ($format:ty, $group:ident => $body:block) => {
        for_each_group!($format, $group => $body, 0 1 2 3 4 5 6 7)
    };
    ($format:ty, $group:ident => $body:block, $($index:literal)+) => {
        $(let $group: usize = $index; if $group < <$format>::GROUPS $body)+
    };
}
pub(super) use for_each_group;
