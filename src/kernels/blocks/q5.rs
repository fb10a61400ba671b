//! Decodes GGUF's quantisation formats Q5_0 and Q5_1, which store blocks of 32 weights in 5 bits a weight. The fifth
//! (top) bits of all a block's weights are stored together, before the lower four bits.

use super::format::{Format, bytes, field, scale};
use super::levels::{Blocks, Form, Levels, Quantised, Words};
use crate::kernels::simd::{Integers, Simd};

/// The Q5_0 block format: an f16 scale, followed by 32 five-bit integers. A weight is its integer minus 16, times the
/// scale.
pub struct Q5_0;
/// The Q5_1 block format: an f16 scale and an f16 minimum, followed by 32 five-bit integers. A weight is its integer
/// times the scale, plus the minimum.
pub struct Q5_1;

/// A lookup table for decoding 5-bit weights. Its index is a byte that has the fifth (top) bit of each of eight
/// weights. Each entry has the eight values to OR with those weights' lower four bits.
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

/// Decodes the 32 five-bit integers in a block of quantised weights into two float vectors. The integers' top bits are
/// in the four bytes from byte `at` on, and the lower four bits of each integer follow those bytes.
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

/// Returns the 32 five-bit integers in each block of quantised weights. It reads their lower four bits from byte `at`
/// on, and takes their top bits from `fifths`.
#[inline(always)]
fn five_bits<I: Integers>(blocks: Blocks<I>, at: usize, fifths: I::Words) -> Words<I> {
    let simd = blocks.simd;
    let mut words = blocks.nibbles(at);
    for (index, word) in words.iter_mut().enumerate() {
        *word = simd.or(*word, simd.spread_bits(simd.shift_right(fifths, 4 * index as u32)));
    }
    words
}

impl Quantised for Q5_0 {
    const FORM: Form = Form::Small;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let [first, second, ..] = blocks.four_words(0);
        let fifths = blocks.join(blocks.simd.shift_right(first, 16), 16, second);
        take(Levels::around(blocks.simd, 16.0, five_bits(blocks, 6, fifths), [blocks.f16(first, 0); 2]));
    }
}

impl Quantised for Q5_1 {
    const FORM: Form = Form::Small;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let [scales, fifths, ..] = blocks.four_words(0);
        take(Levels::new(five_bits(blocks, 8, fifths), blocks.f16(scales, 0), blocks.f16(scales, 1)));
    }
}
