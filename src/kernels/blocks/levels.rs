//! Decodes quantised weights into the integers that they are stored as, called levels, for sixteen outputs of a matrix
//! at once. Each output has a SIMD lane of its own.

use super::format::Format;
use crate::kernels::simd::{Integers, LANES, Simd, Vector};

/// The ways in which a group of 32 quantised weights can be encoded. Each weight is stored as an integer, its level,
/// and equals `level · step + base`.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// The weights are stored as signed bytes, and each weight is its byte times one scale that the group shares. There
    /// is no offset.
    Signed,
    /// The weights are stored as integers from 0 to 63, and the whole group shares one scale and one offset.
    Small,
    /// The weights are stored as integers from 0 to 63, and each half of the group has its own scale and its own
    /// offset.
    SmallHalves,
}

/// The stored integers of a group of 32 weights, one byte each, packed into eight 32-bit words. Each SIMD lane has the
/// words of a different output.
pub type Words<I> = [<I as Integers>::Words; 8];

#[derive(Clone, Copy)]
pub struct Levels<I: Integers> {
    pub words: Words<I>,
    /// The scale by which the stored integers are multiplied, for each half of the group of 32 weights. Only
    /// `Form::SmallHalves` uses the second entry.
    pub steps: [Vector<I>; 2],
    /// The offset that is added to the scaled integers, for each half of the group of 32 weights. Only
    /// `Form::SmallHalves` uses the second entry.
    pub bases: [Vector<I>; 2],
}

impl<I: Integers> Levels<I> {
    #[inline(always)]
    pub fn new(words: Words<I>, step: Vector<I>, base: Vector<I>) -> Self {
        Self { words, steps: [step; 2], bases: [base; 2] }
    }

    /// Creates a group of 32 quantised weights in which each weight is `(integer - zero) · step`, so that the stored
    /// integer `zero` stands for the weight 0. The integers are in `words`, and `steps` has the scale for each half of
    /// the group.
    #[inline(always)]
    pub fn around(simd: I, zero: f32, words: Words<I>, steps: [Vector<I>; 2]) -> Self {
        let (floats, factor) = (simd.floats(), simd.floats().splat(-zero));
        Self { words, steps, bases: [floats.mul(steps[0], factor), floats.mul(steps[1], factor)] }
    }
}

/// A GGUF weight format that stores each weight as an integer. Decoding multiplies that integer by a scale.
pub trait Quantised: Format {
    const FORM: Form;

    /// Decodes `blocks`, which has one block of quantised weights for each of sixteen outputs. It calls `take` with
    /// each group of 32 weights in order, as integers with their scales. Implementations must be `inline(always)`.
    fn levels<I: Integers>(blocks: Blocks<I>, take: impl FnMut(Levels<I>));
}

/// The stored weights of sixteen outputs of a matrix, as one row of bytes for each output.
pub struct Strip<'a> {
    /// The bytes of each output's weights. Every slice is exactly `row_bytes` long.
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

/// Sixteen blocks of quantised weights that are decoded together, one for each of the sixteen matrix outputs in
/// `strip`. Each output's weights are one row of bytes, and its block begins at byte `start` of that row.
#[derive(Clone, Copy)]
pub struct Blocks<'a, I> {
    pub simd: I,
    pub strip: &'a Strip<'a>,
    pub start: usize,
}

impl<I: Integers> Blocks<'_, I> {
    /// Reads the sixteen bytes at offset `at` of each of these sixteen blocks of quantised weights, as four 32-bit
    /// words. Each block's words go into that block's own SIMD lane.
    #[inline(always)]
    pub fn four_words(self, at: usize) -> [I::Words; 4] {
        let at = self.start.wrapping_add(at);
        assert!(self.strip.row_bytes.checked_sub(LANES).is_some_and(|last| at <= last));
        self.simd.transpose(
            // SAFETY: every slice in `rows` is `row_bytes` long, and the assertion above has checked that the sixteen
            // bytes at `at` lie within that length.
            #[inline(always)]
            |lane| unsafe { &*self.strip.rows[lane].as_ptr().add(at).cast() },
        )
    }

    /// Reads the 32 bytes at offset `at` of each of these sixteen blocks of quantised weights, as eight 32-bit words.
    #[inline(always)]
    pub fn eight_words(self, at: usize) -> Words<I> {
        let ([a, b, c, d], [e, f, g, h]) = (self.four_words(at), self.four_words(at + LANES));
        [a, b, c, d, e, f, g, h]
    }

    /// Reads the sixteen bytes at offset `at` of each of these blocks of quantised weights, and unpacks them into 32
    /// bytes: first the low four bits of every byte, and then the high four bits.
    #[inline(always)]
    pub fn nibbles(self, at: usize) -> Words<I> {
        let mut words = [self.simd.splat(0); 8];
        for (index, both) in self.four_words(at).into_iter().enumerate() {
            (words[index], words[index + 4]) = (self.field(both, 0, 4), self.field(both, 4, 4));
        }
        words
    }

    /// Extracts `count` bits, starting at bit `from`, from each byte of `word`, and moves them to the bottom of that
    /// byte.
    #[inline(always)]
    pub fn field(self, word: I::Words, from: usize, count: u32) -> I::Words {
        self.simd.and(self.simd.shift_right(word, from as u32), self.simd.splat(0x0101_0101 * ((1 << count) - 1)))
    }

    /// Extracts `count` bits, starting at bit `from`, from each byte of all eight `words`.
    #[inline(always)]
    pub fn fields(self, mut words: Words<I>, from: usize, count: u32) -> Words<I> {
        for word in &mut words {
            *word = self.field(*word, from, count);
        }
        words
    }

    /// Combines two bit fields in each byte: `low` supplies the lowest `low_bits` bits, and `high` supplies the bits
    /// above them.
    #[inline(always)]
    pub fn join(self, low: I::Words, low_bits: u32, high: I::Words) -> I::Words {
        self.simd.or(low, self.simd.shift_left(high, low_bits))
    }

    /// Combines two bit fields in each byte of all eight 32-bit words: `low` supplies the byte's lowest `low_bits`
    /// bits, and `high` supplies the bits above them.
    #[inline(always)]
    pub fn join_all(self, mut low: Words<I>, low_bits: u32, high: Words<I>) -> Words<I> {
        for (low, high) in low.iter_mut().zip(high) {
            *low = self.join(*low, low_bits, high);
        }
        low
    }

    /// Converts the f16 in one half of each 32-bit word to f32. `half` is 0 for the lower half and 1 for the upper
    /// half.
    #[inline(always)]
    pub fn f16(self, word: I::Words, half: u32) -> Vector<I> {
        self.simd.f16_to_floats(self.simd.shift_right(word, 16 * half))
    }

    /// Returns `unit · (byte - zero)`, where `byte` is the byte at position `index` in `words`. As a special case, a
    /// `zero` of 128 means that the byte is read as a signed number.
    #[inline(always)]
    pub fn multiple(self, unit: Vector<I>, words: &[I::Words], index: usize, zero: i32) -> Vector<I> {
        let simd = self.simd;
        let byte = simd.shift_right(words[index / 4], 8 * (index % 4) as u32);
        // If `zero` is 128, the byte is signed. Flipping its sign bit and then subtracting 128 gives its signed value.
        let byte = if zero == 128 { simd.add(byte, simd.splat(128)) } else { byte };
        simd.floats().mul(unit, simd.to_floats(simd.add(simd.and(byte, simd.splat(255)), simd.splat(-zero))))
    }

    #[inline(always)]
    pub fn negated(self, x: Vector<I>) -> Vector<I> {
        self.simd.floats().mul(x, self.simd.floats().splat(-1.0))
    }
}
