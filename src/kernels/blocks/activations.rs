//! How llama.cpp rounds the inputs of a product, which depends on the type of its weights.

use crate::kernels::precision::{to_bf16, to_f16};

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    None,
    F16,
    Bf16,
    /// 8 bits in blocks of 32, whose scale is kept in f16.
    Q8,
    /// 8 bits in blocks of 256.
    Q8K,
}

impl Rounding {
    #[inline(always)]
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::None => {}
            Self::F16 => values.iter_mut().for_each(|x| *x = to_f16(*x)),
            Self::Bf16 => values.iter_mut().for_each(|x| *x = to_bf16(*x)),
            Self::Q8 => values.as_chunks_mut::<32>().0.iter_mut().for_each(|block| to_8_bits(block, to_f16)),
            Self::Q8K => values.as_chunks_mut::<256>().0.iter_mut().for_each(|block| to_8_bits(block, |scale| scale)),
        }
    }
}

#[inline(always)]
fn to_8_bits(block: &mut [f32], stored: impl Fn(f32) -> f32) {
    // The bits of sizes order as the sizes do.
    let largest = f32::from_bits(block.iter().map(|x| x.abs().to_bits()).max().unwrap_or(0));
    if largest.is_normal() {
        let (inverse, scale) = (127.0 / largest, stored(largest / 127.0));
        block.iter_mut().for_each(|x| *x = (*x * inverse).round_ties_even() * scale);
    }
}
