//! A weight matrix that is read directly from memory-mapped GGUF files.

use std::marker::PhantomData;
use std::sync::Arc;

use memmap2::Mmap;

use super::format::{Format, GROUP, for_each_group};
use super::types::{BlockType, ForFormat};
use crate::kernels::Precision;
use crate::kernels::precision::{INT4_BLOCK, int4_scale, to_int4, to_int8};
use crate::kernels::simd::{Isa, Kernel, Lanes, Simd};

/// The weights of some consecutive outputs of a matrix, as a GGUF file stores them. Each output's weights are one row
/// of fixed-size blocks, and all the rows have the same number format, such as Q4_0.
#[derive(Clone)]
pub struct BlockRows {
    pub file: Arc<Mmap>,
    /// The byte offset in `file` at which the first row of weights starts. All the rows lie within the file.
    pub start: usize,
    pub row_bytes: usize,
    pub outputs: usize,
    pub kind: BlockType,
    /// The size of an attention head, if the file stores each head's rows of weights interleaved, taking them
    /// alternately from the head's first and second half. llama.cpp's form of rotary position embedding needs that
    /// order. It is `None` if the rows are in their ordinary order.
    pub interleaved: Option<usize>,
}

impl BlockRows {
    #[inline(always)]
    pub(super) fn row(&self, output: usize) -> &[u8] {
        let row = match self.interleaved {
            None => output,
            Some(size) => output / size * size + 2 * (output % (size / 2)) + output % size / (size / 2),
        };
        &self.file[self.start + row * self.row_bytes..][..self.row_bytes]
    }

    /// Returns the address that follows the first `rows` rows of weights. The address may lie beyond the end of the
    /// file, so it must be used only for prefetching.
    pub(super) fn address_after(&self, rows: usize) -> *const u8 {
        self.file.as_ptr().wrapping_add(self.start + rows * self.row_bytes)
    }

    /// Decodes the weights of one output of the matrix into `into`, rounded as `precision` would store them.
    pub(super) fn unpack(&self, isa: Isa, output: usize, precision: Precision, into: &mut [Lanes]) {
        self.kind.run(Unpack { isa, row: self.row(output), precision, into });
    }

    /// Decodes the whole tensor to f32. It is meant for small tensors, such as the weights of a normalisation layer.
    pub fn values(&self, inputs: usize) -> Vec<f32> {
        let mut values = vec![0.0; self.outputs * inputs];
        for (output, row) in values.chunks_mut(inputs).enumerate() {
            self.unpack(Isa::default(), output, Precision::F32, row.as_chunks_mut().0);
        }
        values
    }
}

pub struct BlockMatrix {
    /// The number of inputs of the matrix. GGUF stores weights in fixed-size blocks, and for every entry in `parts`
    /// this many weights fill a whole number of blocks.
    pub inputs: usize,
    pub parts: Vec<BlockRows>,
}

impl BlockMatrix {
    pub fn outputs(&self) -> usize {
        self.parts.iter().map(|part| part.outputs).sum()
    }

    /// Returns the weights of one output of the matrix, rounded to `precision`. If the matrix has an output for each
    /// token, these weights are that token's embedding.
    pub fn column(&self, isa: Isa, mut output: usize, precision: Precision) -> Vec<f32> {
        let mut weights = vec![0.0; self.inputs];
        for part in &self.parts {
            if output < part.outputs {
                part.unpack(isa, output, precision, weights.as_chunks_mut().0);
                break;
            }
            output -= part.outputs;
        }
        weights
    }
}

struct Unpack<'a> {
    isa: Isa,
    row: &'a [u8],
    precision: Precision,
    into: &'a mut [Lanes],
}

impl ForFormat for Unpack<'_> {
    type Output = ();

    fn run<F: Format>(self) {
        let Self { isa, row, precision, into } = self;
        isa.run(UnpackAs::<F> { row, into, format: PhantomData });
        if precision.rounds_weights() {
            isa.run(Round { precision, weights: into.as_flattened_mut() });
        }
    }
}

struct UnpackAs<'a, F> {
    row: &'a [u8],
    into: &'a mut [Lanes],
    format: PhantomData<F>,
}

impl<F: Format> Kernel for UnpackAs<'_, F> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let groups: &mut [[Lanes; GROUP / 16]] = self.into.as_chunks_mut().0;
        for (block, groups) in self.row.chunks_exact(F::BYTES).zip(groups.chunks_exact_mut(F::GROUPS)) {
            for_each_group!(F, group => {
                let [first, second] = F::group(simd, block, group);
                groups[group] = [simd.lanes(first), simd.lanes(second)];
            });
        }
    }
}

struct Round<'a> {
    precision: Precision,
    /// All the weights of one output of the matrix, which are rounded in place.
    weights: &'a mut [f32],
}

impl Kernel for Round<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        self.precision.round(self.weights);
        if self.precision == Precision::Int8 {
            let scale = self.weights.iter().fold(1e-30, |most: f32, weight| most.max(weight.abs())) / 127.0;
            self.weights.iter_mut().for_each(|weight| *weight = to_int8(*weight, scale, scale.recip()));
        } else if self.precision == Precision::Int4 {
            for block in self.weights.chunks_mut(INT4_BLOCK) {
                let [least, most] = [f32::min, f32::max].map(|further| block.iter().copied().fold(0.0, further));
                let scale = int4_scale(least, most);
                block.iter_mut().for_each(|weight| *weight = to_int4(*weight, scale, scale.recip()));
            }
        }
    }
}
