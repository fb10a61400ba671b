//! The matrix product. Each output is computed as one chain, which is a running sum of fused multiply-adds in input
//! order. With a split, the inputs are cut into parts, each part has a chain of its own, and the chains' results are
//! then added in order.

use std::cell::RefCell;
use std::mem::MaybeUninit;

use super::packed::{AlignedLanes, PANEL, Packed, PanelLanes};
use super::rowwise::RowOp;
use super::simd::{Isa, Kernel, LANES, Lanes, Simd};
use super::threads::share;
use super::tile::{Ahead, TILE_ROWS, Tile};
use super::width::{Bf16Lanes, F16Lanes, Stored, Width};
use super::{Precision, lone_row};

/// The greatest number of tiles (groups of up to six input rows) in a band. A band is the set of rows that stays in the
/// second-level cache while it is multiplied by the whole weight matrix.
const BAND_TILES: usize = 8;
/// The greatest number of tiles (groups of up to six input rows) that are multiplied as one batch when the weights must
/// first be rounded to a lower precision. The rounding is repeated for each batch, so this is larger than the usual
/// limit, `BAND_TILES`.
const ROUNDING_BAND_TILES: usize = 64;
/// A matrix product tries to divide its work into at least this many jobs for each thread. With fewer and larger jobs,
/// a thread that gets one job more than the other threads delays the result noticeably.
const JOBS_A_THREAD: usize = 4;
/// The number of a matrix's inputs that are processed together. Their weights stay in the processor's first-level cache
/// while a thread multiplies all its input rows by them.
const BLOCK_INPUTS: usize = 128;
const AHEAD_BYTES: usize = 2048;

/// Describes one linear layer to compute: the rows of `x` times `weight`, plus a bias, followed by any element-wise
/// operations.
pub struct Linear<'a, W = Packed> {
    pub isa: Isa,
    pub precision: Precision,
    /// `true` if the outputs are rounded to `precision`. The weights are rounded in either case.
    pub rounds_outputs: bool,
    /// For each row of `x`, the number of parts into which its sums are split.
    pub splits: &'a [usize],
    pub x: &'a [f32],
    pub weight: &'a W,
    pub outputs: usize,
    /// The bias that is added to each output. It is empty if the layer has no bias.
    pub bias: &'a [f32],
    /// Element-wise operations that are applied straight after the product, while the outputs are still in the
    /// processor's cache.
    pub then: &'a [RowOp<'a>],
    /// The second operand of the element-wise operations in `then`, which follow the matrix product. It has the same
    /// shape as the product's result.
    pub other: &'a [f32],
}

/// One thread's unit of work in a matrix product. It computes one panel (a group of 64 outputs) for the input rows in
/// `tiles`.
struct OutputPart<'a, 'b> {
    panel: usize,
    tiles: &'a [Tile<'a>],
    /// For each input row that this thread multiplies, the part of the matrix product's result that the thread writes.
    out: &'a mut [&'b mut [MaybeUninit<f32>]],
}

impl Linear<'_> {
    pub fn compute(&self) -> Vec<f32> {
        let Self { splits, weight, .. } = *self;
        if splits.len() == 1 && self.is_direct() {
            return lone_row::product(self);
        }
        let mut order: Vec<usize> = (0..splits.len()).collect();
        order.sort_by_key(|&row| splits[row]);
        let groups = order.chunk_by(|&a, &b| splits[a] == splits[b]);
        // Divide the rows into tiles (groups that are multiplied together) of nearly equal size. Twenty rows go faster
        // as four tiles of five than as three of six and one of two.
        let tile_rows = groups.flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(TILE_ROWS))));
        let tiles: Vec<Tile> =
            tile_rows.map(|rows| Tile { rows, split: splits[rows[0]], x: self.x, inputs: weight.inputs }).collect();
        let panels = weight.outputs.div_ceil(PANEL);
        let bands = tiles.len().div_ceil(if self.is_direct() { BAND_TILES } else { ROUNDING_BAND_TILES });
        let bands = bands.max((JOBS_A_THREAD * rayon::current_num_threads()).div_ceil(panels));

        let count = splits.len() * weight.outputs;
        let mut result = Vec::with_capacity(count);
        let rows = result.spare_capacity_mut()[..count].chunks_mut(weight.outputs);
        let mut rows: Vec<_> = rows.map(|row| row.chunks_mut(PANEL)).collect();
        let mut pieces = Vec::with_capacity(panels * rows.len());
        for _ in 0..panels {
            pieces.extend(order.iter().filter_map(|&row| rows[row].next()));
        }
        let mut unclaimed: Vec<_> = pieces.chunks_mut(splits.len()).collect();
        let mut jobs = Vec::with_capacity(panels * bands);
        for tiles in tiles.chunks(tiles.len().div_ceil(bands)) {
            let rows = tiles.iter().map(|tile| tile.rows.len()).sum();
            let outs = unclaimed.iter_mut().filter_map(|pieces| pieces.split_off_mut(..rows));
            jobs.extend(outs.enumerate().map(|(panel, out)| OutputPart { panel, tiles, out }));
        }
        share(&mut jobs, |job| {
            SCRATCH.with_borrow_mut(|scratch| self.isa.run(PanelProduct { linear: self, job, scratch }));
        });
        // SAFETY: the first `count` elements of `result` are initialised. Each was given to exactly one of the parallel
        // jobs above, and every job has written all its elements.
        unsafe { result.set_len(count) };
        result
    }

    /// Returns `true` if the weights can be used as they are stored, without being rounded to `precision` first.
    fn is_direct(&self) -> bool {
        self.weight.width.fits(self.precision)
    }
}

impl<W> Linear<'_, W> {
    /// Finishes some outputs of a linear layer: adds the bias to the sums in `out`, rounds them if `rounds_outputs` is
    /// set, and applies the element-wise operations in `then`. `out` has the outputs for the input row `row`, from
    /// output `start` on.
    #[inline(always)]
    pub fn finish<S: Simd>(&self, simd: S, row: usize, start: usize, out: &mut [f32]) {
        out.iter_mut().zip(self.bias.get(start..).unwrap_or_default()).for_each(|(sum, bias)| *sum += bias);
        if self.rounds_outputs {
            self.precision.round(out);
        }
        let other = self.other.get(row * self.outputs + start..).unwrap_or_default();
        for op in self.then {
            op.apply(simd, self.precision, out, other);
        }
    }
}

#[derive(Default)]
struct Scratch {
    chains: Vec<AlignedLanes>,
    totals: Vec<AlignedLanes>,
    /// A buffer for the weights that are being multiplied at the moment, after they have been rounded to a lower
    /// precision.
    rounded: Vec<AlignedLanes>,
}

/// Returns the first `count` elements of `buffer`, and grows the buffer first if it is too short.
fn first(buffer: &mut Vec<AlignedLanes>, count: usize) -> &mut [PanelLanes] {
    buffer.resize(buffer.len().max(count), AlignedLanes::default());
    bytemuck::cast_slice_mut(&mut buffer[..count])
}

/// The running sums of one thread's share of a matrix product, with an entry for each input row. They are all zero
/// again when that share is finished, so the buffers can be reused.
struct Sums<'a> {
    /// For each input row, the running sums of the outputs. A split cuts each long sum into parts, and these sums cover
    /// only the part that is being computed.
    chains: &'a mut [PanelLanes],
    /// For each input row, the outputs' totals so far. A split cuts each long sum into parts, and these totals cover
    /// only the parts that are already finished.
    totals: &'a mut [PanelLanes],
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

struct PanelProduct<'a, 'b, 'c> {
    linear: &'a Linear<'a>,
    job: &'a mut OutputPart<'b, 'c>,
    scratch: &'a mut Scratch,
}

impl Kernel for PanelProduct<'_, '_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Linear { precision, weight, .. } = *self.linear;
        let is_direct = self.linear.is_direct();
        let ahead = &mut self.ahead();
        let Self { linear, job, scratch: Scratch { chains, totals, rounded } } = self;
        let sums = &mut Sums { chains: first(chains, job.out.len()), totals: first(totals, job.out.len()) };
        for start in (0..weight.inputs).step_by(BLOCK_INPUTS) {
            let inputs = start..weight.inputs.min(start + BLOCK_INPUTS);
            match weight.width {
                Width::F16 if is_direct => {
                    job.multiply::<S, F16Lanes, 4>(simd, &weight.panel(job.panel)[inputs], start, ahead, sums);
                }
                Width::Bf16 if is_direct => {
                    job.multiply::<S, Bf16Lanes, 2>(simd, &weight.panel(job.panel)[inputs], start, ahead, sums);
                }
                _ => {
                    let weights = if is_direct {
                        &weight.panel(job.panel)[inputs]
                    } else {
                        let copy = first(rounded, inputs.len());
                        weight.round_strips(simd, job.panel * PANEL / LANES, start, precision, copy);
                        copy
                    };
                    job.multiply::<S, Lanes, 4>(simd, weights, start, ahead, sums);
                }
            }
        }
        let rows = job.tiles.iter().flat_map(|tile| tile.rows);
        for ((out, totals), &row) in job.out.iter_mut().zip(&mut *sums.totals).zip(rows) {
            let outputs = &mut totals.as_flattened_mut()[..out.len()];
            linear.finish(simd, row, job.panel * PANEL, outputs);
            out.write_copy_of_slice(outputs);
            *totals = PanelLanes::default();
        }
    }
}

impl PanelProduct<'_, '_, '_> {
    /// Decides which weights to prefetch during this piece of a matrix product. With AVX-512, a product of exactly two
    /// input rows is limited by memory speed, so it prefetches a short way ahead. Other products prefetch the weights
    /// for the next `BLOCK_INPUTS` inputs, with each small group of rows taking a share, so that loading and computing
    /// overlap.
    fn ahead(&self) -> Ahead {
        let Linear { weight, splits, isa, .. } = *self.linear;
        let (panel, panel_bytes) = weight.bytes_from(self.job.panel);
        let input_bytes = panel_bytes / weight.inputs;
        let waits = self.linear.is_direct() && isa.is_wide() && splits.len() == 2;
        let lead = if waits { AHEAD_BYTES } else { BLOCK_INPUTS * input_bytes };
        Ahead { next: panel.wrapping_add(lead), stride: input_bytes.div_ceil(PANEL / LANES * self.job.tiles.len()) }
    }
}

impl OutputPart<'_, '_> {
    /// Multiplies each of this thread's tiles (small groups of input rows) by the weights of some consecutive inputs,
    /// from input `start` on. A split cuts a row's sums into parts, and whenever such a part ends, its sum is added to
    /// the row's total.
    #[inline(always)]
    fn multiply<S: Simd, W: Stored, const N: usize>(
        &self,
        simd: S,
        weights: &[[W; N]],
        start: usize,
        ahead: &mut Ahead,
        sums: &mut Sums,
    ) {
        let end = start + weights.len();
        let mut first_row = 0;
        for tile in self.tiles {
            let rows = first_row..first_row + tile.rows.len();
            first_row = rows.end;
            let chains = &mut sums.chains[rows.clone()];
            if end == tile.inputs {
                // Prefetch the memory for the outputs, so that it arrives while the last sums are being computed.
                for lanes in self.out[rows.clone()].iter().flat_map(|out| out.chunks(LANES)) {
                    simd.prefetch(lanes.as_ptr().cast());
                }
            }
            let mut from = start;
            while from < end {
                let chain_end = tile.end_of_chain(from);
                let to = chain_end.min(end);
                tile.multiply(simd, &weights[from - start..to - start], from, ahead, chains);
                if to == chain_end {
                    for (totals, chain) in sums.totals[rows.clone()].iter_mut().zip(&mut *chains) {
                        for (total, part) in totals.iter_mut().zip(&*chain) {
                            *total = simd.lanes(simd.add(simd.load(total), simd.load(part)));
                        }
                        *chain = PanelLanes::default();
                    }
                }
                from = to;
            }
        }
    }
}
