//! The matrix product. Each output is one chain of fused multiply-adds in input order, or with a
//! split, several chains over consecutive inputs that are then added in order.

use std::cell::RefCell;

use super::packed::{PANEL, Packed, PanelLanes};
use super::rowwise::RowOp;
use super::simd::{Isa, Kernel, LANES, Lanes, Simd};
use super::threads::{share, zeros};
use super::tile::{Ahead, TILE_ROWS, Tile};
use super::width::{Bf16Lanes, F16Lanes, Stored, Width};
use super::{Pass, Precision};

/// Up to so many tiles, 16-bit weights are widened as they are read. More share one widened copy.
const FEW_TILES: usize = 8;
/// Among fewer than these, one panel more for one thread is felt.
const FEW_PANELS: usize = 32;
const AHEAD_BYTES: usize = 2048;
/// Narrow vectors pass over each weight four times, so they take the inputs in blocks that stay near the core.
const BLOCK_INPUTS: usize = 256;

/// `x` times the weights.
#[derive(Clone, Copy)]
pub struct Linear<'a> {
    pub isa: Isa,
    pub precision: Precision,
    /// One for each row of `x`.
    pub splits: &'a [usize],
    pub x: &'a [f32],
    pub weight: &'a Packed,
    /// Empty for none.
    pub bias: &'a [f32],
    /// Operations on single values that follow at once, while the outputs are in the cache.
    pub then: &'a [RowOp<'a>],
    /// Their second operand, with the shape of the result.
    pub other: &'a [f32],
}

/// One panel of outputs, for some tiles.
struct Job<'a, 'b> {
    panel: usize,
    first_tile: usize,
    tiles: &'a [Tile<'a>],
    /// This panel's piece of each of their rows.
    out: &'a mut [&'b mut [f32]],
}

impl<'a> Linear<'a> {
    /// Without a bias or anything after it.
    pub fn plain(pass: &Pass, splits: &'a [usize], x: &'a [f32], weight: &'a Packed) -> Self {
        Self { isa: pass.isa, precision: pass.precision, splits, x, weight, bias: &[], then: &[], other: &[] }
    }

    pub fn compute(self) -> Vec<f32> {
        let Self { splits, weight, .. } = self;
        let mut order: Vec<usize> = (0..splits.len()).collect();
        order.sort_by_key(|&row| splits[row]);
        let groups = order.chunk_by(|&a, &b| splits[a] == splits[b]);
        // Even tiles: twenty rows go faster as four fives than as three sixes and a two.
        let tile_rows = groups.flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(TILE_ROWS))));
        let tiles: Vec<Tile> =
            tile_rows.map(|rows| Tile { rows, split: splits[rows[0]], x: self.x, inputs: weight.inputs }).collect();
        let is_direct = weight.width.fits(self.precision)
            && (weight.width == Width::F32 || tiles.len() <= FEW_TILES || widens_for_free(self.isa, weight.width));
        let panels = weight.outputs.div_ceil(PANEL);
        // Small jobs keep the threads even. But the tiles of a job share each block of weights, and any copy of it.
        let is_uneven = panels < FEW_PANELS && !panels.is_multiple_of(rayon::current_num_threads());
        let tiles_a_job = match is_direct {
            true if self.isa.is_wide() => 1,
            true if is_uneven => tiles.len().div_ceil(2),
            _ => tiles.len().div_ceil(2).max(FEW_TILES),
        };

        let mut result = zeros(splits.len() * weight.outputs);
        let mut rows: Vec<_> = result.chunks_mut(weight.outputs).map(|row| row.chunks_mut(PANEL)).collect();
        let mut pieces = Vec::with_capacity(panels * rows.len());
        for _ in 0..panels {
            pieces.extend(order.iter().filter_map(|&row| rows[row].next()));
        }
        let mut jobs = Vec::with_capacity(panels * tiles.len().div_ceil(tiles_a_job));
        for (panel, mut rest) in pieces.chunks_mut(splits.len()).enumerate() {
            for (index, tiles) in tiles.chunks(tiles_a_job).enumerate() {
                let (out, later) = rest.split_at_mut(tiles.iter().map(|tile| tile.rows.len()).sum());
                jobs.push(Job { panel, first_tile: index * tiles_a_job, tiles, out });
                rest = later;
            }
        }
        share(&mut jobs, |job| {
            SCRATCH.with_borrow_mut(|scratch| {
                self.isa.run(PanelProduct { linear: &self, all_tiles: tiles.len(), is_direct, job, scratch });
            });
        });
        result
    }
}

/// AMD's cores, which alone have SSE4a, shift and mask wide vectors on other units than those that multiply.
fn widens_for_free(isa: Isa, width: Width) -> bool {
    #[cfg(target_arch = "x86_64")]
    let is_amd = is_x86_feature_detected!("sse4a");
    #[cfg(not(target_arch = "x86_64"))]
    let is_amd = false;
    is_amd && isa.is_wide() && width == Width::Bf16
}

#[derive(Default)]
struct Scratch {
    /// For each row of a job, the sums of its unfinished chains. All zero between jobs.
    chains: Vec<PanelLanes>,
    /// One block of weights, widened or at a lower precision.
    rounded: Vec<PanelLanes>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

struct PanelProduct<'a, 'b, 'c> {
    linear: &'a Linear<'a>,
    all_tiles: usize,
    /// Whether the weights are read as they are stored.
    is_direct: bool,
    job: &'a mut Job<'b, 'c>,
    scratch: &'a mut Scratch,
}

impl Kernel for PanelProduct<'_, '_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Linear { precision, weight, bias, then, other, .. } = *self.linear;
        let block = if S::WIDE { weight.inputs } else { BLOCK_INPUTS };
        let ahead = &mut self.ahead(block);
        let Self { job, scratch: Scratch { chains, rounded }, is_direct, .. } = self;
        chains.resize(chains.len().max(job.out.len()), PanelLanes::default());
        for start in (0..weight.inputs).step_by(block) {
            let inputs = start..weight.inputs.min(start + block);
            match weight.width {
                Width::F16 if is_direct => {
                    job.multiply::<S, F16Lanes, 4>(simd, &weight.panel(job.panel)[inputs], start, ahead, chains);
                }
                Width::Bf16 if is_direct => {
                    job.multiply::<S, Bf16Lanes, 2>(simd, &weight.panel(job.panel)[inputs], start, ahead, chains);
                }
                _ => {
                    let weights = if is_direct {
                        &weight.panel(job.panel)[inputs]
                    } else {
                        rounded.resize(rounded.len().max(inputs.len()), PanelLanes::default());
                        let copy = &mut rounded[..inputs.len()];
                        weight.round_strips(simd, job.panel * PANEL / LANES, start, precision, copy);
                        copy
                    };
                    job.multiply::<S, Lanes, 4>(simd, weights, start, ahead, chains);
                }
            }
        }
        let start = job.panel * PANEL;
        let rows = job.tiles.iter().flat_map(|tile| tile.rows);
        for (out, row) in job.out.iter_mut().zip(rows) {
            out.iter_mut().zip(bias.get(start..).unwrap_or_default()).for_each(|(sum, bias)| *sum += bias);
            precision.round(out);
            for op in then {
                op.apply(simd, precision, out, other.get(row * weight.outputs + start..).unwrap_or_default());
            }
        }
    }
}

impl PanelProduct<'_, '_, '_> {
    /// A lone row or two wait for memory, and fetch just ahead of themselves. More fetch the next block or panel,
    /// each tile its share, so that memory and arithmetic overlap.
    fn ahead(&self, block: usize) -> Ahead {
        let Linear { weight, splits, isa, .. } = *self.linear;
        let (panel, panel_bytes) = weight.bytes_from(self.job.panel);
        let input_bytes = panel_bytes / weight.inputs;
        let stride = input_bytes.div_ceil(PANEL / LANES * self.all_tiles);
        let waits = self.is_direct && self.all_tiles == 1 && splits.len() <= if isa.is_wide() { 2 } else { 1 };
        let lead = match self.job.tiles.len() == self.all_tiles {
            true if waits => AHEAD_BYTES,
            true => block * input_bytes,
            false => panel_bytes + panel_bytes * self.job.first_tile / self.all_tiles,
        };
        Ahead { next: panel.wrapping_add(lead), stride }
    }
}

impl Job<'_, '_> {
    /// Takes every tile through one block of inputs, and adds each chain that ends to the outputs.
    #[inline(always)]
    fn multiply<S: Simd, W: Stored, const N: usize>(
        &mut self,
        simd: S,
        weights: &[[W; N]],
        start: usize,
        ahead: &mut Ahead,
        chains: &mut [PanelLanes],
    ) {
        let end = start + weights.len();
        let mut first_row = 0;
        for tile in self.tiles {
            let rows = first_row..first_row + tile.rows.len();
            first_row = rows.end;
            let chains = &mut chains[rows.clone()];
            let mut from = start;
            while from < end {
                let chain_end = tile.end_of_chain(from);
                let to = chain_end.min(end);
                tile.multiply(simd, &weights[from - start..to - start], from, ahead, chains);
                if to == chain_end {
                    for (out, chain) in self.out[rows.clone()].iter_mut().zip(&mut *chains) {
                        out.iter_mut().zip(chain.as_flattened()).for_each(|(total, part)| *total += part);
                        *chain = PanelLanes::default();
                    }
                }
                from = to;
            }
        }
    }
}
