//! Implements the integer SIMD operations in plain Rust. This version defines the results that the other instruction
//! sets must give.

use std::array::from_fn;

use super::Integers;
use crate::kernels::simd::{Ints, LANES, Lanes, Portable};

impl Integers for Portable {
    type Floats = Self;
    type Words = Ints;

    fn floats(self) -> Self {
        self
    }
    fn splat(self, x: i32) -> Ints {
        [x; LANES]
    }
    fn load(self, x: &Ints) -> Ints {
        *x
    }
    fn ints(self, x: Ints) -> Ints {
        x
    }
    fn and(self, a: Ints, b: Ints) -> Ints {
        from_fn(|lane| a[lane] & b[lane])
    }
    fn or(self, a: Ints, b: Ints) -> Ints {
        from_fn(|lane| a[lane] | b[lane])
    }
    fn add(self, a: Ints, b: Ints) -> Ints {
        from_fn(|lane| a[lane].wrapping_add(b[lane]))
    }
    fn mul(self, a: Ints, b: Ints) -> Ints {
        from_fn(|lane| a[lane].wrapping_mul(b[lane]))
    }
    fn shift_left(self, x: Ints, bits: u32) -> Ints {
        x.map(|x| x << bits)
    }
    fn shift_right(self, x: Ints, bits: u32) -> Ints {
        x.map(|x| (x as u32 >> bits) as i32)
    }
    fn to_floats(self, x: Ints) -> Lanes {
        x.map(|x| x as f32)
    }
    #[inline(never)]
    fn f16_to_floats(self, x: Ints) -> Lanes {
        x.map(|x| half::f16::from_bits(x as u16).to_f32_const())
    }
    #[inline(never)]
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Ints; 4] {
        from_fn(|word| from_fn(|lane| i32::from_le_bytes(place(lane).as_chunks().0[word])))
    }
    #[inline(never)]
    fn look_up(self, table: &[i8; LANES], x: Ints) -> Ints {
        x.map(|word| i32::from_le_bytes(word.to_le_bytes().map(|byte| table[usize::from(byte & 15)] as u8)))
    }
    fn dot_small(self, sums: Ints, weights: [Ints; 2], x: [i32; 2]) -> Ints {
        self.dot_signed(sums, weights, x)
    }
    #[inline(never)]
    fn dot_signed(self, mut sums: Ints, weights: [Ints; 2], x: [i32; 2]) -> Ints {
        let byte = |word: i32, index: usize| i32::from((word >> (8 * index)) as i8);
        for (weights, x) in weights.iter().zip(x) {
            for index in 0..4 {
                for (sum, &word) in sums.iter_mut().zip(weights) {
                    *sum = sum.wrapping_add(byte(word, index) * byte(x, index));
                }
            }
        }
        sums
    }
}
