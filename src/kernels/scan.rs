//! Vectorised loops over the f64 logits of a whole vocabulary, for the sampling code. Like the model's kernels, they
//! give the same bits on any instruction set.

use std::sync::LazyLock;

use super::simd::{Isa, Kernel, LANES, Simd};

/// The largest `gap` for which a token's softmax weight `exp(-gap)` is computed, where `gap` is how far its logit is
/// below the best, after the temperature. Beyond this limit, the weight is too small for an f64 that isn't subnormal.
const FARTHEST: f64 = 708.0;

/// Runs the closure `pass`, compiled for the processor's widest SIMD vectors so that its loops are vectorised, and
/// returns its result.
fn vectorised<T: Default>(pass: impl FnOnce() -> T) -> T {
    struct Pass<'a, F, T>(F, &'a mut T);

    impl<F: FnOnce() -> T, T> Kernel for Pass<'_, F, T> {
        #[inline(always)]
        fn run<S: Simd>(self, _: S) {
            *self.1 = self.0();
        }
    }

    static ISA: LazyLock<Isa> = LazyLock::new(|| Isa::from_env().unwrap_or_default());
    let mut result = T::default();
    ISA.run(Pass(pass, &mut result));
    result
}

/// Converts the logits to f64, or returns `None` if any logit isn't finite. Adding zero to each logit turns -0 into 0.
pub fn widen(logits: &[f32]) -> Option<Vec<f64>> {
    let is_finite = vectorised(
        #[inline(always)]
        || logits.iter().fold(true, |all, logit| all & logit.is_finite()),
    );
    is_finite.then(|| logits.iter().map(|&logit| f64::from(logit) + 0.0).collect())
}

/// Returns `period` maxima. Entry `r` is the largest of the logits whose index modulo `period` is `r`.
fn largest_by_remainder(logits: &[f64], period: usize) -> Vec<f64> {
    vectorised(
        #[inline(always)]
        || {
            let mut maxima = vec![f64::NEG_INFINITY; period];
            for group in logits.chunks(period) {
                for (most, &logit) in maxima.iter_mut().zip(group) {
                    *most = if logit > *most { logit } else { *most };
                }
            }
            maxima
        },
    )
}

pub fn largest(logits: &[f64]) -> f64 {
    largest_by_remainder(logits, 16 * LANES).into_iter().fold(f64::NEG_INFINITY, f64::max)
}

/// Returns a threshold that at least `count` of the logits reach, and usually only a few more than `count`.
pub fn floor_of_best(logits: &[f64], count: usize) -> f64 {
    *largest_by_remainder(logits, 4 * count).select_nth_unstable_by(count - 1, |a, b| b.total_cmp(a)).1
}

/// Returns every logit that is at least `floor`, together with its index.
pub fn at_least(logits: &[f64], floor: f64) -> Vec<(f64, u32)> {
    vectorised(
        #[inline(always)]
        || {
            let mut found = Vec::new();
            for (group, first) in logits.chunks(4 * LANES).zip((0..).step_by(4 * LANES)) {
                if group.iter().fold(false, |any, &logit| any | (logit >= floor)) {
                    found.extend(group.iter().copied().zip(first..).filter(|&(logit, _)| logit >= floor));
                }
            }
            found
        },
    )
}

pub fn count(logits: &[f64], holds: impl Fn(f64) -> bool) -> usize {
    vectorised(
        #[inline(always)]
        || {
            let mut count = 0usize;
            for &logit in logits {
                count = count.wrapping_add(holds(logit).into());
            }
            count
        },
    )
}

/// Returns two sums over the logits: the sum of `exp(-gap)` and the sum of `gap · exp(-gap)`, where `gap` is `(best -
/// logit) / temperature`.
pub fn softmax_sums(logits: &[f64], best: f64, temperature: f64) -> (f64, f64) {
    let scale = coldness(temperature);
    vectorised(
        #[inline(always)]
        || {
            let (whole, rest) = logits.as_chunks();
            let mut last = [f64::NEG_INFINITY; LANES];
            last[..rest.len()].copy_from_slice(rest);
            let mut totals = [0.0; LANES];
            let mut moments = [0.0; LANES];
            for group in whole.iter().chain((!rest.is_empty()).then_some(&last)) {
                for lane in 0..LANES {
                    let gap = (best - group[lane]) * scale;
                    let is_near = gap < FARTHEST;
                    let gap = if is_near { gap } else { 0.0 };
                    let weight = if is_near { exp(-gap) } else { 0.0 };
                    totals[lane] += weight;
                    moments[lane] += weight * gap;
                }
            }
            (totals.iter().sum(), moments.iter().sum())
        },
    )
}

/// Returns the sum of `exp(-gap) · (other_gap - gap)` over all tokens, which is part of a KL divergence. `gap` is how
/// far a token's entry in `logits` is below `best`, and `other_gap` is how far its entry in `others` is below
/// `other_best`.
pub fn weighted_excess(logits: &[f64], best: f64, others: &[f64], other_best: f64) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            let ((whole, rest), (other_whole, other_rest)) = (logits.as_chunks::<LANES>(), others.as_chunks::<LANES>());
            let (mut last, mut other_last) = ([best; LANES], [other_best; LANES]);
            last[..rest.len()].copy_from_slice(rest);
            other_last[..other_rest.len()].copy_from_slice(other_rest);
            for (group, other) in whole.iter().zip(other_whole).chain([(&last, &other_last)]) {
                for lane in 0..LANES {
                    let gap = best - group[lane];
                    let weight = exp(-(if gap < FARTHEST { gap } else { FARTHEST }));
                    sums[lane] += weight * (other_best - other[lane] - gap);
                }
            }
            sums.iter().sum()
        },
    )
}

/// Returns, for each temperature, the sum of `count * exp(-gap / temperature)` over the `(gap, count)` pairs in
/// `terms`.
pub fn totals_by_temperature(terms: impl Iterator<Item = (f64, f64)>, temperatures: &[f64]) -> Vec<f64> {
    let scales: Vec<f64> = temperatures.iter().copied().map(coldness).collect();
    vectorised(
        #[inline(always)]
        || {
            let mut totals = vec![0.0; scales.len()];
            for (gap, count) in terms {
                for (total, scale) in totals.iter_mut().zip(&scales) {
                    let gap = gap * scale;
                    *total += count * exp(-(if gap < FARTHEST / 2.0 { gap } else { FARTHEST / 2.0 }));
                }
            }
            totals
        },
    )
}

/// Returns `1 / temperature`, capped at the largest finite f64. The result is multiplied by differences between logits,
/// and the cap makes a difference of zero give zero and not NaN.
fn coldness(temperature: f64) -> f64 {
    temperature.recip().min(f64::MAX)
}

/// Computes e^x for `x` from `-FARTHEST` to 0. It has no function call or branch, so that loops which use it can be
/// vectorised.
#[inline(always)]
fn exp(x: f64) -> f64 {
    /// This is 1.5 · 2⁵². Adding it to a small f64 rounds that number to the nearest integer, which is then in the low
    /// bits of the sum.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    const LN_2_HIGH: f64 = 2_977_044_471.0 / 4_294_967_296.0;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let n = shifted - ROUNDER;
    let r = (x - n * LN_2_HIGH) - n * LN_2_LOW;
    // Approximate e^r by its [6/6] Padé approximant, (even + odd) / (even − odd), where `even` and `odd` collect the
    // even and odd powers of `r`.
    let square = r * r;
    let even = 665_280.0 + square * (75_600.0 + square * (840.0 + square));
    let odd = r * (332_640.0 + square * (10_080.0 + square * 42.0));
    (even + odd) / (even - odd) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_right_to_the_last_bits() {
        for x in (0..70_800).map(|n| f64::from(n) / -100.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 8e-16, "{x}");
        }
        assert_eq!(softmax_sums(&[3.0, 3.0, f64::NEG_INFINITY, -1e9], 3.0, 0.5), (2.0, 0.0));
    }
}
