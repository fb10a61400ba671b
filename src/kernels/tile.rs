//! The innermost loop of the matrix product: a few rows times a few strips, with every sum in a register.

use std::sync::atomic::{Ordering, compiler_fence};

use super::simd::{LANES, Simd};
use super::width::Stored;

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

/// The memory to fetch while a tile is multiplied.
#[derive(Clone, Copy)]
pub struct Ahead {
    /// For the first stored line.
    pub next: *const u8,
    /// How far that moves with each input.
    pub stride: usize,
    /// How far it is from one line's address to the next one's.
    pub apart: usize,
    /// At the first address, a tile of one or two rows goes on from the second.
    pub turn: (*const u8, *const u8),
}

impl Tile<'_> {
    /// Adds to the outputs from `strip` of the panel on. `stored` starts with the line that holds that strip.
    #[inline(always)]
    pub fn multiply<S: Simd, W: Stored, const STRIPS: usize>(
        &self,
        simd: S,
        stored: &[W],
        strip: usize,
        ahead: Ahead,
        out: &mut [&mut [f32]],
    ) {
        match self.rows.len() {
            1 => self.of::<S, W, 1, STRIPS>(simd, stored, strip, ahead, out),
            2 => self.of::<S, W, 2, STRIPS>(simd, stored, strip, ahead, out),
            _ if const { STRIPS > 1 && !S::WIDE } => unreachable!("three rows or more take one strip"),
            3 => self.of::<S, W, 3, STRIPS>(simd, stored, strip, ahead, out),
            4 => self.of::<S, W, 4, STRIPS>(simd, stored, strip, ahead, out),
            5 => self.of::<S, W, 5, STRIPS>(simd, stored, strip, ahead, out),
            _ => self.of::<S, W, TILE_ROWS, STRIPS>(simd, stored, strip, ahead, out),
        }
    }

    #[inline(always)]
    fn of<S: Simd, W: Stored, const ROWS: usize, const STRIPS: usize>(
        &self,
        simd: S,
        stored: &[W],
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
            let mut lines = [stored; STRIPS];
            for strip in 0..STRIPS {
                lines[strip] = &stored[strip / W::STRIPS * inputs + start..][..count];
            }
            let mut sums = [[simd.splat(0.0); STRIPS]; ROWS];
            for input in 0..count {
                let mut weights = [simd.splat(0.0); STRIPS];
                for strip in 0..STRIPS {
                    if strip % W::STRIPS == 0 {
                        simd.prefetch(next.wrapping_add((strip / W::STRIPS).wrapping_mul(ahead.apart)));
                    }
                    let within_line = if STRIPS < W::STRIPS { first } else { strip } % W::STRIPS;
                    weights[strip] = lines[strip][input].widen(simd, within_line);
                }
                next = next.wrapping_add(ahead.stride);
                if ROWS <= 2 && next == ahead.turn.0 {
                    next = ahead.turn.1;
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
