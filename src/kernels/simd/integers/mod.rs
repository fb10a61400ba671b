//! Integer SIMD operations on sixteen lanes of 32 bits, for products of 8-bit numbers. A lane often contains four
//! packed bytes, and is then called a word. Integer sums are exact, so each instruction set may add the terms in any
//! order.

#[cfg(target_arch = "aarch64")]
mod arm;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::{Ints, Isa, LANES, Level, Portable, Simd};

/// The type of a vector of sixteen floats on the instruction set that `I` stands for.
pub type Vector<I> = <<I as Integers>::Floats as Simd>::Vector;

/// The integer SIMD operations of one instruction set. A value of an implementing type is created only if the processor
/// supports that instruction set, which makes the methods safe to call.
pub trait Integers: Copy {
    type Floats: Simd;
    type Words: Copy;
    /// The amount that the dot product `dot_signed` adds to every 8-bit weight before multiplying. The caller must
    /// correct the result for it. It is non-zero where the processor's instruction accepts only unsigned weights.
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
    /// Shifts each lane right by `bits`, and fills the vacated bits with zeros.
    fn shift_right(self, x: Self::Words, bits: u32) -> Self::Words;
    fn to_floats(self, x: Self::Words) -> Vector<Self>;
    /// Converts the lower 16 bits of each lane, read as an f16, to f32.
    fn f16_to_floats(self, x: Self::Words) -> Vector<Self>;

    /// Replaces each byte of `x` by the entry of `table` at that index. Every byte must be at most 15.
    fn look_up(self, table: &[i8; LANES], x: Self::Words) -> Self::Words;

    /// Reads four 32-bit words from each of the sixteen arrays that `place` returns, and transposes them. Lane `j` of
    /// the result's vector `i` is word `i` of `place(j)`.
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Self::Words; 4];

    /// Adds a dot product of eight bytes to each lane of `sums`: that lane's bytes in `weights`, which must be from 0
    /// to 63, times the signed bytes of `x`.
    fn dot_small(self, sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words;
    /// Adds a dot product of eight bytes to each lane of `sums`: that lane's bytes in `weights` times the bytes of `x`.
    /// Unlike in `dot_small`, the weights may be any signed bytes. No byte of `x` may be -128.
    fn dot_signed(self, sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words;

    /// Spreads the lowest four bits of each lane over the lane's four bytes: bit `i` becomes bit 4 of byte `i`. All
    /// other bits of the result are zero.
    #[inline(always)]
    fn spread_bits(self, x: Self::Words) -> Self::Words {
        self.and(self.mul(self.and(x, self.splat(15)), self.splat(0x0204_0810)), self.splat(0x1010_1010))
    }
}

/// An operation that is compiled once for every set of integer SIMD instructions. `run` and all the functions that it
/// calls must be `inline(always)`.
pub trait IntegerKernel {
    fn run<I: Integers>(self, simd: I);
}

impl Isa {
    /// Runs `kernel` with this instruction set's integer operations. It uses the processor's instructions for dot
    /// products of bytes, if there are any.
    pub fn run_integers(self, kernel: impl IntegerKernel) {
        match self.0 {
            Level::Portable => kernel.run(Portable),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 if is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512bw") => {
                // SAFETY: this `Isa` value comes only from `Isa::available`, which detected AVX-512 on this processor,
                // and the match guard has detected the VNNI and AVX-512BW extensions.
                unsafe { x86::with_vnni(kernel) }
            }
            // SAFETY: these `Isa` values come only from `Isa::available`, which detected either AVX2 or AVX-512 on this
            // processor, and AVX-512 includes AVX2.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => unsafe { x86::with_avx2(kernel) },
            // SAFETY: the match guard has detected that the processor supports `dotprod`.
            #[cfg(target_arch = "aarch64")]
            Level::Neon if std::arch::is_aarch64_feature_detected!("dotprod") => unsafe { arm::with_dot(kernel) },
            #[cfg(target_arch = "aarch64")]
            Level::Neon => arm::without_dot(kernel),
        }
    }
}

/// Implements the methods of [`Integers`] that treat each lane separately. The sixteen lanes are stored as an array of
/// native registers, whose indices the caller lists.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! lanewise_integers {
    ($register:ty, $parts:tt, $splat:path, $left:path, $right:path, $to_floats:path, $($name:ident: $op:path),+) => {
        lanewise_integers!(@unary $register, $parts, $splat, $left, $right, $to_floats);
        $(lanewise_integers!(@binary $parts, $name, $op);)+
    };
    (@binary [$($part:literal),+], $name:ident, $op:path) => {
        #[inline(always)]
        fn $name(self, a: Self::Words, b: Self::Words) -> Self::Words {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($op(a[$part], b[$part])),+] }
        }
    };
    (@unary $register:ty, [$($part:literal),+], $splat:path, $left:path, $right:path, $to_floats:path) => {
        type Words = [$register; [$($part),+].len()];

        #[inline(always)]
        fn splat(self, x: i32) -> Self::Words {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            [unsafe { $splat(x) }; [$($part),+].len()]
        }
        #[inline(always)]
        fn load(self, x: &Ints) -> Self::Words {
            // SAFETY: `Ints` and `Self::Words` both consist of sixteen 32-bit integers, and a transmute by value needs
            // no alignment.
            unsafe { std::mem::transmute::<Ints, Self::Words>(*x) }
        }
        #[inline(always)]
        fn ints(self, x: Self::Words) -> Ints {
            // SAFETY: `Self::Words` and `Ints` both consist of sixteen 32-bit integers.
            unsafe { std::mem::transmute::<Self::Words, Ints>(x) }
        }
        #[inline(always)]
        fn shift_left(self, x: Self::Words, bits: u32) -> Self::Words {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($left(x[$part], $splat(bits as i32))),+] }
        }
        #[inline(always)]
        fn shift_right(self, x: Self::Words, bits: u32) -> Self::Words {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($right(x[$part], $splat(bits as i32))),+] }
        }
        #[inline(always)]
        fn to_floats(self, x: Self::Words) -> Vector<Self> {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($to_floats(x[$part])),+] }
        }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use lanewise_integers;
