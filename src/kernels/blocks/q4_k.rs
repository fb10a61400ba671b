//! Decodes GGUF's quantisation formats Q4_K and Q5_K, which store blocks of 256 weights in 4 or 5 bits a weight. A
//! block of either format starts with two f16 factors, followed by two 6-bit numbers for every group of 32 weights. The
//! factors times those numbers give the group's scale and offset.

use super::format::{Format, NO_BITS, bytes, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised, Words};
use crate::kernels::simd::{Integers, Simd, Vector};

/// The Q4_K block format. After the scales, every 32 bytes store two groups of 32 weights: one group in the low four
/// bits of the bytes, and the next group in the high four bits.
pub struct Q4K;

impl Format for Q4K {
    const GROUPS: usize = 8;
    const BYTES: usize = 144;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2] {
        let (step, least) = step_and_least(simd, block, group);
        let mut weights = [simd.splat(0.0); 2];
        for (half, weights) in weights.iter_mut().enumerate() {
            let levels = bytes(simd, block, 16 + 32 * (group / 2) + 16 * half);
            *weights = simd.fma(simd.floats(simd.bits(levels, 4 * (group % 2) as u32, 4, 0, NO_BITS)), step, least);
        }
        weights
    }
}

/// The Q5_K block format. It is laid out like Q4_K, except that 32 bytes with the fifth bit of every weight come
/// between the scales and the 4-bit values.
pub struct Q5K;

impl Format for Q5K {
    const GROUPS: usize = 8;
    const BYTES: usize = 176;

    #[inline(always)]
    fn group<S: Simd>(simd: S, block: &[u8], group: usize) -> [S::Vector; 2] {
        let (step, least) = step_and_least(simd, block, group);
        let mut weights = [simd.splat(0.0); 2];
        for (half, weights) in weights.iter_mut().enumerate() {
            let levels = bytes(simd, block, 48 + 32 * (group / 2) + 16 * half);
            let levels = simd.bits(levels, 4 * (group % 2) as u32, 4, 0, NO_BITS);
            let levels = simd.bits(bytes(simd, block, 16 + 16 * half), group as u32, 1, 4, levels);
            *weights = simd.fma(simd.floats(levels), step, least);
        }
        weights
    }
}

/// Returns the scale and the offset of one of the eight groups of 32 weights in a Q4_K or Q5_K block. Each of the two
/// is stored as a 6-bit multiple of an f16 factor. For the last four groups, the top two of the six bits are stored in
/// the bytes of the first four groups.
#[inline(always)]
fn step_and_least<S: Simd>(simd: S, block: &[u8], group: usize) -> (S::Vector, S::Vector) {
    let packed = &block[4..16];
    let (step, offset) = match group {
        0..4 => (packed[group] & 63, packed[group + 4] & 63),
        _ => (packed[group + 4] & 15 | packed[group - 4] >> 6 << 4, packed[group + 4] >> 4 | packed[group] >> 6 << 4),
    };
    (times(simd, scale(simd, block, 0), f32::from(step)), times(simd, scale(simd, block, 2), -f32::from(offset)))
}

/// The decoded scales and offsets of Q4_K or Q5_K blocks, which are stored in the first sixteen bytes of each block.
struct Scales<I: Integers> {
    units: [Vector<I>; 2],
    /// The 6-bit scale of each of a block's eight groups of weights, unpacked to one byte each.
    steps: [I::Words; 2],
    offsets: [I::Words; 2],
}

impl<I: Integers> Scales<I> {
    #[inline(always)]
    fn read(blocks: Blocks<I>) -> Self {
        let [units, steps, offsets, late] = blocks.four_words(0);
        Self {
            units: [blocks.f16(units, 0), blocks.negated(blocks.f16(units, 1))],
            steps: [blocks.field(steps, 0, 6), blocks.join(blocks.field(late, 0, 4), 4, blocks.field(steps, 6, 2))],
            offsets: [
                blocks.field(offsets, 0, 6),
                blocks.join(blocks.field(late, 4, 4), 4, blocks.field(offsets, 6, 2)),
            ],
        }
    }

    #[inline(always)]
    fn levels(&self, blocks: Blocks<I>, group: usize, words: Words<I>) -> Levels<I> {
        let step = blocks.multiple(self.units[0], &self.steps, group, 0);
        Levels::new(words, step, blocks.multiple(self.units[1], &self.offsets, group, 0))
    }
}

impl Quantised for Q4K {
    const FORM: Form = Form::Small;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let scales = Scales::read(blocks);
        for pair in 0..4 {
            let both = blocks.eight_words(16 + 32 * pair);
            for half in 0..2 {
                take(scales.levels(blocks, 2 * pair + half, blocks.fields(both, 4 * half, 4)));
            }
        }
    }
}

impl Quantised for Q5K {
    const FORM: Form = Form::Small;

    #[inline(always)]
    fn levels<I: Integers>(blocks: Blocks<I>, mut take: impl FnMut(Levels<I>)) {
        let (scales, fifths) = (Scales::read(blocks), blocks.eight_words(16));
        for pair in 0..4 {
            let both = blocks.eight_words(48 + 32 * pair);
            for half in 0..2 {
                let group = 2 * pair + half;
                let words = blocks.join_all(blocks.fields(both, 4 * half, 4), 4, blocks.fields(fifths, group, 1));
                take(scales.levels(blocks, group, words));
            }
        }
    }
}
