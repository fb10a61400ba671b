//! The matrix product on blocks. Each output has sixteen chains of fused multiply-adds, one for each lane, which are
//! folded at the end. With a split, each part of the inputs has its own sixteen, and the parts are added in order.

use std::cell::RefCell;
use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::activations::Rounding;
use super::format::Format;
use super::matrix::{BlockMatrix, BlockRows};
use super::types::ForFormat;
use crate::kernels::Precision;
use crate::kernels::linear::Linear;
use crate::kernels::simd::{Isa, Kernel, LANES, Lanes, Simd};
use crate::kernels::threads::{ROWS_A_JOB, share, zeros};

/// A tile is so many rows by so many outputs, whose sums fill one vector.
const SIDE: usize = 4;
/// A band of rows stays in the second-level cache while the weights pass by.
const BAND_BYTES: usize = 384 << 10;
const FEWEST_ROWS_A_BAND: usize = 32;
const OUTPUTS_A_JOB: usize = 32;
/// A lone row does little for each output, so its jobs are longer.
const MOST_OUTPUTS_A_LONE_JOB: usize = 512;
const AHEAD_BYTES: usize = 4096;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct Aligned(Lanes);

thread_local! {
    /// The weights of a tile's outputs.
    static UNPACKED: RefCell<Vec<Aligned>> = RefCell::default();
}

/// Some outputs of one part, for a band of rows.
struct Job<'a> {
    part: &'a BlockRows,
    /// Of its first output, in the part and in the matrix.
    first: (usize, usize),
    /// All rows, as this part takes them.
    x: &'a [Lanes],
    /// Each row's number, with its piece of the result. Those of one split stand together.
    out: Vec<(usize, &'a mut [f32])>,
}

pub fn product(linear: &Linear<BlockMatrix>) -> Vec<f32> {
    let Linear { weight, splits, precision, .. } = *linear;
    let rounding = |part: &BlockRows| if precision == Precision::Ggml { part.kind.rounding() } else { Rounding::None };
    let mut inputs: Vec<(Rounding, Vec<Aligned>)> = Vec::new();
    for rounding in weight.parts.iter().map(rounding) {
        if inputs.iter().all(|(known, _)| *known != rounding) {
            inputs.push((rounding, prepare(linear, rounding)));
        }
    }
    let is_lone = splits == [1] && !precision.rounds_weights();
    let lone_outputs = linear.outputs.div_ceil(4 * rayon::current_num_threads()).next_multiple_of(SIDE);
    let each = if is_lone { lone_outputs.min(MOST_OUTPUTS_A_LONE_JOB) } else { OUTPUTS_A_JOB };
    let bands = splits.len().div_ceil((BAND_BYTES / size_of::<f32>() / weight.inputs).max(FEWEST_ROWS_A_BAND));

    let mut result = zeros(splits.len() * linear.outputs);
    let mut rows: Vec<(usize, &mut [f32])> = result.chunks_mut(linear.outputs).enumerate().collect();
    rows.sort_by_key(|&(row, _)| splits[row]);
    let mut jobs = Vec::new();
    for band in rows.chunks_mut(splits.len().div_ceil(bands).next_multiple_of(SIDE)) {
        let mut in_matrix = 0;
        for part in &weight.parts {
            let prepared = inputs.iter().find(|(known, _)| *known == rounding(part));
            let x = prepared.map_or(&[][..], |(_, x)| bytemuck::cast_slice(x));
            for first in (0..part.outputs).step_by(each) {
                let count = each.min(part.outputs - first);
                let out =
                    band.iter_mut().filter_map(|(row, rest)| Some((*row, rest.split_off_mut(..count)?))).collect();
                jobs.push(Job { part, first: (first, in_matrix + first), x, out });
            }
            in_matrix += part.outputs;
        }
    }
    share(&mut jobs, |job| {
        if is_lone {
            job.part.kind.run(Lone { isa: linear.isa, job });
        } else {
            UNPACKED.with_borrow_mut(|unpacked| linear.isa.run(Tiles { linear, job, unpacked }));
        }
        linear.isa.run(Finish { linear, job });
    });
    result
}

/// A copy of the inputs whose vectors straddle no cache lines.
fn prepare(linear: &Linear<BlockMatrix>, rounding: Rounding) -> Vec<Aligned> {
    struct Round<'a>(Rounding, &'a mut [f32]);
    impl Kernel for Round<'_> {
        #[inline(always)]
        fn run<S: Simd>(self, _: S) {
            self.0.apply(self.1);
        }
    }
    let mut copy: Vec<Aligned> = linear.x.as_chunks().0.iter().copied().map(Aligned).collect();
    if rounding != Rounding::None {
        let mut jobs: Vec<&mut [f32]> =
            bytemuck::cast_slice_mut(&mut copy).chunks_mut(ROWS_A_JOB * linear.weight.inputs).collect();
        share(&mut jobs, |rows| linear.isa.run(Round(rounding, rows)));
    }
    copy
}

struct Finish<'a, 'b> {
    linear: &'a Linear<'a, BlockMatrix>,
    job: &'a mut Job<'b>,
}

impl Kernel for Finish<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (row, out) in &mut self.job.out {
            self.linear.finish(simd, *row, self.job.first.1, out);
        }
    }
}

/// One row without a split: the weights go from their blocks straight into the sums.
struct Lone<'a, 'b> {
    isa: Isa,
    job: &'a mut Job<'b>,
}

impl ForFormat for Lone<'_, '_> {
    type Output = ();

    fn run<F: Format>(self) {
        self.isa.run(LoneAs::<F> { job: self.job, format: PhantomData });
    }
}

struct LoneAs<'a, 'b, F> {
    job: &'a mut Job<'b>,
    format: PhantomData<F>,
}

impl<F: Format> Kernel for LoneAs<'_, '_, F> {
    /// Two outputs go side by side, so that neither chain waits for its last sum.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Job { part, first: (first, _), x, ref mut out } = *self.job;
        let x: &[[Lanes; 2]] = x.as_chunks().0;
        for (pair, out) in out[0].1.chunks_mut(2).enumerate() {
            let output = first + 2 * pair;
            let rows = (part.row(output), part.row(output + out.len() - 1));
            let blocks = rows.0.chunks_exact(F::BYTES).zip(rows.1.chunks_exact(F::BYTES));
            let mut sums = [simd.splat(0.0); 2];
            let mut ahead = rows.0.as_ptr().wrapping_add(AHEAD_BYTES);
            for ((upper, lower), x) in blocks.zip(x.chunks_exact(F::GROUPS)) {
                for line in 0..(2 * F::BYTES).div_ceil(64) {
                    simd.prefetch_near(ahead.wrapping_add(64 * line));
                }
                ahead = ahead.wrapping_add(2 * F::BYTES);
                for (group, x) in x.iter().enumerate() {
                    let weights = [F::group(simd, upper, group), F::group(simd, lower, group)];
                    for (sum, [first, second]) in sums.iter_mut().zip(weights) {
                        *sum = simd.fma(simd.load(&x[1]), second, simd.fma(simd.load(&x[0]), first, *sum));
                    }
                }
            }
            for (out, sum) in out.iter_mut().zip(sums) {
                *out += simd.sum(sum);
            }
        }
    }
}

/// Many rows: the weights of a few outputs are unpacked once, and every row passes them.
struct Tiles<'a, 'b> {
    linear: &'a Linear<'a, BlockMatrix>,
    job: &'a mut Job<'b>,
    unpacked: &'a mut Vec<Aligned>,
}

impl Kernel for Tiles<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Linear { isa, precision, splits, weight, .. } = *self.linear;
        let Job { part, first: (first, _), x, ref mut out } = *self.job;
        let vectors = weight.inputs / LANES;
        self.unpacked.resize(self.unpacked.len().max(SIDE * vectors), Aligned::default());
        let unpacked: &mut [Lanes] = bytemuck::cast_slice_mut(&mut self.unpacked[..SIDE * vectors]);
        let outputs = out[0].1.len();
        for start in (0..outputs).step_by(SIDE) {
            let count = SIDE.min(outputs - start);
            for (output, into) in unpacked.chunks_mut(vectors).take(count).enumerate() {
                part.unpack(isa, first + start + output, precision, into);
            }
            let ahead = part.row(first + start).as_ptr().wrapping_add(SIDE * part.row_bytes);
            for line in 0..(SIDE * part.row_bytes).div_ceil(64) {
                simd.prefetch(ahead.wrapping_add(64 * line));
            }
            for rows in out.chunk_by_mut(|a, b| splits[a.0] == splits[b.0]).flat_map(|same| same.chunks_mut(SIDE)) {
                let split = splits[rows[0].0];
                for piece in 0..split {
                    let range = vectors * piece / split..vectors * (piece + 1) / split;
                    // A short tile repeats its last row, and those sums go unused.
                    let mut inputs: [&[Lanes]; SIDE] = [&[]; SIDE];
                    let mut weights = inputs;
                    for index in 0..SIDE {
                        inputs[index] = &x[rows[index.min(rows.len() - 1)].0 * vectors..][range.clone()];
                        weights[index] = &unpacked[index * vectors..][range.clone()];
                    }
                    let sums = tile(simd, inputs, weights, rows.len());
                    for ((_, out), sums) in rows.iter_mut().zip(sums.as_chunks::<SIDE>().0) {
                        out[start..start + count].iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
                    }
                }
            }
        }
    }
}

/// The sums of the first `rows` rows with each output, row by row.
#[inline(always)]
fn tile<S: Simd>(simd: S, x: [&[Lanes]; SIDE], weights: [&[Lanes]; SIDE], rows: usize) -> Lanes {
    let mut sums = [[simd.splat(0.0); SIDE]; SIDE];
    if S::WIDE && rows > 2 {
        sums = products::<S, SIDE, SIDE>(simd, x, weights);
    } else if S::WIDE {
        [sums[0], sums[1]] = products::<S, 2, SIDE>(simd, [x[0], x[1]], weights);
    } else {
        for row in (0..rows).step_by(2) {
            for output in [0, 2] {
                let corner = products::<S, 2, 2>(simd, [x[row], x[row + 1]], [weights[output], weights[output + 1]]);
                [sums[row][output], sums[row][output + 1]] = corner[0];
                [sums[row + 1][output], sums[row + 1][output + 1]] = corner[1];
            }
        }
    }
    simd.sums(|index| sums[index / SIDE][index % SIDE])
}

#[inline(always)]
fn products<'a, S: Simd, const ROWS: usize, const OUTPUTS: usize>(
    simd: S,
    mut x: [&'a [Lanes]; ROWS],
    mut weights: [&'a [Lanes]; OUTPUTS],
) -> [[S::Vector; OUTPUTS]; ROWS] {
    // With equal lengths, the loop needs no bounds checks.
    let count = x[0].len();
    for vectors in x.iter_mut().chain(&mut weights) {
        *vectors = &vectors[..count];
    }
    let mut sums = [[simd.splat(0.0); OUTPUTS]; ROWS];
    for at in 0..count {
        let mut loaded = [simd.splat(0.0); OUTPUTS];
        for output in 0..OUTPUTS {
            loaded[output] = simd.load(&weights[output][at]);
        }
        for row in 0..ROWS {
            let value = simd.load(&x[row][at]);
            for output in 0..OUTPUTS {
                sums[row][output] = simd.fma(value, loaded[output], sums[row][output]);
            }
        }
    }
    sums
}
