//! Decodes GGUF's quantisation formats Q4_0 and Q4_1, which store blocks of 32 weights in 4 bits a weight.

use super::format::{Format, nibbles, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised};
use crate::kernels::simd::{Integers, Simd};

/// The Q4_0 block format: an f16 scale, followed by 32 four-bit integers. A weight is its integer minus 8, times the
/// scale.
pub struct Q4_0;
/// The Q4_1 block format: an f16 scale and an f16 minimum, followed by 32 four-bit integers. A weight is its integer
/// times the scale, plus the minimum.
pub struct Q4_1;

impl Format for Q4_0 {
    const BYTES: usize = 18;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let step = scale(simd, block, 0);
        let least = times(simd, step, -8.0);
        let [low, high] = nibbles(simd, block, 2);
        [simd.fma(low, step, least), simd.fma(high, step, least)]
    }
}

impl Format for Q4_1 {
    const BYTES: usize = 20;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let (step, least) = (scale(simd, block, 0), scale(simd, block, 2));
        let [low, high] = nibbles(simd, block, 4);
        [simd.fma(low, step, least), simd.fma(high, step, least)]
    }
}

impl Quantised for Q4_0 {
    const FORM: Form = Form::Small;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let step = blocks.f16(blocks.four_words(0)[0], 0);
        take(Levels::around(blocks.simd, 8.0, blocks.nibbles(2), [step; 2]));
    }
}

impl Quantised for Q4_1 {
    const FORM: Form = Form::Small;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let scales = blocks.four_words(0)[0];
        take(Levels::new(blocks.nibbles(4), blocks.f16(scales, 0), blocks.f16(scales, 1)));
    }
}
