//! Implements the integer SIMD operations for AVX2, and for AVX-512 with VNNI, its extension for dot products of bytes.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{IntegerKernel, Integers, Vector, lanewise_integers};
use crate::kernels::simd::x86::{Avx2, Avx512};
use crate::kernels::simd::{Ints, LANES};

#[derive(Clone, Copy)]
struct Vnni;

#[target_feature(enable = "avx2,fma,f16c")]
pub fn with_avx2(kernel: impl IntegerKernel) {
    kernel.run(Avx2);
}

#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
pub fn with_vnni(kernel: impl IntegerKernel) {
    kernel.run(Vnni);
}

/// Transposes 4 × 4 matrices of 32-bit words. Each of the four registers in `$rows` has one row of every matrix, with
/// 128 bits for each matrix.
macro_rules! transpose_squares {
    ($rows:expr, $low_32:ident, $high_32:ident, $low_64:ident, $high_64:ident) => {{
        let [a, b, c, d] = $rows;
        let (low, lower, high, higher) = ($low_32(a, b), $low_32(c, d), $high_32(a, b), $high_32(c, d));
        [$low_64(low, lower), $high_64(low, lower), $low_64(high, higher), $high_64(high, higher)]
    }};
}

impl Integers for Avx2 {
    type Floats = Self;

    lanewise_integers!(
        __m256i, [0, 1], _mm256_set1_epi32, _mm256_sllv_epi32, _mm256_srlv_epi32, _mm256_cvtepi32_ps,
        and: _mm256_and_si256, or: _mm256_or_si256, add: _mm256_add_epi32, mul: _mm256_mullo_epi32
    );

    #[inline(always)]
    fn floats(self) -> Self {
        self
    }
    #[inline(always)]
    fn f16_to_floats(self, x: Self::Words) -> Vector<Self> {
        let [first, second] = self.and(x, self.splat(0xFFFF));
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        unsafe {
            let halves = _mm256_permute4x64_epi64::<0xD8>(_mm256_packus_epi32(first, second));
            [_mm256_cvtph_ps(_mm256_castsi256_si128(halves)), _mm256_cvtph_ps(_mm256_extracti128_si256::<1>(halves))]
        }
    }
    #[inline(always)]
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Self::Words; 4] {
        let mut words = [self.splat(0); 4];
        for half in 0..2 {
            let mut rows = [self.splat(0)[0]; 4];
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            let turned = unsafe {
                for (index, row) in rows.iter_mut().enumerate() {
                    *row = _mm256_set_m128i(cast(*place(8 * half + index + 4)), cast(*place(8 * half + index)));
                }
                transpose_squares!(
                    rows,
                    _mm256_unpacklo_epi32,
                    _mm256_unpackhi_epi32,
                    _mm256_unpacklo_epi64,
                    _mm256_unpackhi_epi64
                )
            };
            for (word, turned) in words.iter_mut().zip(turned) {
                word[half] = turned;
            }
        }
        words
    }
    #[inline(always)]
    fn look_up(self, table: &[i8; LANES], [first, second]: Self::Words) -> Self::Words {
        let table = cast([*table; 2]);
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        unsafe { [_mm256_shuffle_epi8(table, first), _mm256_shuffle_epi8(table, second)] }
    }
    #[inline(always)]
    fn dot_small(self, mut sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words {
        for (half, sum) in sums.iter_mut().enumerate() {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe {
                let first = _mm256_maddubs_epi16(weights[0][half], _mm256_set1_epi32(x[0]));
                let second = _mm256_maddubs_epi16(weights[1][half], _mm256_set1_epi32(x[1]));
                // The sum of four byte products, each at most 63 × 127 in size, fits into 16 bits, so the 16-bit
                // addition can't overflow.
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(_mm256_add_epi16(first, second), _mm256_set1_epi16(1)));
            }
        }
        sums
    }
    #[inline(always)]
    fn dot_signed(self, mut sums: Self::Words, weights: [Self::Words; 2], x: [i32; 2]) -> Self::Words {
        for (weights, x) in weights.into_iter().zip(x) {
            for (sum, weights) in sums.iter_mut().zip(weights) {
                // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions
                // used here.
                unsafe {
                    // The `maddubs` instruction multiplies unsigned bytes by signed bytes. So it gets the weights'
                    // absolute values, and each weight's sign is applied to the matching byte of `x`.
                    let signed = _mm256_sign_epi8(_mm256_set1_epi32(x), weights);
                    let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights), signed);
                    *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                }
            }
        }
        sums
    }
}

impl Integers for Vnni {
    type Floats = Avx512;
    const SIGNED_EXCESS: i32 = 128;

    lanewise_integers!(
        __m512i, [0], _mm512_set1_epi32, _mm512_sllv_epi32, _mm512_srlv_epi32, _mm512_cvtepi32_ps,
        and: _mm512_and_si512, or: _mm512_or_si512, add: _mm512_add_epi32, mul: _mm512_mullo_epi32
    );

    #[inline(always)]
    fn floats(self) -> Avx512 {
        Avx512
    }
    #[inline(always)]
    fn f16_to_floats(self, [x]: Self::Words) -> Vector<Self> {
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        [unsafe { _mm512_cvtph_ps(_mm512_cvtepi32_epi16(x)) }]
    }
    #[inline(always)]
    fn transpose<'a>(self, place: impl Fn(usize) -> &'a [u8; LANES]) -> [Self::Words; 4] {
        let mut rows = [self.splat(0)[0]; 4];
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        let [a, b, c, d] = unsafe {
            for (index, row) in rows.iter_mut().enumerate() {
                *row = _mm512_castsi128_si512(cast(*place(index)));
                *row = _mm512_inserti32x4::<1>(*row, cast(*place(index + 4)));
                *row = _mm512_inserti32x4::<2>(*row, cast(*place(index + 8)));
                *row = _mm512_inserti32x4::<3>(*row, cast(*place(index + 12)));
            }
            transpose_squares!(
                rows,
                _mm512_unpacklo_epi32,
                _mm512_unpackhi_epi32,
                _mm512_unpacklo_epi64,
                _mm512_unpackhi_epi64
            )
        };
        [[a], [b], [c], [d]]
    }
    #[inline(always)]
    fn look_up(self, table: &[i8; LANES], [x]: Self::Words) -> Self::Words {
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        [unsafe { _mm512_shuffle_epi8(cast([*table; 4]), x) }]
    }
    #[inline(always)]
    fn dot_small(self, [sums]: Self::Words, [[first], [second]]: [Self::Words; 2], x: [i32; 2]) -> Self::Words {
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        unsafe {
            let sums = _mm512_dpbusd_epi32(sums, first, _mm512_set1_epi32(x[0]));
            [_mm512_dpbusd_epi32(sums, second, _mm512_set1_epi32(x[1]))]
        }
    }
    #[inline(always)]
    fn dot_signed(self, sums: Self::Words, [[first], [second]]: [Self::Words; 2], x: [i32; 2]) -> Self::Words {
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        let unsigned = unsafe {
            let signs = _mm512_set1_epi8(i8::MIN);
            [[_mm512_xor_si512(first, signs)], [_mm512_xor_si512(second, signs)]]
        };
        self.dot_small(sums, unsigned, x)
    }
    #[inline(always)]
    fn spread_bits(self, [x]: Self::Words) -> Self::Words {
        let mut table = [0; LANES];
        for (bits, spread) in table.iter_mut().enumerate() {
            *spread = (bits as i32 * 0x0204_0810) & 0x1010_1010;
        }
        // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
        // here.
        [unsafe { _mm512_permutexvar_epi32(x, cast(table)) }]
    }
}
