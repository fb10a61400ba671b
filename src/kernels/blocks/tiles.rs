//! The product of GGUF weights and many input rows. The weights of sixteen outputs are decoded once, with one output in
//! each SIMD lane, and every tile (a small group of rows) is multiplied by them. Each output is the total of sixteen
//! chains, which are running sums over every sixteenth input. Weights and inputs are both stored chain by chain, so
//! that each chain reads memory sequentially.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::matrix::BlockRows;
use crate::kernels::Precision;
use crate::kernels::simd::{Isa, Kernel, LANES, Lanes, Simd};

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Aligned(pub Lanes);

const MOST_ROWS: usize = 12;

/// Returns the greatest number of input rows to multiply together, which is as many as can keep their running sums in
/// registers.
pub fn most_rows(isa: Isa) -> usize {
    if isa.is_wide() { MOST_ROWS } else { MOST_ROWS / 2 }
}

/// A few input rows of a matrix product that are multiplied by the weights together. All these rows have the same
/// split, which is the number of parts into which their sums are cut.
pub struct Tile {
    pub rows: usize,
    pub split: usize,
    /// The rows' input values, reordered into sixteen sections. Section `c` has the inputs `c`, `c + 16`, `c + 32` and
    /// so on, and for each of these inputs it has one value from every row.
    x: Vec<f32>,
}

impl Tile {
    /// Creates a tile, which is a few input rows that are multiplied by a weight matrix together. `rows` has those rows
    /// one after another, each with `inputs` values.
    pub fn new(rows: &[f32], inputs: usize, split: usize) -> Self {
        let count = rows.len() / inputs;
        let mut x = vec![0.0; rows.len()];
        let per_chain = rows.len() / LANES;
        for (row, values) in rows.chunks_exact(inputs).enumerate() {
            for (at, lanes) in values.as_chunks::<LANES>().0.iter().enumerate() {
                for (chain, &value) in lanes.iter().enumerate() {
                    x[chain * per_chain + at * count + row] = value;
                }
            }
        }
        Self { rows: count, split, x }
    }
}

/// One thread's share of a matrix product. It multiplies all the input rows in `tiles` by the weights in `part`, and
/// computes consecutive outputs, starting at output `first`.
pub struct Tiles<'a, 'b> {
    pub isa: Isa,
    pub precision: Precision,
    pub part: &'a BlockRows,
    pub first: usize,
    pub inputs: usize,
    pub tiles: &'a [Tile],
    /// For each input row of the matrix product, the slice of the result to which this thread adds the outputs that it
    /// computes.
    pub out: &'a mut [&'b mut [f32]],
    pub scratch: &'a mut Vec<Aligned>,
}

impl Kernel for Tiles<'_, '_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { isa, precision, part, first, inputs, tiles, out, scratch } = self;
        let vectors = inputs / LANES;
        // A buffer of decoded weights has sixteen rows, and `pitch` is the distance between them, in SIMD vectors. It
        // is odd so that the rows don't all map to the same set of the processor's cache.
        let pitch = vectors | 1;
        scratch.resize(scratch.len().max(LANES * (2 * pitch + MOST_ROWS)), Aligned::default());
        let (by_output, rest) = bytemuck::cast_slice_mut::<_, Lanes>(scratch).split_at_mut(LANES * pitch);
        let (by_chain, chains) = rest.split_at_mut(LANES * pitch);
        let outputs = out[0].len();
        for start in (0..outputs).step_by(LANES) {
            let count = LANES.min(outputs - start);
            for (output, into) in by_output.chunks_mut(pitch).take(count).enumerate() {
                part.unpack(isa, first + start + output, precision, &mut into[..vectors]);
            }
            for at in 0..vectors {
                simd.transpose(&by_output[at..], &mut by_chain[at..], pitch);
            }
            // Each tile (a small group of input rows) prefetches a share of the weights for the matrix's next sixteen
            // outputs, so that loading and computing overlap.
            let next = part.row(first + start).as_ptr().wrapping_add(LANES * part.row_bytes);
            let mut ahead = Ahead { next, lines: part.row_bytes.div_ceil(64 * tiles.len()) };
            let mut rest = &mut *out;
            for tile in tiles {
                let rows = rest.split_off_mut(..tile.rows).expect("every row of a tile has its outputs");
                let strip = Strip { weights: by_chain, pitch, vectors, outputs: start..start + count };
                macro_rules! by_rows {
                    ($($rows:literal)+) => {
                        match tile.rows {
                            $($rows if S::WIDE || $rows <= MOST_ROWS / 2 => strip.multiply::<S, $rows>(simd, tile, &mut ahead, chains, rows),)+
                            _ => unreachable!("a tile has at most `most_rows`"),
                        }
                    };
                }
                by_rows!(1 2 3 4 5 6 7 8 9 10 11 12);
            }
        }
    }
}

struct Ahead {
    next: *const u8,
    /// The number of cache lines of weights to prefetch at a time. Each output of the matrix product has sixteen
    /// partial sums, and this many lines are prefetched before each of those sums is computed.
    lines: usize,
}

struct Strip<'a> {
    /// The decoded weights of sixteen outputs, in sixteen sections that start `pitch` vectors apart. Section `c` has
    /// the weights of the inputs `c`, `c + 16`, `c + 32` and so on.
    weights: &'a [Lanes],
    pitch: usize,
    vectors: usize,
    outputs: Range<usize>,
}

impl Strip<'_> {
    #[inline(always)]
    fn multiply<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        tile: &Tile,
        ahead: &mut Ahead,
        chains: &mut [Lanes],
        out: &mut [&mut [f32]],
    ) {
        let x: &[[f32; ROWS]] = tile.x.as_chunks().0;
        let chains: &mut [[Lanes; ROWS]] = &mut chains.as_chunks_mut().0[..LANES];
        for piece in 0..tile.split {
            let range = self.vectors * piece / tile.split..self.vectors * (piece + 1) / tile.split;
            for (chain, ended) in chains.iter_mut().enumerate() {
                for _ in 0..if piece == 0 { ahead.lines } else { 0 } {
                    simd.prefetch(ahead.next);
                    ahead.next = ahead.next.wrapping_add(64);
                }
                let weights = &self.weights[chain * self.pitch..][range.clone()];
                let mut sums = [simd.splat(0.0); ROWS];
                for (weights, x) in weights.iter().zip(&x[chain * self.vectors..][range.clone()]) {
                    let weights = simd.load(weights);
                    for row in 0..ROWS {
                        sums[row] = simd.fma(simd.splat(x[row]), weights, sums[row]);
                    }
                }
                for row in 0..ROWS {
                    ended[row] = simd.lanes(sums[row]);
                }
            }
            for (row, out) in out.iter_mut().enumerate().take(ROWS) {
                // Add up each output's sixteen partial sums in the order in which `Simd::sum` adds its lanes, so that
                // the result has the same bits as when its input row is multiplied alone.
                let mut fours = [simd.splat(0.0); 4];
                for (chain, four) in fours.iter_mut().enumerate() {
                    let near = simd.add(simd.load(&chains[chain][row]), simd.load(&chains[chain + 8][row]));
                    *four = simd
                        .add(near, simd.add(simd.load(&chains[chain + 4][row]), simd.load(&chains[chain + 12][row])));
                }
                let total = simd.add(simd.add(fours[0], fours[2]), simd.add(fours[1], fours[3]));
                match <&mut Lanes>::try_from(&mut out[self.outputs.clone()]) {
                    Ok(whole) => *whole = simd.lanes(simd.add(simd.load(whole), total)),
                    Err(_) => {
                        out[self.outputs.clone()].iter_mut().zip(simd.lanes(total)).for_each(|(out, sum)| *out += sum)
                    }
                }
            }
        }
    }
}
