//! Attention for a few queries, as when one new token is generated. The queries are processed one after another, and
//! the SIMD lanes are filled with the elements of one head.

use super::Heads;
use super::query::{Query, head_at, load, mix_one, prefetch};
use crate::kernels::rowwise::{exp, sum};
use crate::kernels::simd::{LANES, Lanes, Simd};

/// The number of consecutive attention keys that are processed together. That many keys stay in the processor's
/// first-level cache while every query is multiplied with them.
const KEY_BLOCK: usize = LANES;

/// Computes the attention output of each query. `text` has one slice for each token, with that token's keys and values.
/// An attention head is `N` SIMD vectors long.
#[inline(always)]
pub fn attend<S: Simd, const N: usize>(simd: S, queries: &mut [Query], text: &[&[f32]], heads: Heads) {
    let longest = queries.iter().map(|query| query.sees).max().unwrap_or(0);
    let stride = longest.next_multiple_of(LANES);
    let mut weights = vec![0.0; queries.len() * stride];

    for start in (0..longest).step_by(KEY_BLOCK) {
        let mut keys = Block::<N>::new(text, start);
        for (query, weights) in queries.iter().zip(weights.chunks_mut(stride)) {
            let (q, keys) = (load::<S, N>(simd, query.query), keys.at(simd, query.offset));
            let dots = simd.sums(
                #[inline(always)]
                |key| {
                    let mut dot = simd.splat(0.0);
                    for part in 0..N {
                        dot = simd.fma(q[part], simd.load(&keys[key][part]), dot);
                    }
                    dot
                },
            );
            for (weight, dot) in weights[start..][..KEY_BLOCK].iter_mut().zip(dots) {
                *weight = dot * heads.scale;
            }
        }
    }
    for (query, weights) in queries.iter().zip(weights.chunks_mut(stride)) {
        weights[..query.hidden].fill(f32::NEG_INFINITY);
        weights[query.sees..].fill(f32::NEG_INFINITY);
        softmax(simd, &mut weights[..query.sees.next_multiple_of(LANES)]);
    }
    for start in (0..longest).step_by(KEY_BLOCK) {
        let mut values = Block::<N>::new(text, start);
        for (query, weights) in queries.iter_mut().zip(weights.chunks(stride)) {
            let seen = query.sees.saturating_sub(start).min(KEY_BLOCK);
            let values = &values.at(simd, heads.key_width() + query.offset)[..seen];
            mix_one(simd, query, weights[start..].iter(), values);
        }
    }
}

/// References to one attention head's keys or values for a few consecutive tokens. The references are looked up once
/// for all the queries that share the head. Positions past the text's last token refer to zeros.
struct Block<'a, const N: usize> {
    text: &'a [&'a [f32]],
    start: usize,
    offset: Option<usize>,
    heads: [&'a [Lanes; N]; KEY_BLOCK],
}

impl<'a, const N: usize> Block<'a, N> {
    #[inline(always)]
    fn new(text: &'a [&'a [f32]], start: usize) -> Self {
        Self { text, start, offset: None, heads: [&[[0.0; LANES]; N]; KEY_BLOCK] }
    }

    #[inline(always)]
    fn at<S: Simd>(&mut self, simd: S, offset: usize) -> &[&'a [Lanes; N]; KEY_BLOCK] {
        if self.offset.replace(offset) != Some(offset) {
            for (head, token) in self.heads.iter_mut().zip(&self.text[self.start..]) {
                *head = head_at(token, offset);
            }
            for token in self.text.iter().skip(self.start + KEY_BLOCK).take(KEY_BLOCK) {
                prefetch::<S, N>(simd, token.as_ptr().wrapping_add(offset).cast());
            }
        }
        &self.heads
    }
}

/// Replaces the scores in `row` by their softmax. The caller must pad `row` with minus infinity to a multiple of
/// `LANES`.
#[inline(always)]
fn softmax<S: Simd>(simd: S, row: &mut [f32]) {
    let mut most = [f32::NEG_INFINITY; LANES];
    for lanes in row.as_chunks::<LANES>().0 {
        for (most, &x) in most.iter_mut().zip(lanes) {
            *most = if x > *most { x } else { *most };
        }
    }
    let most = most.into_iter().fold(f32::NEG_INFINITY, f32::max);
    for x in row.iter_mut() {
        *x = exp(*x - most);
    }
    let scale = sum(simd, row).recip();
    row.iter_mut().for_each(|x| *x *= scale);
}
