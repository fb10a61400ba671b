//! 256 weights of 6 bits.

use super::format::{Format, NO_BITS, bytes, scale, times};
use crate::kernels::simd::Simd;

/// The lower four bits; the upper two; a signed scale for each 16 weights; and what those are multiples of. Levels count from -32.
pub struct Q6K;

impl Format for Q6K {
    const GROUPS: usize = 8;
    const BYTES: usize = 210;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2] {
        let (part, quarter) = (group / 4, group % 4);
        let mut weights = [simd.splat(0.0); 2];
        for (half, weights) in weights.iter_mut().enumerate() {
            let step = times(simd, scale(simd, block, 208), f32::from(block[192 + 2 * group + half] as i8));
            let levels = bytes(simd, block, 64 * part + 32 * (quarter % 2) + 16 * half);
            let levels = simd.bits(levels, 4 * (quarter / 2) as u32, 4, 0, NO_BITS);
            let levels = simd.bits(bytes(simd, block, 128 + 32 * part + 16 * half), 2 * quarter as u32, 2, 4, levels);
            *weights = simd.fma(simd.floats(levels), step, times(simd, step, -32.0));
        }
        weights
    }
}
