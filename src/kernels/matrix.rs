//! A weight matrix that is either copied from a safetensors file or read in place from a GGUF file.

use super::blocks::{self, BlockMatrix};
use super::linear::Linear;
use super::{Isa, Packed, Pass, Precision};

pub enum Matrix {
    /// A matrix that was copied from a safetensors file and rearranged for the matrix product.
    Packed(Packed),
    /// A matrix whose weights are read directly from a memory-mapped GGUF file.
    Blocks(BlockMatrix),
}

impl Matrix {
    pub fn inputs(&self) -> usize {
        match self {
            Self::Packed(packed) => packed.inputs,
            Self::Blocks(blocks) => blocks.inputs,
        }
    }

    fn outputs(&self) -> usize {
        match self {
            Self::Packed(packed) => packed.outputs,
            Self::Blocks(blocks) => blocks.outputs(),
        }
    }

    /// Returns the weights of one output of the matrix, rounded to `precision`. If the matrix has an output for each
    /// token, these weights are that token's embedding.
    pub fn column(&self, isa: Isa, output: usize, precision: Precision) -> Vec<f32> {
        match self {
            Self::Packed(packed) => packed.column(isa, output, precision),
            Self::Blocks(blocks) => blocks.column(isa, output, precision),
        }
    }
}

impl<'a> Linear<'a, Matrix> {
    /// Describes the product of `x` and `weight`, with no bias and no operations after the product.
    pub fn plain(pass: &Pass, splits: &'a [usize], x: &'a [f32], weight: &'a Matrix) -> Self {
        let Pass { isa, precision, .. } = *pass;
        let outputs = weight.outputs();
        Self { isa, precision, rounds_outputs: true, splits, x, weight, outputs, bias: &[], then: &[], other: &[] }
    }

    pub fn compute(self) -> Vec<f32> {
        match self.weight {
            Matrix::Packed(packed) => self.with(packed).compute(),
            Matrix::Blocks(blocks) => blocks::product(&self.with(blocks)),
        }
    }

    fn with<W>(self, weight: &'a W) -> Linear<'a, W> {
        let Self { isa, precision, rounds_outputs, splits, x, outputs, bias, then, other, .. } = self;
        Linear { isa, precision, rounds_outputs, splits, x, weight, outputs, bias, then, other }
    }
}
