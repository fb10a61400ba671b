//! Updates the state matrix of one head of a recurrent DeltaNet layer, for each new token of a text. The matrix's
//! columns don't depend on each other, so they are processed in strips of sixteen columns, and each strip stays in the
//! first-level cache for all the tokens. A saved matrix is also laid out strip by strip.

use bytemuck::{Pod, Zeroable};

use crate::kernels::simd::{Kernel, LANES, Lanes, Simd};

/// The number of independent running sums in a dot product with a key or a query. With several sums, an addition
/// needn't wait for the previous addition to finish.
const CHAINS: usize = 4;

/// The change that an earlier token made to the state matrix of one head of a recurrent layer. After that token, the
/// matrix was `decay · matrix + key ⊗ correction`, where `⊗` is the outer product.
pub struct Update<'a> {
    pub key: &'a [f32],
    pub correction: &'a [f32],
    pub decay: f32,
}

pub struct Token<'a> {
    pub query: &'a [f32],
    pub key: &'a [f32],
    pub value: &'a [f32],
    /// How strongly this token corrects the recurrent state matrix, as a fraction of the matrix's error. The error is
    /// the token's value vector minus what the decayed matrix gives for the token's key.
    pub strength: f32,
    pub decay: f32,
    pub out: &'a mut [f32],
    /// The place in the cache for the correction that this token makes to the recurrent state matrix, or `None` if the
    /// token doesn't cache its correction. Likewise, `matrix` is the place for the whole matrix after this token.
    pub correction: Option<&'a mut [f32]>,
    pub matrix: Option<&'a mut [f32]>,
}

pub struct Recur<'a> {
    pub key_size: usize,
    pub value_size: usize,
    /// The state matrix that the cache has for this head of a recurrent layer. `updates`, the changes by later cached
    /// tokens, are applied to it before any new token. `None` means that the matrix starts as zeros.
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

/// Multiplies a key or a query (`weights`) by sixteen columns of the state matrix (`strip`), and returns the sixteen
/// results.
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
