//! Attention for many queries that share one key head, as when a prompt is read. Each query has a SIMD lane of its own,
//! so no values have to be shuffled between lanes. Every sum adds the same terms in the same order as in the `in_turn`
//! module, which handles one query at a time, so the two modules give identical bits.

use std::cell::RefCell;
use std::ops::{Add, Mul};

use bytemuck::{Pod, Zeroable};

use super::Heads;
use super::query::{Query, head_at, load, mix, mix_one, prefetch};
use crate::kernels::rowwise::exp;
use crate::kernels::simd::{LANES, Lanes, Simd};
use crate::kernels::tile::{TILE_ROWS, add_products};

/// The greatest number of attention queries that one call of `attend` handles. It is a multiple of both the SIMD vector
/// length (`LANES`) and the number of queries whose outputs are summed together in registers (`TILE_ROWS`).
pub const QUERIES: usize = 48;
const VECTORS: usize = QUERIES / LANES;
/// The number of attention keys whose dot products with the queries are computed at a time.
const KEYS: usize = 4;
const KEYS_AHEAD: usize = 16;
/// The number of consecutive tokens whose attention value vectors are processed together. That many vectors stay in the
/// processor's first-level cache while all the queries read them.
const VALUE_BLOCK: usize = 48;

/// One float for each of the attention queries that are processed together. For example, the floats may be the queries'
/// attention weights for one key.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Column([f32; QUERIES]);

thread_local! {
    /// This thread's buffer for attention weights. Each `Column` has every query's weight for one key. The buffer is
    /// reused between calls, so that no call has to allocate and clear a buffer of its own.
    static WEIGHTS: RefCell<Vec<Column>> = RefCell::default();
}

/// Computes the attention output of each query. `text` has one slice for each token, with that token's keys and values.
/// The queries must all use the same key head and be sorted by token position. A head is `N` SIMD vectors long.
#[inline(always)]
pub fn attend<S: Simd, const N: usize>(simd: S, queries: &mut [Query], text: &[&[f32]], heads: Heads) {
    let Query { offset, sees: longest, .. } = queries[queries.len() - 1];
    let heads_at = |offset| text[..longest].iter().map(|token| head_at::<N>(token, offset)).collect::<Vec<_>>();
    let mut keys = heads_at(offset);
    keys.resize(longest.next_multiple_of(KEYS), &[[0.0; LANES]; N]);
    let mut buffer = WEIGHTS.take();
    buffer.resize(buffer.len().max(keys.len()), Column::zeroed());

    if S::WIDE {
        score::<S, N, VECTORS>(simd, queries, &keys, heads.scale, &mut buffer);
    } else {
        score::<S, N, 1>(simd, queries, &keys, heads.scale, &mut buffer);
    }
    let weights = &mut buffer[..longest];
    for (lane, query) in queries.iter().enumerate() {
        weights[..query.hidden].iter_mut().for_each(|column| column.0[lane] = f32::NEG_INFINITY);
        weights[query.sees..].iter_mut().for_each(|column| column.0[lane] = f32::NEG_INFINITY);
    }
    softmax(weights);
    gather(simd, queries, weights, &heads_at(heads.key_width() + offset));
    WEIGHTS.set(buffer);
}

/// Writes the scaled dot product of each attention key with each query to `scores`. Each query has its own SIMD lane,
/// and `WIDTH` vectors of such lanes are computed at a time. Lanes of `scores` that belong to no query may contain
/// anything.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "loops of a constant length unroll, so that arrays stay in registers")]
fn score<S: Simd, const N: usize, const WIDTH: usize>(
    simd: S,
    queries: &[Query],
    keys: &[&[Lanes; N]],
    scale: f32,
    scores: &mut [Column],
) {
    let mut columns = [[Column::zeroed(); LANES]; N];
    for (lane, query) in queries.iter().enumerate() {
        for (column, &x) in columns.as_flattened_mut().iter_mut().zip(query.query) {
            column.0[lane] = x;
        }
    }
    let mut folded = [[[simd.splat(0.0); WIDTH]; KEYS]; LANES / 2];
    for (index, (&tile, scores)) in keys.as_chunks::<KEYS>().0.iter().zip(scores.as_chunks_mut::<KEYS>().0).enumerate()
    {
        for &key in keys.iter().skip(index * KEYS + KEYS_AHEAD).take(KEYS) {
            prefetch(simd, key);
        }
        for first in (0..queries.len().div_ceil(LANES)).step_by(WIDTH) {
            // A vectorised dot product normally keeps sixteen partial sums, one in each SIMD lane. Here each lane
            // belongs to a different query, so the function `chain` computes those partial sums one after another.
            for lane in 0..LANES / 2 {
                let early = chain::<S, N, WIDTH>(simd, tile, &columns, lane, first);
                let late = chain::<S, N, WIDTH>(simd, tile, &columns, lane + LANES / 2, first);
                for key in 0..KEYS {
                    for vector in 0..WIDTH {
                        folded[lane][key][vector] = simd.add(early[key][vector], late[key][vector]);
                    }
                }
            }
            for key in 0..KEYS {
                for vector in 0..WIDTH {
                    let four = |lane: usize| simd.add(folded[lane][key][vector], folded[lane + 4][key][vector]);
                    let dots = simd.lanes(simd.add(simd.add(four(0), four(2)), simd.add(four(1), four(3))));
                    for (score, dot) in scores[key].0[(first + vector) * LANES..].iter_mut().zip(dots) {
                        *score = dot * scale;
                    }
                }
            }
        }
    }
}

/// Computes one of the sixteen partial sums of each dot product between `keys` and the queries. The partial sum covers
/// every sixteenth element of an attention head, starting at element `lane`. The queries are those in `WIDTH` SIMD
/// vectors, one query to a lane, starting at vector `first`.
#[inline(always)]
fn chain<S: Simd, const N: usize, const WIDTH: usize>(
    simd: S,
    keys: [&[Lanes; N]; KEYS],
    columns: &[[Column; LANES]; N],
    lane: usize,
    first: usize,
) -> [[S::Vector; WIDTH]; KEYS] {
    let mut sums = [[simd.splat(0.0); WIDTH]; KEYS];
    for (part, columns) in columns.iter().enumerate() {
        add_products(simd, |key| keys[key][part][lane], load(simd, &columns[lane].0[first * LANES..]), &mut sums);
    }
    sums
}

/// Replaces each query's attention scores by their softmax over the keys. Each `Column` has one key's score for every
/// query. The loops take sixteen keys at a time, which makes them long enough to be vectorised.
#[inline(always)]
fn softmax(columns: &mut [Column]) {
    const BLOCK: usize = LANES * QUERIES;
    let weights: &mut [f32] = bytemuck::cast_slice_mut(columns);
    let larger = |most: f32, x: f32| if x > most { x } else { most };
    let mut most = [Column([f32::NEG_INFINITY; QUERIES]); LANES];
    for block in weights.chunks(BLOCK) {
        combine(bytemuck::cast_slice_mut(&mut most), block, larger);
    }
    let most = [fold(most, larger); LANES];
    let mut totals = [Column::zeroed(); LANES];
    for block in weights.chunks_mut(BLOCK) {
        combine(
            block,
            bytemuck::cast_slice(&most),
            #[inline(always)]
            |x, most| exp(x - most),
        );
        combine(bytemuck::cast_slice_mut(&mut totals), block, f32::add);
    }
    let scales = [Column(fold(totals, f32::add).0.map(f32::recip)); LANES];
    for block in weights.chunks_mut(BLOCK) {
        combine(block, bytemuck::cast_slice(&scales), f32::mul);
    }
}

#[inline(always)]
fn combine(values: &mut [f32], others: &[f32], operation: impl Fn(f32, f32) -> f32) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = operation(*value, other);
    }
}

/// Reduces sixteen `Column`s, which each have one float for every attention query, to a single `Column`. Each query's
/// sixteen floats are combined with `operation`, in the order in which [`Simd::sum`] adds its lanes.
#[inline(always)]
fn fold(mut columns: [Column; LANES], operation: impl Fn(f32, f32) -> f32) -> Column {
    for half in [8, 4, 2, 1] {
        let (lower, upper) = columns.split_at_mut(half);
        combine(bytemuck::cast_slice_mut(lower), bytemuck::cast_slice(upper), &operation);
    }
    columns[0]
}

/// Adds the value vectors, multiplied by their attention weights, to each query's output. The queries are taken in
/// groups of `TILE_ROWS`. The tokens that every query of a group attends to are processed once for the whole group, and
/// each query's remaining tokens are processed for that query alone.
#[inline(always)]
fn gather<S: Simd, const N: usize>(simd: S, queries: &mut [Query], weights: &[Column], values: &[&[Lanes; N]]) {
    let mut taken = [0; QUERIES / TILE_ROWS];
    for start in (0..values.len()).step_by(VALUE_BLOCK) {
        let mut ahead = values[values.len().min(start + VALUE_BLOCK)..].chunks(VALUE_BLOCK / taken.len());
        for (index, tile) in queries.as_chunks_mut::<TILE_ROWS>().0.iter_mut().enumerate() {
            for &value in ahead.next().unwrap_or_default() {
                prefetch(simd, value);
            }
            let tokens = taken[index]..tile[0].sees.min(start + VALUE_BLOCK);
            taken[index] = tokens.end;
            let weights = weights[tokens.clone()].iter().map(|column| &column.0.as_chunks().0[index]);
            if S::WIDE && N.is_multiple_of(4) {
                mix::<S, N, TILE_ROWS, 4>(simd, tile, weights, &values[tokens]);
            } else {
                mix::<S, N, TILE_ROWS, 1>(simd, tile, weights, &values[tokens]);
            }
        }
    }
    for (lane, query) in queries.iter_mut().enumerate() {
        let tokens = taken[lane / TILE_ROWS]..query.sees;
        mix_one(simd, query, weights[tokens.clone()].iter().map(|column| &column.0[lane]), &values[tokens]);
    }
}
