//! The matrix product. Each output is one chain of fused multiply-adds in input order, or with a
//! split, several chains over consecutive inputs that are then added in order.

use rayon::prelude::*;

use super::Precision;
use super::packed::{PANEL, Packed};
use super::simd::{Isa, Kernel, LANES, Lanes, Simd};
use super::threads::zeros;
use super::width::{Bf16Lanes, F16Lanes, Stored, Width};

/// Six rows of sums fill the registers on every instruction set.
const TILE_ROWS: usize = 6;

/// Rows that go through the weights together, with their values interleaved input by input.
struct Tile<'a> {
    rows: &'a [usize],
    split: usize,
    values: Vec<f32>,
}

/// `x` has one row for each entry of `splits`.
pub fn linear(isa: Isa, precision: Precision, splits: &[usize], x: &[f32], weight: &Packed, bias: &[f32]) -> Vec<f32> {
    let mut order: Vec<usize> = (0..splits.len()).collect();
    order.sort_by_key(|&row| splits[row]);
    let groups = order.chunk_by(|&a, &b| splits[a] == splits[b]);
    // Even tiles: twenty rows go faster as four fives than as three sixes and a two.
    let tile_rows: Vec<&[usize]> =
        groups.flat_map(|group| group.chunks(group.len().div_ceil(group.len().div_ceil(TILE_ROWS)))).collect();
    let interleave = |rows: &[usize]| {
        let mut values = vec![0.0; rows.len() * weight.inputs];
        for (index, &row) in rows.iter().enumerate() {
            let from = &x[row * weight.inputs..][..weight.inputs];
            values.chunks_exact_mut(rows.len()).zip(from).for_each(|(to, &value)| to[index] = value);
        }
        values
    };
    let tiles: Vec<Tile> =
        tile_rows.into_par_iter().map(|rows| Tile { rows, split: splits[rows[0]], values: interleave(rows) }).collect();

    let mut result = zeros(splits.len() * weight.outputs);
    let mut rows: Vec<_> = result.chunks_mut(weight.outputs).map(|row| row.chunks_mut(PANEL)).collect();
    let mut pieces = Vec::with_capacity(weight.outputs.div_ceil(PANEL) * rows.len());
    for _ in 0..weight.outputs.div_ceil(PANEL) {
        pieces.extend(rows.iter_mut().filter_map(Iterator::next));
    }
    pieces.par_chunks_mut(splits.len()).enumerate().for_each(|(panel, out)| {
        ROUNDED.with_borrow_mut(|rounded| {
            isa.run(PanelProduct { weight, panel, bias, precision, tiles: &tiles, out, rounded })
        });
    });
    result
}

thread_local! {
    /// The few strips in use, widened or at a lower precision.
    static ROUNDED: std::cell::RefCell<Vec<Lanes>> = const { std::cell::RefCell::new(Vec::new()) };
}

struct PanelProduct<'a, 'b> {
    weight: &'a Packed,
    panel: usize,
    /// Empty for none.
    bias: &'a [f32],
    precision: Precision,
    tiles: &'a [Tile<'a>],
    /// This panel's piece of every row.
    out: &'a mut [&'b mut [f32]],
    rounded: &'a mut Vec<Lanes>,
}

impl Kernel for PanelProduct<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        // Few rows need several strips at once to keep the multipliers busy.
        match self.out.len() {
            _ if S::WIDE => self.by_strips::<S, 4>(simd),
            1 => self.by_strips::<S, 4>(simd),
            2 => self.by_strips::<S, 2>(simd),
            _ => self.by_strips::<S, 1>(simd),
        }
        for out in self.out {
            let bias = self.bias.get(self.panel * PANEL..).unwrap_or_default();
            out.iter_mut().zip(bias).for_each(|(sum, bias)| *sum += bias);
            self.precision.round(out);
        }
    }
}

impl PanelProduct<'_, '_> {
    #[inline(always)]
    fn by_strips<S: Simd, const STRIPS: usize>(&mut self, simd: S) {
        let Self { weight, precision, tiles, .. } = *self;
        let inputs = weight.inputs;
        // Many tiles share one widened copy. Few do better to widen the weights as they read them.
        let is_direct = weight.width.fits(precision) && (weight.width == Width::F32 || tiles.len() <= 2);
        for column in (0..PANEL).step_by(STRIPS * LANES) {
            let first = (self.panel * PANEL + column) / LANES;
            if !is_direct {
                self.rounded.resize(self.rounded.len().max(STRIPS * inputs), [0.0; LANES]);
                for (strip, into) in self.rounded.chunks_mut(inputs).take(STRIPS).enumerate() {
                    weight.round_strip(simd, first + strip, precision, into);
                }
            }
            // Each tile fetches its share of the next strips, so that memory and arithmetic overlap.
            // A lone tile is waiting for memory anyway, and fetches just ahead of itself.
            let stored = weight.bytes(first, STRIPS);
            let strip_bytes = stored.len() / STRIPS;
            let stride = (strip_bytes / inputs).div_ceil(tiles.len());
            let next = stored.as_ptr().wrapping_add(if tiles.len() == 1 && is_direct { 2048 } else { stored.len() });
            for (index, tile) in tiles.iter().enumerate() {
                let job =
                    TileJob { tile, column, next: next.wrapping_add(index * inputs * stride), stride, strip_bytes };
                match weight.width {
                    Width::F16 if is_direct => {
                        job.run::<S, F16Lanes, STRIPS>(simd, weight.strips(first, STRIPS), self.out)
                    }
                    Width::Bf16 if is_direct => {
                        job.run::<S, Bf16Lanes, STRIPS>(simd, weight.strips(first, STRIPS), self.out)
                    }
                    _ => {
                        let weights = if is_direct { weight.strips(first, STRIPS) } else { &self.rounded[..] };
                        job.run::<S, Lanes, STRIPS>(simd, weights, self.out);
                    }
                }
            }
        }
    }
}

struct TileJob<'a> {
    tile: &'a Tile<'a>,
    column: usize,
    /// Where to fetch ahead for the first strip, how far that moves with each input, and how far with each strip.
    next: *const u8,
    stride: usize,
    strip_bytes: usize,
}

impl TileJob<'_> {
    #[inline(always)]
    fn run<S: Simd, W: Stored, const STRIPS: usize>(&self, simd: S, weights: &[W], out: &mut [&mut [f32]]) {
        match self.tile.rows.len() {
            1 => self.multiply::<S, W, 1, STRIPS>(simd, weights, out),
            2 => self.multiply::<S, W, 2, STRIPS>(simd, weights, out),
            _ if const { STRIPS > 1 && !S::WIDE } => unreachable!("three rows or more take one strip"),
            3 => self.multiply::<S, W, 3, STRIPS>(simd, weights, out),
            4 => self.multiply::<S, W, 4, STRIPS>(simd, weights, out),
            5 => self.multiply::<S, W, 5, STRIPS>(simd, weights, out),
            _ => self.multiply::<S, W, TILE_ROWS, STRIPS>(simd, weights, out),
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, W: Stored, const ROWS: usize, const STRIPS: usize>(
        &self,
        simd: S,
        stored: &[W],
        out: &mut [&mut [f32]],
    ) {
        let values = self.tile.values.as_chunks::<ROWS>().0;
        let inputs = values.len();
        let mut next = self.next;
        for part in 0..self.tile.split {
            let range = inputs * part / self.tile.split..inputs * (part + 1) / self.tile.split;
            let values = &values[range.clone()];
            let mut strips = [stored; STRIPS];
            for strip in 0..STRIPS {
                strips[strip] = &stored[strip * inputs + range.start..][..values.len()];
            }
            let mut sums = [[simd.splat(0.0); STRIPS]; ROWS];
            for input in 0..values.len() {
                let mut weights = [simd.splat(0.0); STRIPS];
                for strip in 0..STRIPS {
                    simd.prefetch(next.wrapping_add(strip.wrapping_mul(self.strip_bytes)));
                    weights[strip] = strips[strip][input].widen(simd);
                }
                next = next.wrapping_add(self.stride);
                for row in 0..ROWS {
                    let value = simd.splat(values[input][row]);
                    for strip in 0..STRIPS {
                        sums[row][strip] = simd.fma(value, weights[strip], sums[row][strip]);
                    }
                }
            }
            let mut done = [[[0.0; LANES]; STRIPS]; ROWS];
            for row in 0..ROWS {
                for strip in 0..STRIPS {
                    done[row][strip] = simd.lanes(sums[row][strip]);
                }
            }
            for (&row, done) in self.tile.rows.iter().zip(&done) {
                let out = out[row].get_mut(self.column..).unwrap_or_default();
                out.iter_mut().zip(done.as_flattened()).for_each(|(total, part)| *total += part);
            }
        }
    }
}
