//! The integer operations on NEON, with and without its dot products of bytes.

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

/// Rust has no stable intrinsic for this instruction yet.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: the instruction belongs to this function's feature, and touches only these registers.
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
        // SAFETY: every 64-bit Arm processor has the instructions.
        x.map(|x| unsafe { vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(x))) })
    }
    #[inline(always)]
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Self::Words; 4] {
        let mut words = [self.splat(0); 4];
        for part in 0..4 {
            // SAFETY: every 64-bit Arm processor has the instructions, and each load reads one place's sixteen bytes.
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
        // SAFETY: every 64-bit Arm processor has the instructions, and the load reads the table's sixteen bytes.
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
                // SAFETY: `self` proves that the processor has the instructions.
                *sum = unsafe {
                    let (weights, x) = (vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(vdupq_n_s32(x)));
                    if HAS_DOT {
                        sdot(*sum, weights, x)
                    } else {
                        // Two products of at most 128 × 127 fit into 16 bits.
                        let low = vmull_s8(vget_low_s8(weights), vget_low_s8(x));
                        vpadalq_s16(*sum, vpaddq_s16(low, vmull_high_s8(weights, x)))
                    }
                };
            }
        }
        sums
    }
}
