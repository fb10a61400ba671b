//! Implements the integer SIMD operations with Arm's NEON, both for processors that have the `sdot` instruction (a dot
//! product of bytes) and for those that lack it.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{IntegerKernel, Integers, Vector, lanewise_integers};
use crate::kernels::simd::arm::Neon;
use crate::kernels::simd::{Ints, LANES};

#[derive(Clone, Copy)]
struct NeonIntegers<const HAS_DOT: bool>;

#[target_feature(enable = "dotprod")]
pub fn with_dot(kernel: impl IntegerKernel) {
    kernel.run(NeonIntegers::<true>);
}

pub fn without_dot(kernel: impl IntegerKernel) {
    kernel.run(NeonIntegers::<false>);
}

/// Adds the dot product of each four signed bytes of `a` and `b` to the matching lane of `sums`. It uses inline
/// assembly, because Rust has no stable intrinsic for the `sdot` instruction yet.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: `sdot` is part of the `dotprod` feature that this function enables, and it touches only the registers
    // that are named here.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

#[inline]
#[target_feature(enable = "neon")]
fn shift_right(x: int32x4_t, bits: int32x4_t) -> int32x4_t {
    vreinterpretq_s32_u32(vshlq_u32(vreinterpretq_u32_s32(x), vnegq_s32(bits)))
}

impl<const HAS_DOT: bool> Integers for NeonIntegers<HAS_DOT> {
    type Floats = Neon;

    lanewise_integers!(
        int32x4_t, [0, 1, 2, 3], vdupq_n_s32, vshlq_s32, shift_right, vcvtq_f32_s32,
        and: vandq_s32, or: vorrq_s32, add: vaddq_s32, mul: vmulq_s32
    );

    #[inline(always)]
    fn floats(self) -> Neon {
        Neon
    }
    #[inline(always)]
    fn f16_to_floats(self, x: Self::Words) -> Vector<Self> {
        // SAFETY: every 64-bit Arm processor supports these NEON instructions.
        x.map(|x| unsafe { vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(x))) })
    }
    #[inline(always)]
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Self::Words; 4] {
        let mut words = [self.splat(0); 4];
        for part in 0..4 {
            // SAFETY: every 64-bit Arm processor supports these NEON instructions, and each load reads exactly the
            // sixteen bytes that `place` returns.
            let turned = unsafe {
                let [a, b, c, d] =
                    [0, 1, 2, 3].map(|row| vreinterpretq_s32_u8(vld1q_u8(place(4 * part + row).as_ptr())));
                let (even, odd) = (vzip1q_s32(a, c), vzip1q_s32(b, d));
                let (late_even, late_odd) = (vzip2q_s32(a, c), vzip2q_s32(b, d));
                [
                    vzip1q_s32(even, odd),
                    vzip2q_s32(even, odd),
                    vzip1q_s32(late_even, late_odd),
                    vzip2q_s32(late_even, late_odd),
                ]
            };
            for (word, turned) in words.iter_mut().zip(turned) {
                word[part] = turned;
            }
        }
        words
    }
    #[inline(always)]
    fn look_up(self, table: &[i8; LANES], x: Self::Words) -> Self::Words {
        // SAFETY: every 64-bit Arm processor supports these NEON instructions, and the load reads exactly the sixteen
        // bytes of `table`.
        x.map(|x| unsafe { vreinterpretq_s32_s8(vqtbl1q_s8(vld1q_s8(table.as_ptr()), vreinterpretq_u8_s32(x))) })
    }
    #[inline(always)]
    fn dot_small(self, sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words {
        self.dot_signed(sums, weights, x)
    }
    #[inline(always)]
    fn dot_signed(self, mut sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words {
        for (weights, x) in weights.into_iter().zip(x) {
            for (sum, weights) in sums.iter_mut().zip(weights) {
                // SAFETY: every 64-bit Arm processor supports NEON, and `HAS_DOT` is `true` only on a processor that
                // also supports `sdot`.
                *sum = unsafe {
                    let (weights, x) = (vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(vdupq_n_s32(x)));
                    if HAS_DOT {
                        sdot(*sum, weights, x)
                    } else {
                        // The sum of two byte products, each at most 128 × 127 in size, fits into 16 bits, so the
                        // pairwise addition can't overflow.
                        let low = vmull_s8(vget_low_s8(weights), vget_low_s8(x));
                        vpadalq_s16(*sum, vpaddq_s16(low, vmull_high_s8(weights, x)))
                    }
                };
            }
        }
        sums
    }
}
