//! The matrix product. Each output is one chain of fused multiply-adds in input order, or with a
//! split, several chains over consecutive inputs that are then added in order.

use rayon::prelude::*;

use super::Precision;
use super::packed::{PANEL, Packed};
use super::simd::{Isa, Kernel, LANES, Lanes, Simd};
use super::threads::zeros;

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
    /// The few strips in use, at a lower precision.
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
        let inputs = self.weight.inputs;
        for column in (0..PANEL).step_by(STRIPS * LANES) {
            let first = (self.panel * PANEL + column) / LANES;
            let stored = self.weight.strips(first, STRIPS);
            let mut weights = stored;
            if self.precision != Precision::F32 {
                self.rounded.resize(self.rounded.len().max(stored.len()), [0.0; LANES]);
                for (strip, into) in self.rounded.chunks_mut(inputs).take(STRIPS).enumerate() {
                    self.weight.round_strip(first + strip, self.precision, into);
                }
                weights = &self.rounded[..stored.len()];
            }
            // Each tile fetches its share of the next strips, so that memory and arithmetic overlap.
            // A lone tile is waiting for memory anyway, and fetches just ahead of itself.
            let stride = size_of::<Lanes>().div_ceil(self.tiles.len());
            let lone = self.tiles.len() == 1 && self.precision == Precision::F32;
            let next = stored.as_ptr().wrapping_add(if lone { 32 } else { stored.len() }).cast::<u8>();
            for (index, tile) in self.tiles.iter().enumerate() {
                let job = TileJob { tile, weights, column, next: next.wrapping_add(index * inputs * stride), stride };
                match tile.rows.len() {
                    1 => job.run::<S, 1, STRIPS>(simd, self.out),
                    2 => job.run::<S, 2, STRIPS>(simd, self.out),
                    _ if STRIPS > 1 && !S::WIDE => unreachable!("three rows or more take one strip"),
                    3 => job.run::<S, 3, STRIPS>(simd, self.out),
                    4 => job.run::<S, 4, STRIPS>(simd, self.out),
                    5 => job.run::<S, 5, STRIPS>(simd, self.out),
                    _ => job.run::<S, TILE_ROWS, STRIPS>(simd, self.out),
                }
            }
        }
    }
}

struct TileJob<'a> {
    tile: &'a Tile<'a>,
    weights: &'a [Lanes],
    column: usize,
    next: *const u8,
    stride: usize,
}

impl TileJob<'_> {
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "counted loops unroll, which keeps the sums in registers")]
    fn run<S: Simd, const ROWS: usize, const STRIPS: usize>(&self, simd: S, out: &mut [&mut [f32]]) {
        let values = self.tile.values.as_chunks::<ROWS>().0;
        let inputs = values.len();
        let mut next = self.next;
        for part in 0..self.tile.split {
            let range = inputs * part / self.tile.split..inputs * (part + 1) / self.tile.split;
            let values = &values[range.clone()];
            let mut strips = [self.weights; STRIPS];
            for strip in 0..STRIPS {
                strips[strip] = &self.weights[strip * inputs + range.start..][..values.len()];
            }
            let mut sums = [[simd.splat(0.0); STRIPS]; ROWS];
            for input in 0..values.len() {
                let mut weights = [simd.splat(0.0); STRIPS];
                for strip in 0..STRIPS {
                    simd.prefetch(next.wrapping_add(strip.wrapping_mul(inputs).wrapping_mul(size_of::<Lanes>())));
                    weights[strip] = simd.load(&strips[strip][input]);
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
