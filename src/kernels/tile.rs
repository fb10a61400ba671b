//! The innermost loop of the matrix product: a few rows times a few strips, with every sum in a register.

use std::sync::atomic::{Ordering, compiler_fence};

use super::simd::{LANES, Simd};
use super::width::{Stored, strip_of};

/// Six rows of sums fill the registers on every instruction set.
pub const TILE_ROWS: usize = 6;

/// Rows that go through the weights together.
pub struct Tile<'a> {
    pub rows: &'a [usize],
    pub split: usize,
    /// All rows, of which these are some.
    pub x: &'a [f32],
    pub inputs: usize,
}

const CACHE_LINE: usize = 64;

/// The memory to fetch while a tile is multiplied.
#[derive(Clone, Copy)]
pub struct Ahead {
    pub next: *const u8,
    /// How far that moves with each input.
    pub stride: usize,
}

impl Tile<'_> {
    /// Adds to the outputs from `strip` of the panel on. `stored` has each input's lines.
    #[inline(always)]
    pub fn multiply<S: Simd, W: Stored, const N: usize, const STRIPS: usize>(
        &self,
        simd: S,
        stored: &[[W; N]],
        strip: usize,
        ahead: Ahead,
        out: &mut [&mut [f32]],
    ) {
        match self.rows.len() {
            1 => self.of::<S, W, N, 1, STRIPS>(simd, stored, strip, ahead, out),
            2 => self.of::<S, W, N, 2, STRIPS>(simd, stored, strip, ahead, out),
            _ if const { STRIPS > 1 && !S::WIDE } => unreachable!("three rows or more take one strip"),
            3 => self.of::<S, W, N, 3, STRIPS>(simd, stored, strip, ahead, out),
            4 => self.of::<S, W, N, 4, STRIPS>(simd, stored, strip, ahead, out),
            5 => self.of::<S, W, N, 5, STRIPS>(simd, stored, strip, ahead, out),
            _ => self.of::<S, W, N, TILE_ROWS, STRIPS>(simd, stored, strip, ahead, out),
        }
    }

    #[inline(always)]
    #[expect(
        clippy::needless_range_loop,
        reason = "loops of a constant length unroll, so that arrays stay in registers"
    )]
    fn of<S: Simd, W: Stored, const N: usize, const ROWS: usize, const STRIPS: usize>(
        &self,
        simd: S,
        stored: &[[W; N]],
        first: usize,
        ahead: Ahead,
        out: &mut [&mut [f32]],
    ) {
        let inputs = self.inputs;
        let mut next = ahead.next;
        for part in 0..self.split {
            let start = inputs * part / self.split;
            let count = inputs * (part + 1) / self.split - start;
            let mut values = [self.x; ROWS];
            for row in 0..ROWS {
                values[row] = &self.x[self.rows[row] * inputs + start..][..count];
            }
            let lines = &stored[start..][..count];
            let mut sums = [[simd.splat(0.0); STRIPS]; ROWS];
            for input in 0..count {
                for line in 0..(STRIPS * size_of::<W>() / W::STRIPS).div_ceil(CACHE_LINE) {
                    simd.prefetch(next.wrapping_add(line * CACHE_LINE));
                }
                next = next.wrapping_add(ahead.stride);
                let mut weights = [simd.splat(0.0); STRIPS];
                for strip in 0..STRIPS {
                    weights[strip] = strip_of::<S, W, N, STRIPS>(simd, &lines[input], first, strip);
                }
                for row in 0..ROWS {
                    // Or the compiler loads all rows' values first, and runs out of registers.
                    compiler_fence(Ordering::SeqCst);
                    let value = simd.splat(values[row][input]);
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
            for (out, done) in out.iter_mut().zip(&done) {
                let out = out.get_mut(first * LANES..).unwrap_or_default();
                out.iter_mut().zip(done.as_flattened()).for_each(|(total, part)| *total += part);
            }
        }
    }
}
