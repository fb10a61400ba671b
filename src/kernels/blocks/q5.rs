//! 32 weights of 5 bits. The fifth bits stand together, before the nibbles.

use super::format::{Format, nibbles, scale, times, word};
use crate::kernels::simd::Simd;

/// A scale, and the levels, which count from -16.
pub struct Q5_0;
/// A scale, the least weight, and the levels.
pub struct Q5_1;

impl Format for Q5_0 {
    const BYTES: usize = 22;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let step = scale(simd, block, 0);
        let (zero, least) = (simd.splat(0.0), times(simd, step, -16.0));
        let [low, high] = nibbles(simd, block, 6);
        [
            simd.fma(low, step, simd.select(word(block, 2), zero, least)),
            simd.fma(high, step, simd.select(word(block, 4), zero, least)),
        ]
    }
}

impl Format for Q5_1 {
    const BYTES: usize = 24;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let (step, least) = (scale(simd, block, 0), scale(simd, block, 2));
        let (zero, sixteen) = (simd.splat(0.0), simd.splat(16.0));
        let [low, high] = nibbles(simd, block, 8);
        [
            simd.fma(simd.add(low, simd.select(word(block, 4), sixteen, zero)), step, least),
            simd.fma(simd.add(high, simd.select(word(block, 6), sixteen, zero)), step, least),
        ]
    }
}
