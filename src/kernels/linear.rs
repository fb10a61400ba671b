//! The matrix product. Each output is one chain of fused multiply-adds in input order, or with a
//! split, several chains over consecutive inputs that are then added in order.

use std::cell::RefCell;
use std::mem::MaybeUninit;

use super::packed::{AlignedLanes, PANEL, Packed, PanelLanes};
use super::rowwise::RowOp;
use super::simd::{Isa, Kernel, LANES, Lanes, Simd};
use super::threads::share;
use super::tile::{Ahead, TILE_ROWS, Tile};
use super::width::{Bf16Lanes, F16Lanes, Stored, Width};
use super::{Precision, lone_row};

/// A band of so many tiles stays in the second-level cache while it goes through all panels.
const BAND_TILES: usize = 8;
/// Weights at a lower precision are rounded again for each band, so those bands are larger.
const ROUNDING_BAND_TILES: usize = 64;
/// With fewer jobs than these, one more for one thread is felt.
const JOBS_A_THREAD: usize = 4;
/// The weights of so many inputs stay in the first-level cache while a band's tiles visit them.
const BLOCK_INPUTS: usize = 128;
const AHEAD_BYTES: usize = 2048;

/// `x` times the weights.
pub struct Linear<'a, W = Packed> {
    pub isa: Isa,
    pub precision: Precision,
    /// Whether the outputs are rounded to it, as well as the weights.
    pub rounds_outputs: bool,
    /// One for each row of `x`.
    pub splits: &'a [usize],
    pub x: &'a [f32],
    pub weight: &'a W,
    pub outputs: usize,
    /// Empty for none.
    pub bias: &'a [f32],
    /// Operations on single values that follow at once, while the outputs are in the cache.
    pub then: &'a [RowOp<'a>],
    /// Their second operand, with the shape of the result.
    pub other: &'a [f32],
}

/// One panel of outputs, for one band of tiles.
struct OutputPart<'a, 'b> {
    panel: usize,
    tiles: &'a [Tile<'a>],
    /// This panel's piece of each of their rows.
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
        // Even tiles: twenty rows go faster as four fives than as three sixes and a two.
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
        // SAFETY: each piece of each row belongs to one job, which has written all of it.
        unsafe { result.set_len(count) };
        result
    }

    /// Whether the weights are read as they are stored.
    fn is_direct(&self) -> bool {
        self.weight.width.fits(self.precision)
    }
}

impl<W> Linear<'_, W> {
    /// All that follows the sums, for one row's outputs from `start` on.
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
    /// One block of weights at a lower precision.
    rounded: Vec<AlignedLanes>,
}

/// The first `count` of a buffer that grows as needed.
fn first(buffer: &mut Vec<AlignedLanes>, count: usize) -> &mut [PanelLanes] {
    buffer.resize(buffer.len().max(count), AlignedLanes::default());
    bytemuck::cast_slice_mut(&mut buffer[..count])
}

/// For each row of a job. All zero between jobs.
struct Sums<'a> {
    /// The chains that are under way.
    chains: &'a mut [PanelLanes],
    /// Those that have ended, added up.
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
    /// With wide vectors, two rows wait for memory, and fetch just ahead of themselves. More fetch the next block,
    /// each tile its share, so that memory and arithmetic overlap.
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
    /// Takes every tile through one block of inputs, and adds each chain that ends to its total.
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
                // The outputs' memory is on its way while the last sums are made.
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
