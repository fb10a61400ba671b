//! The product of GGUF weights and a single input row whose sums aren't split. Each weight is multiplied as soon as it
//! is decoded, without going through a buffer.

use std::marker::PhantomData;

use super::format::{Format, for_each_group};
use super::matrix::BlockRows;
use super::types::ForFormat;
use crate::kernels::simd::{Isa, Kernel, Lanes, Simd};

const AHEAD_BYTES: usize = 2048;

/// One thread's share of a matrix product with a single input row, `x`. It multiplies `x` by the weights in `part`, and
/// fills `out` with consecutive outputs, starting at output `first`.
pub struct LoneRow<'a> {
    pub isa: Isa,
    pub part: &'a BlockRows,
    pub first: usize,
    pub x: &'a [Lanes],
    pub out: &'a mut [f32],
}

impl ForFormat for LoneRow<'_> {
    type Output = ();

    fn run<F: Format>(self) {
        self.isa.run(As::<F>(self, PhantomData));
    }
}

struct As<'a, F>(LoneRow<'a>, PhantomData<F>);

impl<F: Format> Kernel for As<'_, F> {
    /// Computes two outputs of the matrix product at a time, one from each half of `out`. Reading weights from two
    /// places gets more memory bandwidth than reading from one, and the processor can work on one running sum while the
    /// other sum waits for its previous addition.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let LoneRow { part, first, x, out, .. } = self.0;
        let x: &[[Lanes; 2]] = x.as_chunks().0;
        let half = out.len().div_ceil(2);
        for output in 0..half {
            let other = (half + output).min(out.len() - 1);
            let rows = (part.row(first + output), part.row(first + other));
            let blocks = rows.0.chunks_exact(F::BYTES).zip(rows.1.chunks_exact(F::BYTES));
            let mut sums = [simd.splat(0.0); 2];
            for ((upper, lower), x) in blocks.zip(x.chunks_exact(F::GROUPS)) {
                for line in 0..F::BYTES.div_ceil(64) {
                    simd.prefetch_near(upper.as_ptr().wrapping_add(AHEAD_BYTES + 64 * line));
                    simd.prefetch_near(lower.as_ptr().wrapping_add(AHEAD_BYTES + 64 * line));
                }
                for_each_group!(F, group => {
                    let (early, late) = (simd.load(&x[group][0]), simd.load(&x[group][1]));
                    let [first, second] = F::group(simd, upper, group);
                    sums[0] = simd.fma(late, second, simd.fma(early, first, sums[0]));
                    let [first, second] = F::group(simd, lower, group);
                    sums[1] = simd.fma(late, second, simd.fma(early, first, sums[1]));
                });
            }
            // Add each sum to 0, which turns -0 into 0, so that the bits match those of the many-row product in
            // `tiles.rs`.
            [out[output], out[other]] = [0.0 + simd.sum(sums[0]), 0.0 + simd.sum(sums[1])];
        }
    }
}
