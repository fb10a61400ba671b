//! The matrix product for a single input row, whose speed is limited by memory. It reads several parts of the weight
//! matrix side by side, because a core gets more bandwidth from eight sequential streams than from one.

use super::linear::Linear;
use super::packed::{AlignedLanes, PANEL};
use super::simd::{Kernel, Lanes, Simd};
use super::threads::share;
use super::tile::CACHE_LINE;
use super::width::{Bf16Lanes, F16Lanes, Stored, Width, strip_of};

const MOST_PANELS: usize = 8;
const AHEAD_BYTES: usize = 1024;

/// Returns `true` if the matrix product should prefetch its weights, which is so on x86-64 processors other than AMD's.
/// AMD's cores detect the sequential reads by themselves, and explicit prefetches only slow them down. An AMD processor
/// is recognised by its SSE4a feature.
fn should_prefetch() -> bool {
    #[cfg(target_arch = "x86_64")]
    return !is_x86_feature_detected!("sse4a");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Computes a linear layer for a single input row. The stored weights must need no rounding for the layer's precision
/// (see `Width::fits`).
pub fn product(linear: &Linear) -> Vec<f32> {
    let panels = linear.weight.outputs.div_ceil(PANEL);
    let jobs = panels.div_ceil(MOST_PANELS).next_multiple_of(rayon::current_num_threads());
    let each = panels.div_ceil(jobs);
    let mut result = vec![0.0; linear.weight.outputs];
    let pieces = result.chunks_mut(each * PANEL).enumerate();
    let mut jobs: Vec<_> = pieces.map(|(index, out)| RowPart { linear, first_panel: index * each, out }).collect();
    share(&mut jobs, |job| linear.isa.run(job));
    result
}

/// One thread's unit of work in a matrix product with a single input row. It computes the outputs of a few consecutive
/// panels (groups of 64 outputs).
struct RowPart<'a> {
    linear: &'a Linear<'a>,
    first_panel: usize,
    out: &'a mut [f32],
}

impl Kernel for &mut RowPart<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match self.linear.weight.width {
            Width::F32 => self.multiply::<S, Lanes, 4>(simd),
            Width::F16 => self.multiply::<S, F16Lanes, 4>(simd),
            Width::Bf16 => self.multiply::<S, Bf16Lanes, 2>(simd),
        }
        self.linear.finish(simd, 0, self.first_panel * PANEL, self.out);
    }
}

impl RowPart<'_> {
    #[inline(always)]
    fn multiply<S: Simd, W: Stored, const N: usize>(&mut self, simd: S) {
        let Linear { x, weight, splits, .. } = *self.linear;
        let panels: Vec<&[[W; N]]> =
            (0..self.out.len().div_ceil(PANEL)).map(|panel| weight.panel(self.first_panel + panel)).collect();
        let should_prefetch = should_prefetch();
        for part in 0..splits[0] {
            let mut chains = [AlignedLanes::default(); MOST_PANELS];
            for input in x.len() * part / splits[0]..x.len() * (part + 1) / splits[0] {
                let value = simd.splat(x[input]);
                for (panel, AlignedLanes(chains)) in panels.iter().zip(&mut chains) {
                    let lines = &panel[input];
                    if should_prefetch {
                        let ahead = lines.as_ptr().cast::<u8>().wrapping_add(AHEAD_BYTES);
                        for line in 0..size_of::<[W; N]>() / CACHE_LINE {
                            simd.prefetch_near(ahead.wrapping_add(line * CACHE_LINE));
                        }
                    }
                    for (strip, sum) in chains.iter_mut().enumerate() {
                        let weights = strip_of::<S, W, N, 4>(simd, lines, 0, strip);
                        *sum = simd.lanes(simd.fma(value, weights, simd.load(sum)));
                    }
                }
            }
            for (out, AlignedLanes(chains)) in self.out.chunks_mut(PANEL).zip(&chains) {
                out.iter_mut().zip(chains.as_flattened()).for_each(|(total, part)| *total += part);
            }
        }
    }
}
