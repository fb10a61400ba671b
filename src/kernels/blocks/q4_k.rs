//! 256 weights of 4 bits, or of 5. Both start with two scales, and 6-bit multiples of each for every group.

use super::format::{Format, NO_BITS, bytes, scale, times};
use super::levels::{Blocks, Form, Levels, Quantised, Words};
use crate::kernels::simd::{Integers, Simd, Vector};

/// Each 32 bytes hold two groups: one in their lower halves, and one in the upper.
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

/// The same, after 32 bytes of fifth bits.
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

/// The last four groups borrow their top bits from the bytes of the first four.
#[inline(always)]
fn step_and_least<S: Simd>(simd: S, block: &[u8], group: usize) -> (S::Vector, S::Vector) {
    let packed = &block[4..16];
    let (step, offset) = match group {
        0..4 => (packed[group] & 63, packed[group + 4] & 63),
        _ => (packed[group + 4] & 15 | packed[group - 4] >> 6 << 4, packed[group + 4] >> 4 | packed[group] >> 6 << 4),
    };
    (times(simd, scale(simd, block, 0), f32::from(step)), times(simd, scale(simd, block, 2), -f32::from(offset)))
}

/// The first sixteen bytes of the blocks, decoded.
struct Scales<I: Integers> {
    units: [Vector<I>; 2],
    /// A byte for each group.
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
