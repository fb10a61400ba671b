//! Quantised weights as whole numbers, for sixteen outputs at once. Each output has a lane of its own.

use super::format::Format;
use crate::kernels::simd::{Integers, LANES, Simd, Vector};

/// The forms that a group's 32 weights take. A weight is its level times a step, plus the weight of level 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The levels are signed bytes, with one step. Level 0 is the weight 0.
    Signed,
    /// The levels are from 0 to 63, with one step.
    Small,
    /// The levels are from 0 to 63, and each half of the group has its own step and its own level 0.
    SmallHalves,
}

/// The bytes of a group, four to a word.
pub type Words<I> = [<I as Integers>::Words; 8];

#[derive(Clone, Copy)]
pub struct Levels<I: Integers> {
    pub words: Words<I>,
    /// For each half of the group. Only `Form::SmallHalves` reads the second.
    pub steps: [Vector<I>; 2],
    /// The weights of level 0, likewise.
    pub bases: [Vector<I>; 2],
}

impl<I: Integers> Levels<I> {
    #[inline(always)]
    pub fn new(words: Words<I>, step: Vector<I>, base: Vector<I>) -> Self {
        Self { words, steps: [step; 2], bases: [base; 2] }
    }

    /// For levels of which `zero` is the weight 0.
    #[inline(always)]
    pub fn around(simd: I, zero: f32, words: Words<I>, steps: [Vector<I>; 2]) -> Self {
        let (floats, factor) = (simd.floats(), simd.floats().splat(-zero));
        Self { words, steps, bases: [floats.mul(steps[0], factor), floats.mul(steps[1], factor)] }
    }
}

/// A block type whose weights are whole numbers times a scale.
pub trait Quantised: Format {
    const FORM: Form;

    /// Hands the blocks' groups to `take`, in order. It must be `inline(always)`.
    fn levels<I: Integers>(blocks: Blocks<I>, take: impl FnMut(Levels<I>));
}

/// The rows of sixteen outputs.
pub struct Strip<'a> {
    /// Each is `row_bytes` long.
    rows: [&'a [u8]; LANES],
    row_bytes: usize,
}

impl<'a> Strip<'a> {
    #[inline]
    pub fn new(row_bytes: usize, row: impl Fn(usize) -> &'a [u8]) -> Self {
        let mut rows = [&[][..]; LANES];
        for (lane, own) in rows.iter_mut().enumerate() {
            *own = &row(lane)[..row_bytes];
        }
        Self { rows, row_bytes }
    }

    pub fn row_bytes(&self) -> usize {
        self.row_bytes
    }
}

/// The block that starts at the same byte in each row of a strip.
#[derive(Clone, Copy)]
pub struct Blocks<'a, I> {
    pub simd: I,
    pub strip: &'a Strip<'a>,
    pub start: usize,
}

impl<I: Integers> Blocks<'_, I> {
    /// The sixteen bytes from `at` on.
    #[inline(always)]
    pub fn four_words(self, at: usize) -> [I::Words; 4] {
        let at = self.start.wrapping_add(at);
        assert!(self.strip.row_bytes.checked_sub(LANES).is_some_and(|last| at <= last));
        self.simd.transpose(
            // SAFETY: every row has `row_bytes` bytes, so the assertion covers them all.
            #[inline(always)]
            |lane| unsafe { &*self.strip.rows[lane].as_ptr().add(at).cast() },
        )
    }

    /// The 32 bytes from `at` on.
    #[inline(always)]
    pub fn eight_words(self, at: usize) -> Words<I> {
        let ([a, b, c, d], [e, f, g, h]) = (self.four_words(at), self.four_words(at + LANES));
        [a, b, c, d, e, f, g, h]
    }

    /// The lower halves of the sixteen bytes from `at` on, and then their upper halves.
    #[inline(always)]
    pub fn nibbles(self, at: usize) -> Words<I> {
        let mut words = [self.simd.splat(0); 8];
        for (index, both) in self.four_words(at).into_iter().enumerate() {
            (words[index], words[index + 4]) = (self.field(both, 0, 4), self.field(both, 4, 4));
        }
        words
    }

    /// Takes `count` bits of each byte, from bit `from` on.
    #[inline(always)]
    pub fn field(self, word: I::Words, from: usize, count: u32) -> I::Words {
        self.simd.and(self.simd.shift_right(word, from as u32), self.simd.splat(0x0101_0101 * ((1 << count) - 1)))
    }

    /// Takes a `field` of each word.
    #[inline(always)]
    pub fn fields(self, mut words: Words<I>, from: usize, count: u32) -> Words<I> {
        for word in &mut words {
            *word = self.field(*word, from, count);
        }
        words
    }

    /// Puts the bits of `high` above the `low_bits` bits of `low`, in each byte.
    #[inline(always)]
    pub fn join(self, low: I::Words, low_bits: u32, high: I::Words) -> I::Words {
        self.simd.or(low, self.simd.shift_left(high, low_bits))
    }

    /// Does a `join` of each pair of words.
    #[inline(always)]
    pub fn join_all(self, mut low: Words<I>, low_bits: u32, high: Words<I>) -> Words<I> {
        for (low, high) in low.iter_mut().zip(high) {
            *low = self.join(*low, low_bits, high);
        }
        low
    }

    /// The f16 in a word's lower half (0) or upper half (1).
    #[inline(always)]
    pub fn f16(self, word: I::Words, half: u32) -> Vector<I> {
        self.simd.f16_to_floats(self.simd.shift_right(word, 16 * half))
    }

    /// `unit` times a number that is stored in byte `index` of the words, where `zero` stands for 0.
    #[inline(always)]
    pub fn multiple(self, unit: Vector<I>, words: &[I::Words], index: usize, zero: i32) -> Vector<I> {
        let simd = self.simd;
        let byte = simd.shift_right(words[index / 4], 8 * (index % 4) as u32);
        // A zero of 128 stands for a signed byte, whose sign bit must be flipped first.
        let byte = if zero == 128 { simd.add(byte, simd.splat(128)) } else { byte };
        simd.floats().mul(unit, simd.to_floats(simd.add(simd.and(byte, simd.splat(255)), simd.splat(-zero))))
    }

    #[inline(always)]
    pub fn negated(self, x: Vector<I>) -> Vector<I> {
        self.simd.floats().mul(x, self.simd.floats().splat(-1.0))
    }
}
