//! Decodes GGUF's quantisation format Q6_K, which stores blocks of 256 weights in 6 bits a weight.

use super::format::{Format, NO_BITS, bytes, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised};
use crate::kernels::simd::{Integers, Simd};

/// The Q6_K block format. A block stores, in order, the lower four bits of each weight, the upper two bits of each
/// weight, a signed 8-bit scale for every 16 weights, and an f16 factor for all the scales. A weight is its 6-bit
/// integer minus 32, times its scale.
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

impl Quantised for Q6K {
    const FORM: Form = Form::SmallHalves;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let (scales, unit) = (blocks.four_words(192), blocks.f16(blocks.four_words(194)[3], 1));
        for part in 0..2 {
            let low = [blocks.eight_words(64 * part), blocks.eight_words(64 * part + 32)];
            let high = blocks.eight_words(128 + 32 * part);
            for quarter in 0..4 {
                let nibbles = blocks.fields(low[quarter % 2], 4 * (quarter / 2), 4);
                let words = blocks.join_all(nibbles, 4, blocks.fields(high, 2 * quarter, 2));
                let first = 8 * part + 2 * quarter;
                let steps =
                    [blocks.multiple(unit, &scales, first, 128), blocks.multiple(unit, &scales, first + 1, 128)];
                take(Levels::around(blocks.simd, 32.0, words, steps));
            }
        }
    }
}
