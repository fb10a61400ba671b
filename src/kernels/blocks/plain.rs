//! Reads GGUF's unquantised weight types (F32, F16 and BF16). The quantised types store their weights in blocks, so
//! every 32 unquantised weights are treated as one block too.

use super::activations::Rounding;
use super::format::{Format, field};
use crate::kernels::simd::{LANES, Simd};

pub struct F32;
pub struct F16;
pub struct Bf16;

impl Format for F32 {
    const BYTES: usize = 128;
    const ROUNDING: Rounding = Rounding::None;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        [simd.load(&bytemuck::cast(*field::<64>(block, 0))), simd.load(&bytemuck::cast(*field::<64>(block, 64)))]
    }
}

impl Format for F16 {
    const BYTES: usize = 64;
    const ROUNDING: Rounding = Rounding::F16;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        [
            simd.load_f16(&bytemuck::cast(*field::<32>(block, 0))),
            simd.load_f16(&bytemuck::cast(*field::<32>(block, 32))),
        ]
    }
}

impl Format for Bf16 {
    const BYTES: usize = 64;
    const ROUNDING: Rounding = Rounding::Bf16;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let halves: [[u16; LANES]; 2] = bytemuck::cast(*field::<64>(block, 0));
        let mut lanes = [[0.0; LANES]; 2];
        for (lane, &bits) in lanes.as_flattened_mut().iter_mut().zip(halves.as_flattened()) {
            *lane = f32::from_bits(u32::from(bits) << 16);
        }
        [simd.load(&lanes[0]), simd.load(&lanes[1])]
    }
}
