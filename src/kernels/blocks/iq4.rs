//! Decodes GGUF's quantisation formats IQ4_NL and IQ4_XS. Each weight is a 4-bit index into a table of sixteen unevenly
//! spaced values.

use super::format::{Format, field, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised, Words};
use crate::kernels::simd::{Integers, LANES, Simd};

const LEVELS: [i8; LANES] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/// The IQ4_NL block format, which stores 32 weights as an f16 scale followed by a 4-bit table index for each weight.
pub struct Iq4Nl;
/// The IQ4_XS block format, which stores 256 weights. A block starts with an f16 scale. Each group of 32 weights has a
/// 6-bit multiplier for that scale, and the upper two bits of all the multipliers are stored before their lower four
/// bits. A 4-bit table index for each weight comes last.
pub struct Iq4Xs;

#[inline(always)]
fn weights<S: Simd>(simd: S, block: &[u8], at: usize, step: S::Vector) -> [S::Vector; 2] {
    let [low, high] = simd.look_up_nibbles(&LEVELS, field(block, at));
    [simd.mul(simd.floats(simd.widen(&low, true)), step), simd.mul(simd.floats(simd.widen(&high, true)), step)]
}

#[inline(always)]
fn levels<I: Integers>(blocks: Blocks<I>, at: usize) -> Words<I> {
    let mut words = blocks.nibbles(at);
    for word in &mut words {
        *word = blocks.simd.look_up(&LEVELS, *word);
    }
    words
}

impl Format for Iq4Nl {
    const BYTES: usize = 18;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], _: usize) -> [S::Vector; 2] {
        weights(simd, block, 2, scale(simd, block, 0))
    }
}

impl Quantised for Iq4Nl {
    const FORM: Form = Form::Signed;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let step = blocks.f16(blocks.four_words(0)[0], 0);
        take(Levels::around(blocks.simd, 0.0, levels(blocks, 2), [step; 2]));
    }
}

impl Format for Iq4Xs {
    const GROUPS: usize = 8;
    const BYTES: usize = 136;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2] {
        let low = block[4 + group / 2] >> (4 * (group % 2)) & 15;
        let high = block[2 + group / 4] >> (2 * (group % 4)) & 3;
        weights(simd, block, 8 + 16 * group, times(simd, scale(simd, block, 0), f32::from(low | high << 4) - 32.0))
    }
}

impl Quantised for Iq4Xs {
    const FORM: Form = Form::Signed;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let [unit_and_high, low, ..] = blocks.four_words(0);
        let unit = blocks.f16(unit_and_high, 0);
        for group in 0..8 {
            let high = blocks.field(unit_and_high, 16 + 2 * group, 2);
            let step = blocks.multiple(unit, &[blocks.join(blocks.field(low, 4 * group, 4), 4, high)], 0, 32);
            take(Levels::around(blocks.simd, 0.0, levels(blocks, 8 + 16 * group), [step; 2]));
        }
    }
}
