//! Provides SIMD vectors of sixteen floats on every instruction set, whatever the width of its registers. Kernels are
//! written once, against the [`Simd`] trait.

mod integers;

use anyhow::{Result, bail};

pub use self::integers::{IntegerKernel, Integers, Vector};

pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];
/// The bits of sixteen f16 values.
pub type Halves = [u16; LANES];
/// Sixteen 32-bit lanes, each of which has the bits of two bf16 values.
pub type Pairs = [u32; LANES];
/// Sixteen 32-bit integers, one for each SIMD lane. They are the intermediate form when the bytes of quantised weights
/// are decoded into floats.
pub type Ints = [i32; LANES];
const HIGH_HALF: u32 = 0xFFFF_0000;

/// The floating-point SIMD operations of one instruction set. A value of an implementing type is created only if the
/// processor supports that instruction set, which makes the methods safe to call.
pub trait Simd: Copy {
    type Vector: Copy;
    /// `true` if this instruction set has enough registers for the largest inner loop of the matrix product, which
    /// keeps four vectors of running sums for each of six input rows.
    const WIDE: bool = false;

    fn splat(self, x: f32) -> Self::Vector;
    fn load(self, x: &Lanes) -> Self::Vector;
    fn lanes(self, x: Self::Vector) -> Lanes;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Computes the fused multiply-add `a * b + c` in each lane, with a single rounding.
    fn fma(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    #[inline(always)]
    fn load_f16(self, x: &Halves) -> Self::Vector {
        self.load(&x.map(|bits| half::f16::from_bits(bits).to_f32()))
    }

    #[inline(always)]
    fn load_bf16(self, x: &Pairs, is_high: bool) -> Self::Vector {
        let mut lanes = [0.0; LANES];
        for (lane, bits) in lanes.iter_mut().zip(x) {
            *lane = f32::from_bits(if is_high { bits & HIGH_HALF } else { bits << 16 });
        }
        self.load(&lanes)
    }

    /// Converts the f16 with these bits to f32, and returns a vector with that value in every lane.
    #[inline(always)]
    fn splat_f16(self, bits: u16) -> Self::Vector {
        self.splat(half::f16::from_bits(bits).to_f32_const())
    }

    /// Widens each of sixteen bytes to a 32-bit integer, reading the bytes as signed if `is_signed` is set.
    #[inline(always)]
    fn widen(self, bytes: &[u8; LANES], is_signed: bool) -> Ints {
        let mut ints = [0; LANES];
        for (int, &byte) in ints.iter_mut().zip(bytes) {
            *int = if is_signed { i32::from(byte as i8) } else { i32::from(byte) };
        }
        ints
    }

    /// Looks up both 4-bit halves of each byte in `table`. The first array has the entries for the low four bits, and
    /// the second has those for the high four bits.
    #[inline(always)]
    fn look_up_nibbles(self, table: &[i8; LANES], bytes: &[u8; LANES]) -> [[u8; LANES]; 2] {
        [0, 4].map(|shift| bytes.map(|byte| table[usize::from(byte >> shift & 15)] as u8))
    }

    /// In each lane, extracts `count` bits of `x` starting at bit `from`, shifts them to start at bit `to`, and ORs
    /// them into `onto`.
    #[inline(always)]
    fn bits(self, x: Ints, from: u32, count: u32, to: u32, mut onto: Ints) -> Ints {
        for (onto, x) in onto.iter_mut().zip(x) {
            *onto |= (x >> from & ((1 << count) - 1)) << to;
        }
        onto
    }

    #[inline(always)]
    fn floats(self, x: Ints) -> Self::Vector {
        let mut lanes = [0.0; LANES];
        for (lane, x) in lanes.iter_mut().zip(x) {
            *lane = x as f32;
        }
        self.load(&lanes)
    }

    /// Transposes a 16 × 16 matrix from `from` to `into`, so that lane `j` of vector `i` becomes lane `i` of vector
    /// `j`. In both slices, the sixteen vectors lie `pitch` elements apart.
    #[inline(always)]
    fn transpose(self, from: &[Lanes], into: &mut [Lanes], pitch: usize) {
        for lane in 0..LANES {
            into[lane * pitch] = std::array::from_fn(|vector| from[vector * pitch][lane]);
        }
    }

    /// Returns the sum of the sixteen lanes of `x`. The order is fixed: the upper half of the lanes is added to the
    /// lower half, four times over.
    #[inline(always)]
    fn sum(self, x: Self::Vector) -> f32 {
        let mut x = self.lanes(x);
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                x[lane] += x[lane + half];
            }
        }
        x[0]
    }

    /// Returns the `sum` of each of the sixteen vectors `vector(0)` to `vector(15)`. Each vector is computed only when
    /// it is needed, so that few registers are in use. Instruction sets that can shuffle lanes add up several vectors
    /// at once.
    #[inline(always)]
    fn sums(self, vector: impl Fn(usize) -> Self::Vector) -> Lanes {
        let mut sums = [0.0; LANES];
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum = self.sum(vector(index));
        }
        sums
    }

    /// Prefetches the memory at an address into the second-level cache. This is only a hint to the processor, so the
    /// address needn't be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    /// Prefetches the memory at an address into the first-level cache.
    #[inline(always)]
    fn prefetch_near(self, _address: *const u8) {}
}

/// An operation that is compiled once for every instruction set. `run` and all the functions that it calls must be
/// `inline(always)`. Plain loops in them are then vectorised too, and still give the same bits, because Rust never
/// reorders floating-point operations.
pub trait Kernel {
    fn run<S: Simd>(self, simd: S);
}

/// A SIMD instruction set that the running processor supports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Level {
    #[default]
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Isa {
    /// Returns the instruction sets that this processor supports, from the slowest to the fastest.
    pub fn available() -> Vec<Self> {
        let levels = [
            (Level::Portable, true),
            #[cfg(target_arch = "x86_64")]
            (
                Level::Avx2,
                is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c"),
            ),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, is_x86_feature_detected!("avx512f")),
            #[cfg(target_arch = "aarch64")]
            (Level::Neon, true),
        ];
        levels.into_iter().filter(|&(_, present)| present).map(|(level, _)| Self(level)).collect()
    }

    /// Returns the instruction set that the environment variable `NEARTIE_SIMD` names, or the fastest one if the
    /// variable is unset or empty. It fails if the processor lacks the named set.
    pub fn from_env() -> Result<Self> {
        let available = Self::available();
        let wanted = std::env::var("NEARTIE_SIMD").unwrap_or_default();
        match available.iter().rfind(|isa| wanted.is_empty() || isa.name() == wanted) {
            Some(isa) => Ok(*isa),
            None => {
                let names: Vec<String> = available.iter().map(|isa| isa.name()).collect();
                bail!("NEARTIE_SIMD is {wanted}, but this processor has only: {}", names.join(", "))
            }
        }
    }

    pub fn name(self) -> String {
        format!("{:?}", self.0).to_lowercase()
    }

    /// Returns `true` for AVX-512, the only instruction set with enough registers for the kernels' largest inner loops.
    /// The constant [`Simd::WIDE`] gives the same answer at compile time.
    pub fn is_wide(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == Level::Avx512;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    pub fn run(self, kernel: impl Kernel) {
        match self.0 {
            Level::Portable => kernel.run(Portable),
            // SAFETY: this `Isa` value comes only from `Isa::available`, which detected AVX2, FMA and F16C on this
            // processor.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::with_avx2(kernel) },
            // SAFETY: this `Isa` value comes only from `Isa::available`, which detected AVX-512 on this processor.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::with_avx512(kernel) },
            #[cfg(target_arch = "aarch64")]
            Level::Neon => kernel.run(arm::Neon),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    type Vector = Lanes;

    #[inline(always)]
    fn splat(self, x: f32) -> Lanes {
        [x; LANES]
    }
    #[inline(always)]
    fn load(self, x: &Lanes) -> Lanes {
        *x
    }
    #[inline(always)]
    fn lanes(self, x: Lanes) -> Lanes {
        x
    }
    #[inline(always)]
    fn add(self, a: Lanes, b: Lanes) -> Lanes {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }
    #[inline(always)]
    fn mul(self, a: Lanes, b: Lanes) -> Lanes {
        std::array::from_fn(|lane| a[lane] * b[lane])
    }
    #[inline(always)]
    fn fma(self, a: Lanes, b: Lanes, c: Lanes) -> Lanes {
        std::array::from_fn(|lane| a[lane].mul_add(b[lane], c[lane]))
    }
}

/// Implements the methods of [`Simd`] that treat each lane separately. The sixteen lanes are stored as an array of
/// native registers, whose indices the caller lists.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! lanewise {
    ($register:ty, [$($part:literal),+], $splat:path, $add:path, $mul:path, $fma:expr) => {
        type Vector = [$register; [$($part),+].len()];

        #[inline(always)]
        fn splat(self, x: f32) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            [unsafe { $splat(x) }; [$($part),+].len()]
        }
        #[inline(always)]
        fn load(self, x: &Lanes) -> Self::Vector {
            // SAFETY: `Lanes` and `Self::Vector` both consist of sixteen floats, and a transmute by value needs no
            // alignment.
            unsafe { std::mem::transmute::<Lanes, Self::Vector>(*x) }
        }
        #[inline(always)]
        fn lanes(self, x: Self::Vector) -> Lanes {
            // SAFETY: `Self::Vector` and `Lanes` both consist of sixteen floats.
            unsafe { std::mem::transmute::<Self::Vector, Lanes>(x) }
        }
        #[inline(always)]
        fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($add(a[$part], b[$part])),+] }
        }
        #[inline(always)]
        fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($mul(a[$part], b[$part])),+] }
        }
        #[inline(always)]
        fn fma(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [$($fma(a[$part], b[$part], c[$part])),+] }
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{HIGH_HALF, Halves, Ints, Kernel, Lanes, Pairs, Simd};

    /// Does one step of summing the lanes of two vectors at once. It shuffles `$a` and `$b` together twice, with the
    /// masks `$lower` and `$upper`, and adds the two results.
    macro_rules! fold {
        ($add:ident, $shuffle:ident, $lower:literal, $upper:literal; $a:expr, $b:expr) => {{
            let a = $a;
            let b = $b;
            $add($shuffle::<$lower>(a, b), $shuffle::<$upper>(a, b))
        }};
    }

    #[derive(Clone, Copy)]
    pub(super) struct Avx2;

    #[derive(Clone, Copy)]
    pub(super) struct Avx512;

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn with_avx2(kernel: impl Kernel) {
        kernel.run(Avx2);
    }

    #[target_feature(enable = "avx512f")]
    pub fn with_avx512(kernel: impl Kernel) {
        kernel.run(Avx512);
    }

    impl Simd for Avx2 {
        lanewise!(__m256, [0, 1], _mm256_set1_ps, _mm256_add_ps, _mm256_mul_ps, _mm256_fmadd_ps);

        #[inline(always)]
        fn splat_f16(self, bits: u16) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            [unsafe { _mm256_cvtph_ps(_mm_set1_epi16(bits as i16)) }; 2]
        }
        #[inline(always)]
        fn widen(self, bytes: &[u8; 16], is_signed: bool) -> Ints {
            let [low, high]: [i64; 2] = bytemuck::cast(*bytes);
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            bytemuck::cast(unsafe {
                let (low, high) = (_mm_cvtsi64_si128(low), _mm_cvtsi64_si128(high));
                match is_signed {
                    true => [_mm256_cvtepi8_epi32(low), _mm256_cvtepi8_epi32(high)],
                    false => [_mm256_cvtepu8_epi32(low), _mm256_cvtepu8_epi32(high)],
                }
            })
        }
        #[inline(always)]
        fn look_up_nibbles(self, table: &[i8; 16], bytes: &[u8; 16]) -> [[u8; 16]; 2] {
            let (table, bytes) = (bytemuck::cast(*table), bytemuck::cast(*bytes));
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            bytemuck::cast(unsafe {
                let low = _mm_and_si128(bytes, _mm_set1_epi8(15));
                let high = _mm_and_si128(_mm_srli_epi16::<4>(bytes), _mm_set1_epi8(15));
                [_mm_shuffle_epi8(table, low), _mm_shuffle_epi8(table, high)]
            })
        }
        #[inline(always)]
        fn bits(self, x: Ints, from: u32, count: u32, to: u32, onto: Ints) -> Ints {
            let x: [__m256i; 2] = bytemuck::cast(x);
            let mut onto: [__m256i; 2] = bytemuck::cast(onto);
            for (onto, x) in onto.iter_mut().zip(x) {
                // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions
                // used here.
                unsafe {
                    let low = _mm256_srlv_epi32(x, _mm256_set1_epi32(from as i32));
                    let field = _mm256_and_si256(low, _mm256_set1_epi32((1 << count) - 1));
                    *onto = _mm256_or_si256(*onto, _mm256_sllv_epi32(field, _mm256_set1_epi32(to as i32)));
                }
            }
            bytemuck::cast(onto)
        }
        #[inline(always)]
        fn floats(self, x: Ints) -> Self::Vector {
            let [low, high]: [__m256i; 2] = bytemuck::cast(x);
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [_mm256_cvtepi32_ps(low), _mm256_cvtepi32_ps(high)] }
        }
        #[inline(always)]
        fn transpose(self, from: &[Lanes], into: &mut [Lanes], pitch: usize) {
            assert!(pitch <= from.len() && 15 * pitch < from.len().min(into.len()));
            let (from, into) = (from.as_ptr().cast::<f32>(), into.as_mut_ptr().cast::<f32>());
            let at = |vector: usize, lane: usize| 16 * pitch * vector + lane;
            for first in [0, 8] {
                for lane in [0, 4, 8, 12] {
                    // SAFETY: an `Avx2` value is created only on a processor that supports these instructions, and the
                    // assertion above keeps all sixteen vectors of both slices in bounds.
                    unsafe {
                        // Each register is loaded with one row from each of two 4 × 4 submatrices, so that both
                        // submatrices are transposed at once.
                        let a = _mm256_loadu2_m128(from.add(at(first + 4, lane)), from.add(at(first, lane)));
                        let b = _mm256_loadu2_m128(from.add(at(first + 5, lane)), from.add(at(first + 1, lane)));
                        let c = _mm256_loadu2_m128(from.add(at(first + 6, lane)), from.add(at(first + 2, lane)));
                        let d = _mm256_loadu2_m128(from.add(at(first + 7, lane)), from.add(at(first + 3, lane)));
                        let (low, lower) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                        let (high, higher) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                        _mm256_storeu_ps(into.add(at(lane, first)), _mm256_shuffle_ps::<0x44>(low, lower));
                        _mm256_storeu_ps(into.add(at(lane + 1, first)), _mm256_shuffle_ps::<0xEE>(low, lower));
                        _mm256_storeu_ps(into.add(at(lane + 2, first)), _mm256_shuffle_ps::<0x44>(high, higher));
                        _mm256_storeu_ps(into.add(at(lane + 3, first)), _mm256_shuffle_ps::<0xEE>(high, higher));
                    }
                }
            }
        }

        #[inline(always)]
        fn load_f16(self, x: &Halves) -> Self::Vector {
            let [low, high]: [__m128i; 2] = bytemuck::cast(*x);
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)] }
        }
        #[inline(always)]
        fn load_bf16(self, x: &Pairs, is_high: bool) -> Self::Vector {
            // Each 32-bit lane has two bf16 values, and these shuffle masks widen either the lower or the upper one to
            // f32. Choosing the mask by index avoids a branch in the caller's loop. A mask byte of 0x80 produces a zero
            // byte.
            static BYTES: [[u32; 4]; 2] = [
                [0x0100_8080, 0x0504_8080, 0x0908_8080, 0x0D0C_8080],
                [0x0302_8080, 0x0706_8080, 0x0B0A_8080, 0x0F0E_8080],
            ];
            let bytes = bytemuck::cast([BYTES[usize::from(is_high)]; 2]);
            let [first, second]: [__m256i; 2] = bytemuck::cast(*x);
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            bytemuck::cast(unsafe { [_mm256_shuffle_epi8(first, bytes), _mm256_shuffle_epi8(second, bytes)] })
        }
        #[inline(always)]
        fn sum(self, x: Self::Vector) -> f32 {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe {
                let x = _mm256_add_ps(x[0], x[1]);
                let x = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps::<1>(x));
                let x = _mm_add_ps(x, _mm_movehl_ps(x, x));
                _mm_cvtss_f32(_mm_add_ss(x, _mm_movehdup_ps(x)))
            }
        }
        #[inline(always)]
        fn sums(self, vector: impl Fn(usize) -> Self::Vector) -> Lanes {
            let mut sums = self.splat(0.0);
            for (half, sums) in sums.iter_mut().enumerate() {
                let mut fours = [*sums; 4];
                // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions
                // used here.
                unsafe {
                    for (index, four) in fours.iter_mut().enumerate() {
                        let [a, b] = vector(8 * half + index);
                        let first = _mm256_add_ps(a, b);
                        let [c, d] = vector(8 * half + index + 4);
                        let second = _mm256_add_ps(c, d);
                        *four = fold!(_mm256_add_ps, _mm256_permute2f128_ps, 0x20, 0x31; first, second);
                    }
                    let first = fold!(_mm256_add_ps, _mm256_shuffle_ps, 0x44, 0xEE; fours[0], fours[1]);
                    let second = fold!(_mm256_add_ps, _mm256_shuffle_ps, 0x44, 0xEE; fours[2], fours[3]);
                    *sums = fold!(_mm256_add_ps, _mm256_shuffle_ps, 0x88, 0xDD; first, second);
                }
            }
            self.lanes(sums)
        }
        #[inline(always)]
        fn prefetch(self, address: *const u8) {
            // SAFETY: a prefetch is only a hint. It reads no value and never faults, whatever the address.
            unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
        }
        #[inline(always)]
        fn prefetch_near(self, address: *const u8) {
            // SAFETY: a prefetch is only a hint. It reads no value and never faults, whatever the address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
        }
    }

    // Every processor with AVX-512 also has AVX2, so these methods may call those of `Avx2`.
    impl Simd for Avx512 {
        const WIDE: bool = true;
        lanewise!(__m512, [0], _mm512_set1_ps, _mm512_add_ps, _mm512_mul_ps, _mm512_fmadd_ps);

        #[inline(always)]
        fn splat_f16(self, bits: u16) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            [unsafe { _mm512_cvtph_ps(_mm256_set1_epi16(bits as i16)) }]
        }
        #[inline(always)]
        fn widen(self, bytes: &[u8; 16], is_signed: bool) -> Ints {
            let bytes = bytemuck::cast(*bytes);
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            bytemuck::cast(unsafe { if is_signed { _mm512_cvtepi8_epi32(bytes) } else { _mm512_cvtepu8_epi32(bytes) } })
        }
        #[inline(always)]
        fn bits(self, x: Ints, from: u32, count: u32, to: u32, onto: Ints) -> Ints {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            bytemuck::cast(unsafe {
                let low = _mm512_srlv_epi32(bytemuck::cast(x), _mm512_set1_epi32(from as i32));
                let field = _mm512_and_si512(low, _mm512_set1_epi32((1 << count) - 1));
                _mm512_or_si512(bytemuck::cast(onto), _mm512_sllv_epi32(field, _mm512_set1_epi32(to as i32)))
            })
        }
        #[inline(always)]
        fn floats(self, x: Ints) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            [unsafe { _mm512_cvtepi32_ps(bytemuck::cast(x)) }]
        }
        #[inline(always)]
        fn look_up_nibbles(self, table: &[i8; 16], bytes: &[u8; 16]) -> [[u8; 16]; 2] {
            Avx2.look_up_nibbles(table, bytes)
        }
        #[inline(always)]
        fn transpose(self, from: &[Lanes], into: &mut [Lanes], pitch: usize) {
            Avx2.transpose(from, into, pitch);
        }

        #[inline(always)]
        fn load_f16(self, x: &Halves) -> Self::Vector {
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe { [_mm512_cvtph_ps(bytemuck::cast(*x))] }
        }
        #[inline(always)]
        fn load_bf16(self, x: &Pairs, is_high: bool) -> Self::Vector {
            // SAFETY: an `Avx512` value is created only on a processor that supports these instructions, and the load
            // needs no alignment.
            unsafe {
                let bits = _mm512_loadu_si512(x.as_ptr().cast());
                let high = _mm512_and_si512(bits, _mm512_set1_epi32(HIGH_HALF as i32));
                [_mm512_castsi512_ps(if is_high { high } else { _mm512_slli_epi32::<16>(bits) })]
            }
        }
        #[inline(always)]
        fn sum(self, x: Self::Vector) -> f32 {
            Avx2.sum(Avx2.load(&self.lanes(x)))
        }
        #[inline(always)]
        fn sums(self, vector: impl Fn(usize) -> Self::Vector) -> Lanes {
            let mut fours = [self.splat(0.0)[0]; 4];
            // SAFETY: a value of `self`'s type is created only on a processor that supports the SIMD instructions used
            // here.
            unsafe {
                for (index, four) in fours.iter_mut().enumerate() {
                    let [[a], [b], [c], [d]] =
                        [vector(index), vector(index + 4), vector(index + 8), vector(index + 12)];
                    let first = fold!(_mm512_add_ps, _mm512_shuffle_f32x4, 0x44, 0xEE; a, b);
                    let second = fold!(_mm512_add_ps, _mm512_shuffle_f32x4, 0x44, 0xEE; c, d);
                    *four = fold!(_mm512_add_ps, _mm512_shuffle_f32x4, 0x88, 0xDD; first, second);
                }
                let first = fold!(_mm512_add_ps, _mm512_shuffle_ps, 0x44, 0xEE; fours[0], fours[1]);
                let second = fold!(_mm512_add_ps, _mm512_shuffle_ps, 0x44, 0xEE; fours[2], fours[3]);
                self.lanes([fold!(_mm512_add_ps, _mm512_shuffle_ps, 0x88, 0xDD; first, second)])
            }
        }
        #[inline(always)]
        fn prefetch(self, address: *const u8) {
            Avx2.prefetch(address);
        }
        #[inline(always)]
        fn prefetch_near(self, address: *const u8) {
            Avx2.prefetch_near(address);
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use super::{Lanes, Simd};

    /// The NEON instruction set. It needs no run-time check, because every 64-bit Arm processor has it.
    #[derive(Clone, Copy)]
    pub struct Neon;

    impl Simd for Neon {
        lanewise!(float32x4_t, [0, 1, 2, 3], vdupq_n_f32, vaddq_f32, vmulq_f32, |a, b, c| vfmaq_f32(c, a, b));

        #[inline(always)]
        fn look_up_nibbles(self, table: &[i8; 16], bytes: &[u8; 16]) -> [[u8; 16]; 2] {
            // SAFETY: every 64-bit Arm processor supports these NEON instructions, and each load and each result is
            // exactly sixteen bytes.
            unsafe {
                let (table, bytes) = (vld1q_u8(table.as_ptr().cast()), vld1q_u8(bytes.as_ptr()));
                let halves =
                    [vqtbl1q_u8(table, vandq_u8(bytes, vdupq_n_u8(15))), vqtbl1q_u8(table, vshrq_n_u8::<4>(bytes))];
                std::mem::transmute::<[uint8x16_t; 2], [[u8; 16]; 2]>(halves)
            }
        }
    }
}
