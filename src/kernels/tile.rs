//! The innermost loop of the matrix product. It multiplies a few input rows (a tile) by the weights of a few vectors of
//! outputs, and keeps every running sum in a register.

use std::sync::atomic::{Ordering, compiler_fence};

use super::packed::{PANEL, PanelLanes};
use super::simd::{LANES, Simd};
use super::width::{Stored, strip_of};

/// The greatest number of input rows that a matrix product multiplies together. The running sums of six rows fill the
/// registers on every instruction set.
pub const TILE_ROWS: usize = 6;
pub const CACHE_LINE: usize = 64;
/// How many inputs ahead the weights are prefetched when only one strip (sixteen outputs) is computed at a time. One
/// strip's weights lie too far apart for the processor to prefetch them by itself.
const INPUTS_AHEAD: usize = 8;
/// The number of consecutive inputs for which the matrix product prefetches weights only once. This applies when so
/// many groups of input rows share the prefetching that each group has little of it to do.
const GROUP: usize = 4;

/// A few input rows that are multiplied by the weights together, so that each weight is loaded once for all of these
/// rows.
pub struct Tile<'a> {
    pub rows: &'a [usize],
    pub split: usize,
    /// All the input rows of the matrix product, one after another. This tile multiplies only a few of them, whose
    /// indices are in `rows`.
    pub x: &'a [f32],
    pub inputs: usize,
}

/// The address of the next weights to prefetch during a multiplication, and how fast that address advances.
pub struct Ahead {
    pub next: *const u8,
    /// The number of bytes by which the prefetch address `next` advances each time that one input is multiplied by the
    /// weights of sixteen outputs.
    pub stride: usize,
}

impl Tile<'_> {
    /// Returns the exclusive end of the part that contains `input`, when the inputs are divided into `split`
    /// consecutive parts.
    pub fn end_of_chain(&self, input: usize) -> usize {
        self.inputs * ((input + 1) * self.split).div_ceil(self.inputs) / self.split
    }

    /// Multiplies this tile (a small group of input rows) by the weights in `stored`, and adds the products to each
    /// row's running sums in `chains`. `stored` has the weights of the inputs from `start` on.
    #[inline(always)]
    pub fn multiply<S: Simd, W: Stored, const N: usize>(
        &self,
        simd: S,
        stored: &[[W; N]],
        start: usize,
        ahead: &mut Ahead,
        chains: &mut [PanelLanes],
    ) {
        match self.rows.len() {
            1 => self.of::<S, W, N, 1, 4>(simd, stored, start, ahead, chains),
            2 if S::WIDE => self.of::<S, W, N, 2, 4>(simd, stored, start, ahead, chains),
            3 if S::WIDE => self.of::<S, W, N, 3, 4>(simd, stored, start, ahead, chains),
            4 if S::WIDE => self.of::<S, W, N, 4, 4>(simd, stored, start, ahead, chains),
            5 if S::WIDE => self.of::<S, W, N, 5, 4>(simd, stored, start, ahead, chains),
            _ if S::WIDE => self.of::<S, W, N, TILE_ROWS, 4>(simd, stored, start, ahead, chains),
            2 => self.of::<S, W, N, 2, 2>(simd, stored, start, ahead, chains),
            3 => self.of::<S, W, N, 3, 1>(simd, stored, start, ahead, chains),
            4 => self.of::<S, W, N, 4, 1>(simd, stored, start, ahead, chains),
            5 => self.of::<S, W, N, 5, 1>(simd, stored, start, ahead, chains),
            _ => self.of::<S, W, N, TILE_ROWS, 1>(simd, stored, start, ahead, chains),
        }
    }

    /// Multiplies exactly `ROWS` input rows by the weights of 64 outputs, and adds the products to the rows' running
    /// sums. The outputs form four strips of sixteen, and `STRIPS` of these strips are computed at a time.
    #[inline(always)]
    fn of<S: Simd, W: Stored, const N: usize, const ROWS: usize, const STRIPS: usize>(
        &self,
        simd: S,
        stored: &[[W; N]],
        start: usize,
        ahead: &mut Ahead,
        chains: &mut [PanelLanes],
    ) {
        let count = stored.len();
        // The tiles (small groups of input rows) share the prefetching of the next weights. When there are many tiles,
        // each has few bytes to prefetch, so it prefetches once for every `GROUP` inputs and not for each input.
        let is_grouped = ROWS >= TILE_ROWS - 1 && GROUP * ahead.stride <= CACHE_LINE;
        let groups: &[[_; GROUP]] = if is_grouped { stored.as_chunks().0 } else { &[] };
        let mut values = [self.x; ROWS];
        let mut grouped: [&[[f32; GROUP]]; ROWS] = [&[]; ROWS];
        for row in 0..ROWS {
            values[row] = &self.x[self.rows[row] * self.inputs + start..][..count];
            grouped[row] = &values[row].as_chunks().0[..groups.len()];
        }
        let chains = &mut chains[..ROWS];
        let stride = STRIPS * ahead.stride;
        let mut next = ahead.next;
        for first in (0..PANEL / LANES).step_by(STRIPS) {
            let mut sums = [[simd.splat(0.0); STRIPS]; ROWS];
            for row in 0..ROWS {
                for strip in 0..STRIPS {
                    sums[row][strip] = simd.load(&chains[row][first + strip]);
                }
            }
            for group in 0..groups.len() {
                for line in 0..STRIPS {
                    simd.prefetch(next.wrapping_add(line * CACHE_LINE));
                }
                next = next.wrapping_add(GROUP * stride);
                for input in 0..GROUP {
                    let weights = strips(simd, &groups[group][input], first);
                    add_products(simd, |row| grouped[row][group][input], weights, &mut sums);
                }
            }
            for input in GROUP * groups.len()..count {
                for line in 0..(STRIPS * size_of::<W>() / W::STRIPS).div_ceil(CACHE_LINE) {
                    simd.prefetch(next.wrapping_add(line * CACHE_LINE));
                }
                next = next.wrapping_add(stride);
                add_products(simd, |row| values[row][input], strips(simd, &stored[input], first), &mut sums);
            }
            for row in 0..ROWS {
                for strip in 0..STRIPS {
                    chains[row][first + strip] = simd.lanes(sums[row][strip]);
                }
            }
        }
        ahead.next = next;
    }
}

/// Multiplies `vectors` by the scalar `value(row)` for each row, and adds the products to that row's `sums`.
#[inline(always)]
pub fn add_products<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    value: impl Fn(usize) -> f32,
    vectors: [S::Vector; VECTORS],
    sums: &mut [[S::Vector; VECTORS]; ROWS],
) {
    for (row, sums) in sums.iter_mut().enumerate() {
        // Without this fence, the compiler loads the values of all the rows first, and runs out of registers.
        compiler_fence(Ordering::SeqCst);
        let value = simd.splat(value(row));
        for vector in 0..VECTORS {
            sums[vector] = simd.fma(value, vectors[vector], sums[vector]);
        }
    }
}

/// Loads one input's weights for `STRIPS` strips (groups of sixteen outputs), starting at strip `first`. If `STRIPS` is
/// 1, it also prefetches the weights of a later input.
#[inline(always)]
fn strips<S: Simd, W: Stored, const N: usize, const STRIPS: usize>(
    simd: S,
    lines: &[W; N],
    first: usize,
) -> [S::Vector; STRIPS] {
    if STRIPS == 1 {
        simd.prefetch_near(lines.as_ptr().wrapping_add(INPUTS_AHEAD * N + first / W::STRIPS).cast());
    }
    let mut weights = [simd.splat(0.0); STRIPS];
    for (strip, weights) in weights.iter_mut().enumerate() {
        *weights = strip_of::<S, W, N, STRIPS>(simd, lines, first, strip);
    }
    weights
}
