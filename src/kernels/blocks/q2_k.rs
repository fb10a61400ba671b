//! 256 weights of 2 bits.

use super::format::{Format, NO_BITS, bytes, scale, times};
use crate::kernels::simd::Simd;

/// A byte for each 16 weights, with their scale and their offset; the levels; and what those two are multiples of.
pub struct Q2K;

impl Format for Q2K {
    const GROUPS: usize = 8;
    const BYTES: usize = 84;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2] {
        let mut weights = [simd.splat(0.0); 2];
        for (half, weights) in weights.iter_mut().enumerate() {
            let own = block[2 * group + half];
            let step = times(simd, scale(simd, block, 80), f32::from(own & 15));
            let least = times(simd, scale(simd, block, 82), -f32::from(own >> 4));
            let levels = bytes(simd, block, 16 + 32 * (group / 4) + 16 * half);
            *weights = simd.fma(simd.floats(simd.bits(levels, 2 * (group % 4) as u32, 2, 0, NO_BITS)), step, least);
        }
        weights
    }
}
