//! Causal attention with its softmax, straight over the cache's slots. A query meets its keys in
//! text order, however the work is cut up.

use super::rowwise::{exp, sum};
use super::simd::{Kernel, LANES, Lanes, Simd};
use super::threads::{share, zeros};
use super::tile::{TILE_ROWS, add_products};
use super::{Pass, Precision};

pub const HEAD_SIZES: [usize; 7] = [16, 32, 48, 64, 80, 96, 128];
/// Keys that stay in the first-level cache while every query of a job visits them.
const KEY_BLOCK: usize = LANES;
const QUERY_BLOCK: usize = 8 * TILE_ROWS;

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
        let asking = if pass.is_last_layer { span.outputs } else { new };
        // A long span shares each key among many rows. A short one reads many heads of a key at once.
        let parts = rayon::current_num_threads().div_ceil(texts.len());
        let heads_a_job = if asking >= 8 { sharing } else { heads.query.div_ceil(parts) };
        let jobs_a_block = heads.query.div_ceil(heads_a_job);
        let first_job = pieces.len();
        let blocks = asking.div_ceil(QUERY_BLOCK);
        let empty = || Attend { queries: Vec::new(), text, heads, precision: pass.precision };
        pieces.resize_with(first_job + blocks * jobs_a_block, empty);
        for (index, (row, out)) in rows.by_ref().take(new).skip(new - asking).enumerate() {
            let sees = span.ids.len() - asking + index + 1;
            for (head, (query, out)) in row.chunks(heads.size).zip(out.chunks_mut(heads.size)).enumerate() {
                let query = Query { query, out, offset: head / sharing * heads.size, sees };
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
            for (tile, weights) in self.queries.chunks_mut(TILE_ROWS).zip(weights.chunks(TILE_ROWS * stride)) {
                let Query { offset, sees, .. } = tile[0];
                if tile.len() == TILE_ROWS
                    && tile.iter().all(|query| query.offset == offset)
                    && sees >= start + KEY_BLOCK
                {
                    let values = values.at(simd, self.heads.key_width() + offset);
                    if S::WIDE && N.is_multiple_of(4) {
                        mix::<S, N, TILE_ROWS, 4>(simd, tile, &weights[start..], stride, values);
                    } else {
                        mix::<S, N, TILE_ROWS, 1>(simd, tile, &weights[start..], stride, values);
                    }
                    continue;
                }
                for (query, weights) in tile.chunks_mut(1).zip(weights.chunks(stride)) {
                    let values = values.at(simd, self.heads.key_width() + query[0].offset);
                    let seen = query[0].sees.saturating_sub(start).min(KEY_BLOCK);
                    mix::<S, N, 1, N>(simd, query, &weights[start..], stride, &values[..seen]);
                }
            }
        }
        for query in &mut self.queries {
            self.precision.round(query.out);
        }
    }
}

/// Adds the weighted values to the outputs of `ROWS` queries, `PARTS` vectors of each at a time.
/// Each query's weights start `stride` after those of the last.
#[inline(always)]
fn mix<S: Simd, const N: usize, const ROWS: usize, const PARTS: usize>(
    simd: S,
    queries: &mut [Query],
    weights: &[f32],
    stride: usize,
    values: &[&[Lanes; N]],
) {
    let mut rows = [weights; ROWS];
    for row in 0..ROWS {
        rows[row] = &weights[row * stride..][..values.len()];
    }
    for first in (0..N).step_by(PARTS) {
        let mut sums = [[simd.splat(0.0); PARTS]; ROWS];
        for row in 0..ROWS {
            sums[row] = load(simd, &queries[row].out[first * LANES..]);
        }
        for (token, value) in values.iter().enumerate() {
            add_products(simd, &rows, token, load(simd, value[first..].as_flattened()), &mut sums);
        }
        for row in 0..ROWS {
            let out = &mut queries[row].out.as_chunks_mut().0[first..][..PARTS];
            for part in 0..PARTS {
                out[part] = simd.lanes(sums[row][part]);
            }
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
