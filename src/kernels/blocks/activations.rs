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

/// 32 inputs in 8 bits each. An input is its level times the scale.
#[derive(Clone, Copy, Default)]
pub struct InputGroup {
    /// Four levels to a word.
    pub words: [i32; 8],
    pub scale: f32,
    /// The sum of the levels, times -128. It takes away what `Integers::SIGNED_EXCESS` adds to a product.
    pub correction: i32,
    /// The sum of all the inputs, and the sums of their two halves.
    pub total: f32,
    pub half_totals: [f32; 2],
}

impl Rounding {
    pub fn is_to_integers(self) -> bool {
        matches!(self, Self::Q8 | Self::Q8K)
    }

    /// Rounds inputs that stay floats. The others go through `quantise`.
    #[inline(always)]
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::None | Self::Q8 | Self::Q8K => {}
            Self::F16 => values.iter_mut().for_each(|x| *x = to_f16(*x)),
            Self::Bf16 => values.iter_mut().for_each(|x| *x = to_bf16(*x)),
        }
    }

    #[inline(always)]
    pub fn quantise(self, values: &[f32], groups: &mut [InputGroup]) {
        let groups_a_block = if self == Self::Q8K { 8 } else { 1 };
        for (block, groups) in values.as_chunks::<32>().0.chunks(groups_a_block).zip(groups.chunks_mut(groups_a_block))
        {
            // The bits of sizes order as the sizes do.
            let mut largest = 0;
            for group in block {
                largest = group.iter().fold(largest, |most: u32, x| most.max(x.abs().to_bits()));
            }
            let largest = f32::from_bits(largest);
            let inverse = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
            let scale = if self == Self::Q8 { to_f16(largest / 127.0) } else { largest / 127.0 };
            for (values, group) in block.iter().zip(groups) {
                *group = InputGroup::new(values, inverse, scale);
            }
        }
    }
}

impl InputGroup {
    #[inline(always)]
    fn new(values: &[f32; 32], inverse: f32, scale: f32) -> Self {
        /// Adding 1.5 · 2²³ leaves the nearest whole number in the low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let mut levels = [[0; 16]; 2];
        for (level, x) in levels.as_flattened_mut().iter_mut().zip(values) {
            *level = (x * inverse + ROUNDER).to_bits() as i8;
        }
        let mut sums = [0i32; 2];
        for (sum, levels) in sums.iter_mut().zip(&levels) {
            *sum = levels.iter().fold(0, |sum: i32, &level| sum.wrapping_add(level.into()));
        }
        Self {
            words: bytemuck::cast(levels),
            scale,
            correction: -128 * (sums[0] + sums[1]),
            total: (sums[0] + sums[1]) as f32 * scale,
            half_totals: [sums[0] as f32 * scale, sums[1] as f32 * scale],
        }
    }
}
