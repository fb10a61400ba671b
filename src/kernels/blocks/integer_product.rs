//! The matrix product of quantised weights and 8-bit inputs, which `--precision ggml` uses. Within each group of 32
//! inputs, the weights and inputs are multiplied and summed as integers, which is exact. For each output, the groups'
//! results are then added to one running sum, with fused multiply-adds. With a split, the groups are divided into
//! parts, each part has its own running sum, and those sums are added in order.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::activations::InputGroup;
use super::levels::{Blocks, Form, Levels, Quantised, Strip};
use super::matrix::BlockRows;
use super::types::ForQuantised;
use crate::kernels::simd::{IntegerKernel, Integers, Ints, Isa, LANES, Lanes, Simd, Vector};

/// Returns the greatest number of input rows to multiply together. It is chosen so that the rows' running sums should
/// fit into the registers.
pub fn most_rows(isa: Isa) -> usize {
    if isa.is_wide() { 8 } else { 4 }
}

/// A few input rows of a matrix product, quantised to 8 bits, that are multiplied by the weights together. All these
/// rows have the same split, which is the number of parts into which their sums are cut.
pub struct IntegerTile {
    pub rows: usize,
    pub split: usize,
    /// The rows' quantised inputs, in groups of 32. The first group of every row comes first, then the second group of
    /// every row, and so on.
    pub groups: Vec<InputGroup>,
}

/// A group of 32 quantised weights for each of sixteen outputs of a matrix, unpacked into integers and scales. It has
/// the same fields as the type `Levels`, but as plain arrays and not SIMD registers, so that it can be kept in a
/// buffer.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Unpacked {
    words: [Ints; 8],
    steps: [Lanes; 2],
    bases: [Lanes; 2],
}

thread_local! {
    static SCRATCH: RefCell<Vec<Unpacked>> = RefCell::default();
}

/// One thread's share of a matrix product in integers. It multiplies the quantised input rows in `tiles` by the weights
/// in `part`, and computes consecutive outputs, starting at output `first`.
pub struct IntegerProduct<'a, 'b> {
    pub isa: Isa,
    pub part: &'a BlockRows,
    pub first: usize,
    pub tiles: &'a [IntegerTile],
    /// For each input row of the matrix product, the slice of the result to which this thread adds the outputs that it
    /// computes.
    pub out: &'a mut [&'b mut [f32]],
}

impl ForQuantised for IntegerProduct<'_, '_> {
    fn run<F: Quantised>(self) {
        let Self { isa, part, first, tiles, out } = self;
        let count = out[0].len();
        for start in (0..count).step_by(LANES) {
            let outputs = start..count.min(start + LANES);
            // Each SIMD lane computes one output of the matrix. If fewer than sixteen outputs remain, the unused lanes
            // repeat the last output's weights.
            let strip = &Strip::new(part.row_bytes, |lane| part.row(first + (start + lane).min(outputs.end - 1)));
            let ahead = part.address_after(first + start + LANES);
            if let [IntegerTile { rows: 1, split: 1, groups }] = tiles {
                let out = &mut out[0][outputs];
                isa.run_integers(LoneRow::<F> { strip, ahead, x: groups, out, format: PhantomData });
                continue;
            }
            SCRATCH.with_borrow_mut(|weights| {
                let groups = part.row_bytes / F::BYTES * F::GROUPS;
                weights.resize(weights.len().max(groups), Unpacked::zeroed());
                let weights = &mut weights[..groups];
                isa.run_integers(Unpack::<F> { strip, into: weights, format: PhantomData });
                let lines = (LANES * part.row_bytes).div_ceil(64 * groups * tiles.len());
                isa.run_integers(Multiply { form: F::FORM, weights, tiles, outputs, out, ahead, lines });
            });
        }
    }
}

/// Multiplies one group of 32 weights (`levels`) by the matching inputs of each of `ROWS` rows, and adds the results to
/// the rows' `sums`.
#[inline(always)]
fn add_group<I: Integers, const ROWS: usize>(
    simd: I,
    form: Form,
    levels: &Levels<I>,
    x: &[InputGroup; ROWS],
    sums: &mut [Vector<I>; ROWS],
) {
    let floats = simd.floats();
    let parts = if form == Form::SmallHalves { 2 } else { 1 };
    for part in 0..parts {
        let mut dots = [simd.splat(0); ROWS];
        if form == Form::Signed && I::SIGNED_EXCESS != 0 {
            for row in 0..ROWS {
                dots[row] = simd.splat(x[row].correction);
            }
        }
        for pair in 0..4 / parts {
            let word = 4 * part + 2 * pair;
            let weights = [levels.words[word], levels.words[word + 1]];
            for row in 0..ROWS {
                let x = [x[row].words[word], x[row].words[word + 1]];
                dots[row] = match form {
                    Form::Signed => simd.dot_signed(dots[row], weights, x),
                    Form::Small | Form::SmallHalves => simd.dot_small(dots[row], weights, x),
                };
            }
        }
        for row in 0..ROWS {
            let scale = floats.mul(levels.steps[part], floats.splat(x[row].scale));
            sums[row] = floats.fma(simd.to_floats(dots[row]), scale, sums[row]);
            if form != Form::Signed {
                let total = if parts == 2 { x[row].half_totals[part] } else { x[row].total };
                sums[row] = floats.fma(levels.bases[part], floats.splat(total), sums[row]);
            }
        }
    }
}

#[inline(always)]
fn add_to_outputs<S: Simd>(simd: S, sums: S::Vector, out: &mut [f32]) {
    match <&mut Lanes>::try_from(&mut *out) {
        Ok(whole) => *whole = simd.lanes(simd.add(simd.load(whole), sums)),
        Err(_) => out.iter_mut().zip(simd.lanes(sums)).for_each(|(out, sum)| *out += sum),
    }
}

/// A kernel that computes up to sixteen outputs for a single input row whose sums aren't split. Each weight is
/// multiplied as soon as it is decoded, without going through a buffer.
struct LoneRow<'a, F> {
    strip: &'a Strip<'a>,
    /// The address of the weights for the matrix's next sixteen outputs. Those weights are prefetched while the current
    /// outputs are computed.
    ahead: *const u8,
    x: &'a [InputGroup],
    out: &'a mut [f32],
    format: PhantomData<F>,
}

impl<F: Quantised> IntegerKernel for LoneRow<'_, F> {
    #[inline(always)]
    fn run<I: Integers>(self, simd: I) {
        let Self { strip, ahead, x, out, .. } = self;
        let mut sums = [simd.floats().splat(0.0)];
        let mut index = 0;
        for start in (0..strip.row_bytes()).step_by(F::BYTES) {
            F::levels(
                Blocks { simd, strip, start },
                #[inline(always)]
                |levels| {
                    let bytes = LANES * F::BYTES / F::GROUPS;
                    for line in 0..bytes.div_ceil(64) {
                        simd.floats().prefetch_near(ahead.wrapping_add(index * bytes + 64 * line));
                    }
                    add_group(simd, F::FORM, &levels, std::array::from_ref(&x[index]), &mut sums);
                    index += 1;
                },
            );
        }
        add_to_outputs(simd.floats(), sums[0], out);
    }
}

struct Unpack<'a, F> {
    strip: &'a Strip<'a>,
    into: &'a mut [Unpacked],
    format: PhantomData<F>,
}

impl<F: Quantised> IntegerKernel for Unpack<'_, F> {
    #[inline(always)]
    fn run<I: Integers>(self, simd: I) {
        let Self { strip, into, .. } = self;
        let mut index = 0;
        for start in (0..strip.row_bytes()).step_by(F::BYTES) {
            F::levels(
                Blocks { simd, strip, start },
                #[inline(always)]
                |levels| {
                    let into = &mut into[index];
                    for (into, words) in into.words.iter_mut().zip(levels.words) {
                        *into = simd.ints(words);
                    }
                    for part in 0..if F::FORM == Form::SmallHalves { 2 } else { 1 } {
                        into.steps[part] = simd.floats().lanes(levels.steps[part]);
                        into.bases[part] = simd.floats().lanes(levels.bases[part]);
                    }
                    index += 1;
                },
            );
        }
    }
}

/// A kernel that multiplies every tile (a small group of input rows) by the decoded weights of sixteen outputs.
struct Multiply<'a, 'b> {
    form: Form,
    weights: &'a [Unpacked],
    tiles: &'a [IntegerTile],
    outputs: Range<usize>,
    out: &'a mut [&'b mut [f32]],
    /// The address of the weights for the matrix's next sixteen outputs. Each time that 32 inputs are multiplied,
    /// `lines` cache lines of those weights are prefetched, so that loading and computing overlap.
    ahead: *const u8,
    lines: usize,
}

impl IntegerKernel for Multiply<'_, '_> {
    #[inline(always)]
    fn run<I: Integers>(mut self, simd: I) {
        let mut first_row = 0;
        for tile in self.tiles {
            macro_rules! by_rows {
                ($($rows:literal)+) => {
                    match (tile.rows, self.form) {
                        $(($rows, Form::Signed) => self.tile::<I, $rows>(simd, Form::Signed, tile, first_row),
                        ($rows, Form::Small) => self.tile::<I, $rows>(simd, Form::Small, tile, first_row),
                        ($rows, Form::SmallHalves) => self.tile::<I, $rows>(simd, Form::SmallHalves, tile, first_row),)+
                        _ => unreachable!("a tile's rows are a power of two, up to `most_rows`"),
                    }
                };
            }
            by_rows!(1 2 4 8);
            first_row += tile.rows;
        }
    }
}

impl Multiply<'_, '_> {
    #[inline(always)]
    fn tile<I: Integers, const ROWS: usize>(&mut self, simd: I, form: Form, tile: &IntegerTile, first_row: usize) {
        let floats = simd.floats();
        let x: &[[InputGroup; ROWS]] = tile.groups.as_chunks().0;
        let mut ahead = self.ahead;
        let mut start = 0;
        for piece in 1..=tile.split {
            let end = if piece == tile.split { x.len() } else { x.len() * piece / tile.split };
            let mut sums = [floats.splat(0.0); ROWS];
            for (weights, x) in self.weights[start..end].iter().zip(&x[start..end]) {
                for _ in 0..self.lines {
                    floats.prefetch(ahead);
                    ahead = ahead.wrapping_add(64);
                }
                let mut levels = Levels {
                    words: [simd.splat(0); 8],
                    steps: [floats.load(&weights.steps[0]), floats.load(&weights.steps[1])],
                    bases: [floats.load(&weights.bases[0]), floats.load(&weights.bases[1])],
                };
                for (words, stored) in levels.words.iter_mut().zip(&weights.words) {
                    *words = simd.load(stored);
                }
                add_group(simd, form, &levels, x, &mut sums);
            }
            for (out, sums) in self.out[first_row..][..ROWS].iter_mut().zip(sums) {
                add_to_outputs(floats, sums, &mut out[self.outputs.clone()]);
            }
            start = end;
        }
        self.ahead = ahead;
    }
}
