//! The query of one attention head for one token, and the helpers that the two attention routines (`abreast` and
//! `in_turn`) share.

use crate::kernels::simd::{LANES, Lanes, Simd};
use crate::kernels::tile::add_products;

pub struct Query<'a> {
    pub query: &'a [f32],
    pub out: &'a mut [f32],
    /// The offset, in floats, of the key head that this attention query uses. It counts from the start of one token's
    /// keys, where the heads lie one after another.
    pub offset: usize,
    /// The number of tokens at the start of the text that lie outside this query's attention window.
    pub hidden: usize,
    /// The number of tokens from the start of the text up to and including the token to which this attention query
    /// belongs.
    pub sees: usize,
}

/// Returns the head that starts at `offset` in one token's keys and values, as `N` SIMD vectors.
#[inline(always)]
pub fn head_at<const N: usize>(token: &[f32], offset: usize) -> &[Lanes; N] {
    &token[offset..].as_chunks().0.as_chunks().0[0]
}

#[inline(always)]
pub fn prefetch<S: Simd, const N: usize>(simd: S, head: *const [Lanes; N]) {
    for part in 0..N {
        simd.prefetch(head.cast::<Lanes>().wrapping_add(part).cast());
    }
}

#[inline(always)]
pub fn load<S: Simd, const N: usize>(simd: S, head: &[f32]) -> [S::Vector; N] {
    let mut vectors = [simd.splat(0.0); N];
    for (vector, lanes) in vectors.iter_mut().zip(&head.as_chunks().0[..N]) {
        *vector = simd.load(lanes);
    }
    vectors
}

/// Adds `values`, each multiplied by its attention weight, to the output of one query. A long head is processed in
/// parts, so that the running sums fit into the registers.
#[inline(always)]
pub fn mix_one<'a, S: Simd, const N: usize>(
    simd: S,
    query: &mut Query,
    weights: impl Iterator<Item = &'a f32> + Clone,
    values: &[&[Lanes; N]],
) {
    let (query, weights) = (std::array::from_mut(query), weights.map(std::array::from_ref));
    if const { N > 8 } {
        mix::<S, N, 1, 8>(simd, query, weights, values);
    } else {
        mix::<S, N, 1, N>(simd, query, weights, values);
    }
}

/// Adds the value vectors `values`, each multiplied by its attention weight, to the outputs of `ROWS` queries. It works
/// on `PARTS` SIMD vectors of each output at a time. For each value vector, `weights` yields one weight for each query.
#[inline(always)]
pub fn mix<'a, S: Simd, const N: usize, const ROWS: usize, const PARTS: usize>(
    simd: S,
    queries: &mut [Query; ROWS],
    weights: impl Iterator<Item = &'a [f32; ROWS]> + Clone,
    values: &[&[Lanes; N]],
) {
    for first in (0..N).step_by(PARTS) {
        let mut sums = [[simd.splat(0.0); PARTS]; ROWS];
        for row in 0..ROWS {
            sums[row] = load(simd, &queries[row].out[first * LANES..]);
        }
        for (weights, value) in weights.clone().zip(values) {
            add_products(simd, |row| weights[row], load(simd, value[first..].as_flattened()), &mut sums);
        }
        for row in 0..ROWS {
            let out = &mut queries[row].out.as_chunks_mut().0[first..][..PARTS];
            for part in 0..PARTS {
                out[part] = simd.lanes(sums[row][part]);
            }
        }
    }
}
