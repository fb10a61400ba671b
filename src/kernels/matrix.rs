//! A weight matrix of either kind.

use super::blocks::{self, BlockMatrix};
use super::linear::Linear;
use super::{Isa, Packed, Pass, Precision};

pub enum Matrix {
    /// Copied from a safetensors file.
    Packed(Packed),
    /// In place in a GGUF file.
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

    /// The weights of one output, which is an embedding when the outputs are tokens.
    pub fn column(&self, isa: Isa, output: usize, precision: Precision) -> Vec<f32> {
        match self {
            Self::Packed(packed) => packed.column(isa, output, precision),
            Self::Blocks(blocks) => blocks.column(isa, output, precision),
        }
    }
}

impl<'a> Linear<'a, Matrix> {
    /// Without a bias or anything after it.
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
