//! Integer operations on sixteen lanes of 32 bits, for products of 8-bit numbers. A lane often holds four bytes,
//! and is then called a word. Integer sums are exact, so each instruction set may add them in any order.

#[cfg(target_arch = "aarch64")]
mod arm;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::{Ints, Isa, LANES, Level, Portable, Simd};

/// The floats that go with an instruction set's integers.
pub type Vector<I> = <<I as Integers>::Floats as Simd>::Vector;

/// A value of this type proves that the processor has the instructions.
pub trait Integers: Copy {
    type Floats: Simd;
    type Words: Copy;
    /// What `dot_signed` adds to every weight, because the instruction takes only unsigned ones.
    const SIGNED_EXCESS: i32 = 0;

    fn floats(self) -> Self::Floats;
    fn splat(self, x: i32) -> Self::Words;
    fn load(self, x: &Ints) -> Self::Words;
    fn ints(self, x: Self::Words) -> Ints;
    fn and(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn or(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn add(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn mul(self, a: Self::Words, b: Self::Words) -> Self::Words;
    fn shift_left(self, x: Self::Words, bits: u32) -> Self::Words;
    /// Fills with zeros.
    fn shift_right(self, x: Self::Words, bits: u32) -> Self::Words;
    fn to_floats(self, x: Self::Words) -> Vector<Self>;
    /// Reads the lower half of each lane as an f16.
    fn f16_to_floats(self, x: Self::Words) -> Vector<Self>;

    /// Replaces each byte, which is at most 15, by that entry of the table.
    fn look_up(self, table: &[i8; LANES], x: Self::Words) -> Self::Words;

    /// Reads four words from each of sixteen places. The result's vector `i` has word `i` of every place.
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Self::Words; 4];

    /// Adds to each lane the eight products of its bytes in `weights`, which are at most 63, with the signed bytes of `x`.
    fn dot_small(self, sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words;
    /// Like `dot_small`, for signed weights of any size. No byte of `x` may be -128.
    fn dot_signed(self, sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words;

    /// Moves each lane's lowest four bits to bit 4 of its four bytes.
    #[inline(always)]
    fn spread_bits(self, x: Self::Words) -> Self::Words {
        self.and(self.mul(self.and(x, self.splat(15)), self.splat(0x0204_0810)), self.splat(0x1010_1010))
    }
}

/// Work to compile for every set of integer instructions. `run` and all that it calls must be `inline(always)`.
pub trait IntegerKernel {
    fn run<I: Integers>(self, simd: I);
}

impl Isa {
    /// Uses the processor's dot products of bytes, where it has them.
    pub fn run_integers(self, kernel: impl IntegerKernel) {
        match self.0 {
            Level::Portable => kernel.run(Portable),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 if is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw") => {
                // SAFETY: an `Isa` comes only from `available`, which saw AVX-512, and the guard saw the rest.
                unsafe { x86::with_vnni(kernel) }
            }
            // SAFETY: an `Isa` comes only from `available`, which saw AVX2, or AVX-512, which includes it.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => unsafe { x86::with_avx2(kernel) },
            // SAFETY: the guard saw the feature.
            #[cfg(target_arch = "aarch64")]
            Level::Neon if std::arch::is_aarch64_feature_detected!("dotprod") => unsafe { arm::with_dot(kernel) },
            #[cfg(target_arch = "aarch64")]
            Level::Neon => arm::without_dot(kernel),
        }
    }
}

/// The lane-wise part of [`Integers`], for sixteen lanes held in the listed native registers.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! lanewise_integers {
    ($register:ty, $parts:tt, $splat:path, $left:path, $right:path, $to_floats:path, $($name:ident: $op:path),+) => {
        lanewise_integers!(@unary $register, $parts, $splat, $left, $right, $to_floats);
        $(lanewise_integers!(@binary $parts, $name, $op);)+
    };
    (@binary [$($part:literal),+], $name:ident, $op:path) => {
        #[inline(always)]
        fn $name(self, a: Self::Words, b: Self::Words) -> Self::Words {
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { [$($op(a[$part], b[$part])),+] }
        }
    };
    (@unary $register:ty, [$($part:literal),+], $splat:path, $left:path, $right:path, $to_floats:path) => {
        type Words = [$register; [$($part),+].len()];

        #[inline(always)]
        fn splat(self, x: i32) -> Self::Words {
            // SAFETY: `self` proves that the processor has the instruction.
            [unsafe { $splat(x) }; [$($part),+].len()]
        }
        #[inline(always)]
        fn load(self, x: &Ints) -> Self::Words {
            // SAFETY: both are sixteen integers, and the copy needs no alignment.
            unsafe { std::mem::transmute::<Ints, Self::Words>(*x) }
        }
        #[inline(always)]
        fn ints(self, x: Self::Words) -> Ints {
            // SAFETY: both are sixteen integers.
            unsafe { std::mem::transmute::<Self::Words, Ints>(x) }
        }
        #[inline(always)]
        fn shift_left(self, x: Self::Words, bits: u32) -> Self::Words {
            // SAFETY: `self` proves that the processor has the instructions.
            unsafe { [$($left(x[$part], $splat(bits as i32))),+] }
        }
        #[inline(always)]
        fn shift_right(self, x: Self::Words, bits: u32) -> Self::Words {
            // SAFETY: `self` proves that the processor has the instructions.
            unsafe { [$($right(x[$part], $splat(bits as i32))),+] }
        }
        #[inline(always)]
        fn to_floats(self, x: Self::Words) -> Vector<Self> {
            // SAFETY: `self` proves that the processor has the instruction.
            unsafe { [$($to_floats(x[$part])),+] }
        }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use lanewise_integers;
