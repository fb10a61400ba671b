//! 32 weights of 5 bits. The fifth bits stand together, before the nibbles.

use super::format::{Format, bytes, field, scale};
use crate::kernels::simd::Simd;

/// A scale, and the levels, which count from -16.
pub struct Q5_0;
/// A scale, the least weight, and the levels.
pub struct Q5_1;

/// For each byte of fifth bits, what is to be joined with its eight nibbles.
#[repr(align(32))]
struct Fifths([[i32; 8]; 256]);

static SIGNED: Fifths = fifths(-16, 0);
static UNSIGNED: Fifths = fifths(0, 16);

const fn fifths(clear: i32, set: i32) -> Fifths {
    let mut table = [[clear; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        if (index / 8) >> (index % 8) & 1 == 1 {
            table[index / 8][index % 8] = set;
        }
        index += 1;
    }
    Fifths(table)
}

/// From the fifth bits at this byte.
#[inline(always)]
fn levels<S: Simd>(simd: S, block: &[u8], at: usize, Fifths(table): &Fifths) -> [S::Vector; 2] {
    let [a, b, c, d] = *field(block, at);
    let nibbles = bytes(simd, block, at + 4);
    let low = simd.bits(nibbles, 0, 4, 0, bytemuck::cast([table[usize::from(a)], table[usize::from(b)]]));
    let high = simd.bits(nibbles, 4, 4, 0, bytemuck::cast([table[usize::from(c)], table[usize::from(d)]]));
    [simd.floats(low), simd.floats(high)]
}

impl Format for Q5_0 {
    const BYTES: usize = 22;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let step = scale(simd, block, 0);
        let [low, high] = levels(simd, block, 2, &SIGNED);
        [simd.mul(low, step), simd.mul(high, step)]
    }
}

impl Format for Q5_1 {
    const BYTES: usize = 24;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        let (step, least) = (scale(simd, block, 0), scale(simd, block, 2));
        let [low, high] = levels(simd, block, 4, &UNSIGNED);
        [simd.fma(low, step, least), simd.fma(high, step, least)]
    }
}
