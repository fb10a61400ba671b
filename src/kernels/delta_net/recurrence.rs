//! One head's matrix, taken through a span's tokens. Its columns don't depend on each other, so they go in strips of
//! sixteen, each of which stays in the first-level cache for the whole span. A stored matrix is laid out strip by strip.

use bytemuck::{Pod, Zeroable};

use crate::kernels::simd::{Kernel, LANES, Lanes, Simd};

/// A sum over a key has so many chains, so that none waits for its last addition.
const CHAINS: usize = 4;

/// What an earlier token did to the matrix: it became `decay · matrix + key ⊗ correction`.
pub struct Update<'a> {
    pub key: &'a [f32],
    pub correction: &'a [f32],
    pub decay: f32,
}

pub struct Token<'a> {
    pub query: &'a [f32],
    pub key: &'a [f32],
    pub value: &'a [f32],
    /// How much of the error in its value is corrected.
    pub strength: f32,
    pub decay: f32,
    pub out: &'a mut [f32],
    /// Where to keep its correction, or the matrix after it, if its trace has room for that.
    pub correction: Option<&'a mut [f32]>,
    pub matrix: Option<&'a mut [f32]>,
}

pub struct Recur<'a> {
    pub key_size: usize,
    pub value_size: usize,
    /// The matrix before the updates, or `None` for zeros.
    pub checkpoint: Option<&'a [f32]>,
    pub updates: Vec<Update<'a>>,
    pub tokens: Vec<Token<'a>>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Rows([Lanes; CHAINS]);

impl Kernel for &mut Recur<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut strip = vec![Rows::zeroed(); self.key_size / CHAINS];
        for first in (0..self.value_size).step_by(LANES) {
            let stored = first * self.key_size..(first + LANES) * self.key_size;
            let columns = |values: &[f32]| -> Lanes { values.as_chunks().0[first / LANES] };
            match self.checkpoint {
                Some(matrix) => bytemuck::cast_slice_mut(&mut strip).copy_from_slice(&matrix[stored.clone()]),
                None => strip.fill(Rows::zeroed()),
            }
            for past in &self.updates {
                update(simd, &mut strip, past.key, simd.load(&columns(past.correction)), past.decay);
            }
            for token in &mut self.tokens {
                let held = read(simd, &strip, token.key);
                let error = simd.fma(held, simd.splat(-token.decay), simd.load(&columns(token.value)));
                let correction = simd.mul(error, simd.splat(token.strength));
                update(simd, &mut strip, token.key, correction, token.decay);
                token.out[first..][..LANES].copy_from_slice(&simd.lanes(read(simd, &strip, token.query)));
                if let Some(kept) = &mut token.correction {
                    kept[first..][..LANES].copy_from_slice(&simd.lanes(correction));
                }
                if let Some(kept) = &mut token.matrix {
                    kept[stored.clone()].copy_from_slice(bytemuck::cast_slice(&strip));
                }
            }
        }
    }
}

#[inline(always)]
fn update<S: Simd>(simd: S, strip: &mut [Rows], key: &[f32], correction: S::Vector, decay: f32) {
    let decay = simd.splat(decay);
    for (Rows(rows), key) in strip.iter_mut().zip(key.as_chunks::<CHAINS>().0) {
        for (row, &key) in rows.iter_mut().zip(key) {
            *row = simd.lanes(simd.fma(simd.splat(key), correction, simd.mul(simd.load(row), decay)));
        }
    }
}

/// The sum of the strip's rows, each weighted by its part of a key or a query.
#[inline(always)]
fn read<S: Simd>(simd: S, strip: &[Rows], weights: &[f32]) -> S::Vector {
    let mut sums = [simd.splat(0.0); CHAINS];
    for (Rows(rows), weights) in strip.iter().zip(weights.as_chunks::<CHAINS>().0) {
        for chain in 0..CHAINS {
            sums[chain] = simd.fma(simd.splat(weights[chain]), simd.load(&rows[chain]), sums[chain]);
        }
    }
    simd.add(simd.add(sums[0], sums[2]), simd.add(sums[1], sums[3]))
}
