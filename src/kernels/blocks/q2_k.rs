//! Decodes GGUF's quantisation format Q2_K, which stores blocks of 256 weights in 2 bits a weight.

use super::format::{Format, NO_BITS, bytes, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised};
use crate::kernels::simd::{Integers, Simd};

/// The Q2_K block format. A block starts with one byte for every 16 weights, which has a 4-bit scale and a 4-bit
/// offset. The 2-bit weights follow. Last come two f16 factors, one for all the scales and one for all the offsets.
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

impl Quantised for Q2K {
    const FORM: Form = Form::SmallHalves;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let units = blocks.four_words(68)[3];
        let (step_unit, base_unit) = (blocks.f16(units, 0), blocks.negated(blocks.f16(units, 1)));
        // This unpacks 32 four-bit numbers from each block of quantised weights. The first sixteen are the scales by
        // which the block's weights are multiplied, and the last sixteen are the weights' offsets.
        let scales = blocks.nibbles(0);
        for part in 0..2 {
            let packed = blocks.eight_words(16 + 32 * part);
            for quarter in 0..4 {
                let mut levels = Levels::new(blocks.fields(packed, 2 * quarter, 2), step_unit, base_unit);
                for half in 0..2 {
                    let index = 8 * part + 2 * quarter + half;
                    levels.steps[half] = blocks.multiple(step_unit, &scales, index, 0);
                    levels.bases[half] = blocks.multiple(base_unit, &scales, 16 + index, 0);
                }
                take(levels);
            }
        }
    }
}
