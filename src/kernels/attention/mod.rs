//! Computes causal attention, including its softmax. The keys and values are read directly from each token's cache
//! entry. A query always goes through its keys in token order, however the work is divided among threads.

mod abreast;
mod in_turn;
mod query;

use serde::Serialize;

use self::abreast::QUERIES;
use self::query::Query;
use super::simd::{Kernel, LANES, Simd};
use super::threads::{share, zeros};
use super::{Pass, Precision};

pub const HEAD_SIZES: [usize; 9] = [16, 32, 48, 64, 80, 96, 128, 256, 512];

/// Says which cached keys and values the queries of an attention layer attend to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lookback {
    /// The offset, in floats, of this layer's keys and values within each token's cache entry.
    pub start: usize,
    /// `true` if this layer reuses keys and values that an earlier layer has stored, and computes none of its own.
    pub is_borrowed: bool,
    /// The greatest number of tokens that a query attends to, counting its own token. `None` means that there is no
    /// limit.
    pub window: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Heads {
    pub query: usize,
    pub key_value: usize,
    pub size: usize,
    /// The factor by which the dot product of a query and a key is multiplied before the softmax.
    pub scale: f32,
}

impl Heads {
    pub fn query_width(self) -> usize {
        self.query * self.size
    }

    /// Returns the number of floats in one token's keys, over all heads. The token's values have the same number.
    pub fn key_width(self) -> usize {
        self.key_value * self.size
    }
}

pub fn attention(pass: &Pass, lookback: Lookback, qkv: &[f32], heads: Heads) -> Vec<f32> {
    let width = heads.query_width() + if lookback.is_borrowed { 0 } else { 2 * heads.key_width() };
    let mut result = zeros(qkv.len() / width * heads.query_width());
    let mut rows = qkv.chunks(width).zip(result.chunks_mut(heads.query_width()));
    let texts = pass.keys_and_values(lookback.start, 2 * heads.key_width());
    let sharing = heads.query / heads.key_value;
    let mut pieces = Vec::new();
    for (span, text) in pass.spans.iter().zip(&texts) {
        let new = span.new_tokens().len();
        let asking = if pass.is_last_layer { span.outputs } else { new };
        // Divide the attention into jobs for the threads. With many new tokens, a job takes the query heads that share
        // one key head, so that each key that it reads serves many tokens. With few new tokens, a job takes many heads,
        // so that it reads a long stretch of each token's cached keys and values at once.
        let parts = rayon::current_num_threads().div_ceil(texts.len());
        let heads_a_job = if asking >= 8 { sharing } else { heads.query.div_ceil(parts) };
        let jobs_a_block = heads.query.div_ceil(heads_a_job);
        let first_job = pieces.len();
        let blocks = (asking * heads_a_job).div_ceil(QUERIES);
        let empty = || Attend { queries: Vec::new(), text, heads, precision: pass.precision };
        pieces.resize_with(first_job + blocks * jobs_a_block, empty);
        for (index, (row, out)) in rows.by_ref().take(new).skip(new - asking).enumerate() {
            let sees = span.ids.len() - asking + index + 1;
            let hidden = lookback.window.map_or(0, |window| sees.saturating_sub(window));
            for (head, (query, out)) in row.chunks(heads.size).zip(out.chunks_mut(heads.size)).enumerate() {
                let query = Query { query, out, offset: head / sharing * heads.size, hidden, sees };
                let block = (index * heads_a_job + head % heads_a_job) / QUERIES;
                pieces[first_job + head / heads_a_job * blocks + block].queries.push(query);
            }
        }
    }
    share(&mut pieces, |piece| pass.isa.run(piece));
    result
}

struct Attend<'a> {
    queries: Vec<Query<'a>>,
    /// For each token of the text, this layer's keys followed by its values.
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
            8 => self.piece::<S, 8>(simd),
            16 => self.piece::<S, 16>(simd),
            _ => self.piece::<S, 32>(simd),
        }
    }
}

impl Attend<'_> {
    #[inline(always)]
    fn piece<S: Simd, const N: usize>(&mut self, simd: S) {
        let Self { queries, text, heads, precision } = self;
        // Skip the leading tokens that lie outside every query's sliding attention window. Only a multiple of the
        // vector length (`LANES`) is skipped, so that each remaining token stays in the same SIMD lane and the sums
        // keep their order.
        let dropped = queries.iter().map(|query| query.hidden).min().unwrap_or(0) / LANES * LANES;
        for query in queries.iter_mut() {
            (query.hidden, query.sees) = (query.hidden - dropped, query.sees - dropped);
        }
        let text = &text[dropped..];
        if queries.len() >= QUERIES / 2 && queries.iter().all(|query| query.offset == queries[0].offset) {
            abreast::attend::<S, N>(simd, queries, text, *heads);
        } else {
            in_turn::attend::<S, N>(simd, queries, text, *heads);
        }
        for query in queries {
            precision.round(query.out);
        }
    }
}
