//! Decodes GGUF's quantisation format Q8_0, in which each block is an f16 scale followed by 32 weights as signed bytes.

use super::format::{Format, field, scale};
use super::levels::{Blocks, Form, Levels, Quantised};
use crate::kernels::simd::{Integers, Simd};

pub struct Q8_0;

impl Format for Q8_0 {
    const BYTES: usize = 34;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let step = scale(simd, block, 0);
        let (first, second) = (simd.widen(field(block, 2), true), simd.widen(field(block, 18), true));
        [simd.mul(simd.floats(first), step), simd.mul(simd.floats(second), step)]
    }
}

impl Quantised for Q8_0 {
    const FORM: Form = Form::Signed;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let step = blocks.f16(blocks.four_words(0)[0], 0);
        take(Levels::around(blocks.simd, 0.0, blocks.eight_words(2), [step; 2]));
    }
}
