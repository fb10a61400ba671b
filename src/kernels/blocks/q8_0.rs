//! A scale, and 32 signed bytes.

use super::format::{Format, field, scale};
use crate::kernels::simd::Simd;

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
