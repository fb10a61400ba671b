//! The matrix product for GGUF weights. Each output has sixteen running sums of fused multiply-adds, each over every
//! sixteenth input, and these sums are added together at the end. With a split, the inputs are cut into parts, each
//! part has its own sixteen sums, and the parts' results are added in order. Under `--precision ggml`, quantised
//! weights go through the module `integer_product` instead.

use std::cell::RefCell;

use super::activations::{InputGroup, Rounding};
use super::format::GROUP;
use super::integer_product::{self, IntegerProduct, IntegerTile};
use super::lone_row::LoneRow;
use super::matrix::{BlockMatrix, BlockRows};
use super::tiles::{Aligned, Tile, Tiles, most_rows};
use crate::kernels::Precision;
use crate::kernels::linear::Linear;
use crate::kernels::simd::{Kernel, LANES, Simd};
use crate::kernels::threads::{share, zeros};

/// The greatest number of strips (groups of sixteen outputs of a matrix) that a thread is given to compute as one job.
/// Small matrices get shorter jobs, so that there are enough jobs for all the threads.
const MOST_STRIPS: usize = 32;
const JOBS_A_THREAD: usize = 6;

thread_local! {
    static SCRATCH: RefCell<Vec<Aligned>> = RefCell::default();
}

/// The input rows of a matrix product, rounded and laid out for the routine that will multiply them. Parts of one
/// matrix may be stored in formats that need the inputs rounded differently, so the rows are prepared once for each
/// such rounding.
enum Inputs {
    Lone(Vec<Aligned>),
    Tiles(Vec<Tile>),
    Integers(Vec<IntegerTile>),
}

/// One thread's unit of work in a matrix product. It computes some consecutive outputs from the weights in `part`.
struct Job<'a, 'b> {
    part: &'a BlockRows,
    /// The index of the first output that this thread computes, in two forms: counted within `part`, its section of the
    /// weight matrix, and counted within the whole matrix.
    first: (usize, usize),
    inputs: &'a Inputs,
    /// The slice of each row of the matrix product's result that this thread writes. As in `inputs`, the rows are
    /// sorted by their split, which is the number of parts into which their sums are cut.
    out: &'a mut [&'b mut [f32]],
}

pub fn product(linear: &Linear<BlockMatrix>) -> Vec<f32> {
    let Linear { isa, weight, splits, precision, .. } = *linear;
    let mut order: Vec<usize> = (0..splits.len()).collect();
    order.sort_by_key(|&row| splits[row]);
    let rounding = |part: &BlockRows| if precision == Precision::Ggml { part.kind.rounding() } else { Rounding::None };
    let mut prepared: Vec<(Rounding, Inputs)> = Vec::new();
    for rounding in weight.parts.iter().map(rounding) {
        if prepared.iter().all(|(known, _)| *known != rounding) {
            prepared.push((rounding, prepare(linear, &order, rounding)));
        }
    }

    let each = LANES * (linear.outputs / LANES / JOBS_A_THREAD / rayon::current_num_threads()).clamp(1, MOST_STRIPS);
    let mut result = zeros(splits.len() * linear.outputs);
    let mut rows: Vec<&mut [f32]> = result.chunks_mut(linear.outputs).collect();
    let mut pieces = Vec::with_capacity(splits.len() * (linear.outputs / each + weight.parts.len()));
    let mut starts = Vec::new();
    let mut in_matrix = 0;
    for part in &weight.parts {
        for first in (0..part.outputs).step_by(each) {
            pieces.extend(order.iter().filter_map(|&row| rows[row].split_off_mut(..each.min(part.outputs - first))));
            starts.push((part, (first, in_matrix + first)));
        }
        in_matrix += part.outputs;
    }
    let job = |((part, first), out)| {
        let (_, inputs) = prepared.iter().find(|(known, _)| *known == rounding(part))?;
        Some(Job { part, first, inputs, out })
    };
    let mut jobs: Vec<Job> = starts.into_iter().zip(pieces.chunks_mut(splits.len())).filter_map(job).collect();
    share(&mut jobs, |Job { part, first: (first, in_matrix), inputs, out }| {
        let first = *first;
        match inputs {
            Inputs::Lone(x) => part.kind.run(LoneRow { isa, part, first, x: bytemuck::cast_slice(x), out: out[0] }),
            Inputs::Tiles(tiles) => SCRATCH.with_borrow_mut(|scratch| {
                isa.run(Tiles { isa, precision, part, first, inputs: weight.inputs, tiles, out, scratch });
            }),
            Inputs::Integers(tiles) => part.kind.run_quantised(IntegerProduct { isa, part, first, tiles, out }),
        }
        isa.run(Finish { linear, order: &order, first: *in_matrix, out });
    });
    result
}

/// Rounds the input rows of `linear` with `rounding`, and lays them out for multiplying. `order` lists the row indices
/// so that rows with the same split are adjacent.
fn prepare(linear: &Linear<BlockMatrix>, order: &[usize], rounding: Rounding) -> Inputs {
    let Linear { isa, splits, x, weight, precision, .. } = *linear;
    if rounding.is_to_integers() {
        return Inputs::Integers(quantise(linear, order, rounding));
    }
    if splits == [1] && !precision.rounds_weights() {
        let mut row: Vec<Aligned> = x.as_chunks().0.iter().copied().map(Aligned).collect();
        isa.run(Round(rounding, bytemuck::cast_slice_mut(&mut row)));
        return Inputs::Lone(row);
    }
    // Divide the rows into tiles (groups that are multiplied together) of nearly equal size. With a limit of six,
    // twenty rows go faster as four tiles of five than as three of six and one of two.
    let groups = order.chunk_by(|&a, &b| splits[a] == splits[b]);
    let tile_rows = groups.flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(most_rows(isa)))));
    let mut jobs: Vec<(&[usize], Option<Tile>)> = tile_rows.map(|rows| (rows, None)).collect();
    share(&mut jobs, |(rows, tile)| {
        let mut values = rows.iter().map(|row| &x[row * weight.inputs..][..weight.inputs]).collect::<Vec<_>>().concat();
        isa.run(Round(rounding, &mut values));
        *tile = Some(Tile::new(&values, weight.inputs, splits[rows[0]]));
    });
    Inputs::Tiles(jobs.into_iter().filter_map(|(_, tile)| tile).collect())
}

fn quantise(linear: &Linear<BlockMatrix>, order: &[usize], rounding: Rounding) -> Vec<IntegerTile> {
    let Linear { isa, splits, x, weight, .. } = *linear;
    let mut jobs = Vec::new();
    for mut rest in order.chunk_by(|&a, &b| splits[a] == splits[b]) {
        while !rest.is_empty() {
            let rows;
            (rows, rest) = rest.split_at(integer_product::most_rows(isa).min(1 << rest.len().ilog2()));
            jobs.push((rows, IntegerTile { rows: rows.len(), split: splits[rows[0]], groups: Vec::new() }));
        }
    }
    share(&mut jobs, |(rows, tile)| {
        let mut own = vec![InputGroup::default(); weight.inputs / GROUP];
        tile.groups = vec![InputGroup::default(); rows.len() * own.len()];
        for (place, row) in rows.iter().enumerate() {
            isa.run(Quantise(rounding, &x[row * weight.inputs..][..weight.inputs], &mut own));
            for (groups, group) in tile.groups.chunks_mut(rows.len()).zip(&own) {
                groups[place] = *group;
            }
        }
    });
    jobs.into_iter().map(|(_, tile)| tile).collect()
}

struct Quantise<'a>(Rounding, &'a [f32], &'a mut [InputGroup]);

impl Kernel for Quantise<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        self.0.quantise(self.1, self.2);
    }
}

struct Round<'a>(Rounding, &'a mut [f32]);

impl Kernel for Round<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        self.0.apply(self.1);
    }
}

struct Finish<'a, 'b> {
    linear: &'a Linear<'a, BlockMatrix>,
    order: &'a [usize],
    first: usize,
    out: &'a mut [&'b mut [f32]],
}

impl Kernel for Finish<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (&row, out) in self.order.iter().zip(self.out) {
            self.linear.finish(simd, row, self.first, out);
        }
    }
}
