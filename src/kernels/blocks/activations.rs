//! Reproduces how llama.cpp rounds the inputs of a matrix product. The rounding depends on the format in which the GGUF
//! file stores the weights, such as Q4_0 or F16.

use crate::kernels::precision::{to_bf16, to_f16};

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    None,
    F16,
    Bf16,
    /// With this rounding, a matrix product's inputs are quantised to 8 bits. Every 32 inputs share a scale, which is
    /// rounded to f16.
    Q8,
    /// With this rounding, a matrix product's inputs are quantised to 8 bits. Every 256 inputs share an f32 scale.
    Q8K,
}

/// A group of 32 inputs of a matrix product, quantised to signed 8-bit integers. Each input is its integer times
/// `scale`.
#[derive(Clone, Copy, Default)]
pub struct InputGroup {
    /// The 32 quantised inputs as signed bytes, packed four to each `i32`.
    pub words: [i32; 8],
    pub scale: f32,
    /// The sum of this group's 32 quantised inputs, as integers, times -128. Some instruction sets add 128 to every
    /// weight before a dot product (see `Integers::SIGNED_EXCESS`), and adding this number to the result cancels that.
    pub correction: i32,
    /// The sum of this group's 32 inputs, each at the value that it has after quantisation. `half_totals` has the sums
    /// of the first sixteen inputs and of the last sixteen.
    pub total: f32,
    pub half_totals: [f32; 2],
}

impl Rounding {
    pub fn is_to_integers(self) -> bool {
        matches!(self, Self::Q8 | Self::Q8K)
    }

    /// Rounds `values` in place if this rounding is f16 or bf16. It does nothing for the 8-bit roundings, which
    /// `quantise` handles.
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
            // Find the largest absolute value by comparing bit patterns. Non-negative floats sort in the same order as
            // their bits do as integers.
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
        /// This is 1.5 · 2²³. Adding it to a small f32 rounds that number to the nearest integer, which is then in the
        /// low bits of the sum.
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
