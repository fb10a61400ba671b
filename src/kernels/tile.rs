//! The innermost loop of the matrix product: a few rows times a few strips, with every sum in a register.

use std::sync::atomic::{Ordering, compiler_fence};

use super::packed::{PANEL, PanelLanes};
use super::simd::{LANES, Simd};
use super::width::{Stored, strip_of};

/// Six rows of sums fill the registers on every instruction set.
pub const TILE_ROWS: usize = 6;
pub const CACHE_LINE: usize = 64;
/// A lone strip's weights lie too far apart for the processor to foresee them. It fetches so many inputs ahead.
const INPUTS_AHEAD: usize = 8;
/// So many inputs share one prefetch, where tiles are many.
const GROUP: usize = 4;

/// Rows that go through the weights together.
pub struct Tile<'a> {
    pub rows: &'a [usize],
    pub split: usize,
    /// All rows, of which these are some.
    pub x: &'a [f32],
    pub inputs: usize,
}

/// The memory to fetch while a tile is multiplied.
pub struct Ahead {
    pub next: *const u8,
    /// How far that moves with each input of each strip.
    pub stride: usize,
}

impl Tile<'_> {
    /// Where the chain of sums that takes this input ends.
    pub fn end_of_chain(&self, input: usize) -> usize {
        self.inputs * ((input + 1) * self.split).div_ceil(self.inputs) / self.split
    }

    /// Carries each row's chains on. `stored` has the lines of the inputs from `start` on.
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

    /// Takes `STRIPS` of the panel's four strips at a time.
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
        // Where tiles are many, each has little to fetch, and does so once for a group of inputs.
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

/// One step of a tile: adds each row's `value`, times `vectors`, to that row's sums.
#[inline(always)]
pub fn add_products<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    value: impl Fn(usize) -> f32,
    vectors: [S::Vector; VECTORS],
    sums: &mut [[S::Vector; VECTORS]; ROWS],
) {
    for (row, sums) in sums.iter_mut().enumerate() {
        // Or the compiler loads all rows' values first, and runs out of registers.
        compiler_fence(Ordering::SeqCst);
        let value = simd.splat(value(row));
        for vector in 0..VECTORS {
            sums[vector] = simd.fma(value, vectors[vector], sums[vector]);
        }
    }
}

/// One input's weights for the strips from `first` on. A lone strip also fetches ahead.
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
