//! The matrix product. Each output is one chain of fused multiply-adds in input order, or with a
//! split, several chains over consecutive inputs that are then added in order.

use super::packed::{PANEL, Packed};
use super::rowwise::RowOp;
use super::simd::{Isa, Kernel, LANES, Lanes, Simd};
use super::threads::{share, zeros};
use super::tile::{Ahead, TILE_ROWS, Tile};
use super::width::{Bf16Lanes, F16Lanes, Stored, Width};
use super::{Pass, Precision};

/// Up to so many tiles, 16-bit weights are widened as they are read. More share one widened copy.
const FEW_TILES: usize = 8;
const AHEAD_BYTES: usize = 2048;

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
            && (weight.width == Width::F32 || tiles.len() <= FEW_TILES || widens_for_free(weight.width));
        // Small jobs keep the threads even, but each job makes its own copy of the weights.
        let tiles_a_job = if is_direct { 1 } else { tiles.len().div_ceil(2).max(FEW_TILES) };

        let panels = weight.outputs.div_ceil(PANEL);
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
            ROUNDED.with_borrow_mut(|rounded| {
                let rounded = (!is_direct).then_some(rounded);
                self.isa.run(PanelProduct { linear: &self, all_tiles: tiles.len(), job, rounded });
            });
        });
        result
    }
}

/// AMD's cores, which alone have SSE4a, shift and mask on other units than those that multiply.
fn widens_for_free(width: Width) -> bool {
    #[cfg(target_arch = "x86_64")]
    let is_amd = is_x86_feature_detected!("sse4a");
    #[cfg(not(target_arch = "x86_64"))]
    let is_amd = false;
    is_amd && width == Width::Bf16
}

thread_local! {
    /// The few strips in use, widened or at a lower precision.
    static ROUNDED: std::cell::RefCell<Vec<Lanes>> = const { std::cell::RefCell::new(Vec::new()) };
}

struct PanelProduct<'a, 'b, 'c> {
    linear: &'a Linear<'a>,
    all_tiles: usize,
    job: &'a mut Job<'b, 'c>,
    /// `None` where the weights are read as they are stored.
    rounded: Option<&'a mut Vec<Lanes>>,
}

impl Kernel for PanelProduct<'_, '_, '_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        // Few rows need several strips at once to keep the multipliers busy.
        match self.job.out.len() {
            _ if S::WIDE => self.by_strips::<S, 4>(simd),
            1 => self.by_strips::<S, 4>(simd),
            2 => self.by_strips::<S, 2>(simd),
            _ => self.by_strips::<S, 1>(simd),
        }
        let Linear { precision, weight, bias, then, other, .. } = *self.linear;
        let start = self.job.panel * PANEL;
        let rows = self.job.tiles.iter().flat_map(|tile| tile.rows);
        for (out, row) in self.job.out.iter_mut().zip(rows) {
            out.iter_mut().zip(bias.get(start..).unwrap_or_default()).for_each(|(sum, bias)| *sum += bias);
            precision.round(out);
            for op in then {
                op.apply(simd, precision, out, other.get(row * weight.outputs + start..).unwrap_or_default());
            }
        }
    }
}

impl PanelProduct<'_, '_, '_> {
    #[inline(always)]
    fn by_strips<S: Simd, const STRIPS: usize>(&mut self, simd: S) {
        let Linear { weight, precision, .. } = *self.linear;
        let panel = self.job.panel;
        for strip in (0..PANEL / LANES).step_by(STRIPS) {
            if let Some(rounded) = self.rounded.take() {
                rounded.resize(rounded.len().max(STRIPS * weight.inputs), [0.0; LANES]);
                let copy = &mut rounded.as_chunks_mut::<STRIPS>().0[..weight.inputs];
                weight.round_strips(simd, panel * PANEL / LANES + strip, precision, copy);
                self.multiply::<S, Lanes, STRIPS, STRIPS>(simd, copy, strip, false);
                self.rounded = Some(rounded);
                continue;
            }
            match weight.width {
                Width::F32 => self.multiply::<S, Lanes, 4, STRIPS>(simd, weight.panel(panel), strip, true),
                Width::F16 => self.multiply::<S, F16Lanes, 4, STRIPS>(simd, weight.panel(panel), strip, true),
                Width::Bf16 => self.multiply::<S, Bf16Lanes, 2, STRIPS>(simd, weight.panel(panel), strip, true),
            }
        }
    }

    /// `strip` counts within the panel.
    #[inline(always)]
    fn multiply<S: Simd, W: Stored, const N: usize, const STRIPS: usize>(
        &mut self,
        simd: S,
        weights: &[[W; N]],
        strip: usize,
        is_direct: bool,
    ) {
        let (panel, panel_bytes) = self.linear.weight.bytes_from(self.job.panel);
        let passes = PANEL / LANES / STRIPS;
        let stride = (panel_bytes / weights.len()).div_ceil(passes * self.all_tiles);
        // A lone row or two wait for memory, and fetch just ahead of themselves.
        // More fetch the next panel, each pass its share, so that memory and arithmetic overlap.
        let waits = self.linear.splits.len() <= 2 && self.all_tiles == 1 && passes == 1 && is_direct;
        let next = panel.wrapping_add(if waits { AHEAD_BYTES } else { panel_bytes });
        let mut out = &mut *self.job.out;
        for (tile, index) in self.job.tiles.iter().zip(self.job.first_tile..) {
            let ahead =
                Ahead { next: next.wrapping_add((index * passes + strip / STRIPS) * weights.len() * stride), stride };
            let (rows, later) = out.split_at_mut(tile.rows.len());
            tile.multiply::<S, W, N, STRIPS>(simd, weights, strip, ahead, rows);
            out = later;
        }
    }
}
