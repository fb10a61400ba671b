//! Causal attention with its softmax, straight over the cache's slots. A query meets its keys in
//! text order, however the work is cut up.

use super::rowwise::{exp, sum};
use super::simd::{Kernel, LANES, Lanes, Simd};
use super::threads::{share, zeros};
use super::{Pass, Precision};

pub const HEAD_SIZES: [usize; 7] = [16, 32, 48, 64, 80, 96, 128];
/// Keys that stay in the first-level cache while every query of a job visits them.
const KEY_BLOCK: usize = LANES;
const QUERY_BLOCK: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Heads {
    pub query: usize,
    pub key_value: usize,
    pub size: usize,
    /// What a query times a key is multiplied by.
    pub scale: f32,
}

impl Heads {
    pub fn query_width(self) -> usize {
        self.query * self.size
    }

    /// The width of the keys, and of the values.
    pub fn key_width(self) -> usize {
        self.key_value * self.size
    }
}

pub fn attention(pass: &Pass, layer: usize, qkv: &[f32], heads: Heads) -> Vec<f32> {
    let width = heads.query_width() + 2 * heads.key_width();
    let mut result = zeros(qkv.len() / width * heads.query_width());
    let mut rows = qkv.chunks(width).zip(result.chunks_mut(heads.query_width()));
    let texts = pass.keys_and_values(layer, 2 * heads.key_width());
    let sharing = heads.query / heads.key_value;
    let mut pieces = Vec::new();
    for (span, text) in pass.spans.iter().zip(&texts) {
        let new = span.new_tokens().len();
        // A long span shares each key among many rows. A short one reads many heads of a key at once.
        let parts = rayon::current_num_threads().div_ceil(texts.len());
        let heads_a_job = if new >= 8 { sharing } else { heads.query.div_ceil(parts) };
        let jobs_a_block = heads.query.div_ceil(heads_a_job);
        let first_job = pieces.len();
        let blocks = new.div_ceil(QUERY_BLOCK);
        let empty = || Attend { queries: Vec::new(), text, heads, precision: pass.precision };
        pieces.resize_with(first_job + blocks * jobs_a_block, empty);
        for (index, (row, out)) in rows.by_ref().take(new).enumerate() {
            for (head, (query, out)) in row.chunks(heads.size).zip(out.chunks_mut(heads.size)).enumerate() {
                let query =
                    Query { query, out, offset: head / sharing * heads.size, sees: span.past.len() + index + 1 };
                pieces[first_job + head / heads_a_job * blocks + index / QUERY_BLOCK].queries.push(query);
            }
        }
    }
    share(&mut pieces, |piece| pass.isa.run(piece));
    result
}

struct Query<'a> {
    query: &'a [f32],
    out: &'a mut [f32],
    /// Where its head starts among the keys.
    offset: usize,
    /// How many tokens it attends to.
    sees: usize,
}

struct Attend<'a> {
    queries: Vec<Query<'a>>,
    /// For each token, its keys and then its values.
    text: &'a [&'a [f32]],
    heads: Heads,
    precision: Precision,
}

impl Kernel for &mut Attend<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match self.heads.size / LANES {
            1 => self.piece::<S, 1>(simd),
            2 => self.piece::<S, 2>(simd),
            3 => self.piece::<S, 3>(simd),
            4 => self.piece::<S, 4>(simd),
            5 => self.piece::<S, 5>(simd),
            6 => self.piece::<S, 6>(simd),
            _ => self.piece::<S, 8>(simd),
        }
    }
}

impl Attend<'_> {
    #[inline(always)]
    fn piece<S: Simd, const N: usize>(&mut self, simd: S) {
        let longest = self.queries.iter().map(|query| query.sees).max().unwrap_or(0);
        let stride = longest.next_multiple_of(LANES);
        let mut weights = vec![0.0; self.queries.len() * stride];
        let scale = self.heads.scale;

        for start in (0..longest).step_by(KEY_BLOCK) {
            let mut keys = Block::<N>::new(self.text, start);
            for (query, weights) in self.queries.iter().zip(weights.chunks_mut(stride)) {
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
                    *weight = dot * scale;
                }
            }
        }
        for (query, weights) in self.queries.iter().zip(weights.chunks_mut(stride)) {
            weights[query.sees..].fill(f32::NEG_INFINITY);
            softmax(simd, &mut weights[..query.sees.next_multiple_of(LANES)]);
        }
        for start in (0..longest).step_by(KEY_BLOCK) {
            let mut values = Block::<N>::new(self.text, start);
            for (query, weights) in self.queries.iter_mut().zip(weights.chunks(stride)) {
                let mut mix = load::<S, N>(simd, query.out);
                let values = values.at(simd, self.heads.key_width() + query.offset);
                for (&weight, value) in weights[start..query.sees.max(start)].iter().zip(values) {
                    for part in 0..N {
                        mix[part] = simd.fma(simd.splat(weight), simd.load(&value[part]), mix[part]);
                    }
                }
                for (out, mix) in query.out.as_chunks_mut().0.iter_mut().zip(mix) {
                    *out = simd.lanes(mix);
                }
            }
        }
        for query in &mut self.queries {
            self.precision.round(query.out);
        }
    }
}

/// One head's keys or values for a block of tokens, looked up once for all queries that share them.
/// Past the text's end they are zeros.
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
                *head = &token[offset..].as_chunks().0.as_chunks().0[0];
            }
            for token in self.text.iter().skip(self.start + KEY_BLOCK).take(KEY_BLOCK) {
                for part in 0..N {
                    simd.prefetch(token.as_ptr().wrapping_add(offset + part * LANES).cast());
                }
            }
        }
        &self.heads
    }
}

#[inline(always)]
fn load<S: Simd, const N: usize>(simd: S, head: &[f32]) -> [S::Vector; N] {
    let mut vectors = [simd.splat(0.0); N];
    for (vector, lanes) in vectors.iter_mut().zip(&head.as_chunks().0[..N]) {
        *vector = simd.load(lanes);
    }
    vectors
}

/// The row is padded to whole lanes with minus infinity.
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
