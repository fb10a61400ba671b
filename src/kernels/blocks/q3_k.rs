//! Decodes GGUF's quantisation format Q3_K, which stores blocks of 256 weights in 3 bits a weight.

use super::format::{Format, NO_BITS, bytes, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised};
use crate::kernels::simd::{Integers, Simd};

/// The Q3_K block format. A block stores, in order, the top bit of each weight, the lower two bits of each weight, a
/// 6-bit scale for every 16 weights, and an f16 factor for all the scales. A weight is its 3-bit integer minus 4, times
/// its scale.
pub struct Q3K;

impl Format for Q3K {
    const GROUPS: usize = 8;
    const BYTES: usize = 110;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2] {
        let mut weights = [simd.splat(0.0); 2];
        for (half, weights) in weights.iter_mut().enumerate() {
            let index = 2 * group + half;
            let low = block[96 + index % 8] >> (4 * (index / 8)) & 15;
            let high = block[104 + index % 4] >> (2 * (index / 4)) & 3;
            let step = times(simd, scale(simd, block, 108), f32::from(low | high << 4) - 32.0);
            let levels = bytes(simd, block, 32 + 32 * (group / 4) + 16 * half);
            let levels = simd.bits(levels, 2 * (group % 4) as u32, 2, 0, NO_BITS);
            let levels = simd.bits(bytes(simd, block, 16 * half), group as u32, 1, 2, levels);
            *weights = simd.fma(simd.floats(levels), step, times(simd, step, -4.0));
        }
        weights
    }
}

impl Quantised for Q3K {
    const FORM: Form = Form::SmallHalves;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let (thirds, unit) = (blocks.eight_words(0), blocks.f16(blocks.four_words(94)[3], 1));
        let packed = blocks.four_words(92);
        let mut scales = packed;
        for (index, scale) in scales.iter_mut().enumerate() {
            let low = blocks.field(packed[1 + index % 2], 4 * (index / 2), 4);
            *scale = blocks.join(low, 4, blocks.field(packed[3], 2 * index, 2));
        }
        for part in 0..2 {
            let low = blocks.eight_words(32 + 32 * part);
            for quarter in 0..4 {
                let group = 4 * part + quarter;
                let words = blocks.join_all(blocks.fields(low, 2 * quarter, 2), 2, blocks.fields(thirds, group, 1));
                let steps =
                    [blocks.multiple(unit, &scales, 2 * group, 32), blocks.multiple(unit, &scales, 2 * group + 1, 32)];
                take(Levels::around(blocks.simd, 4.0, words, steps));
            }
        }
    }
}
