//! A model's tensors by transformers' names, from either kind of file.

use anyhow::Result;

use super::gguf::Tensors;
use super::safetensors::{HEAD, Safetensors};
use crate::kernels::{Layout, Ops};

pub struct Weights {
    pub files: WeightFiles,
    /// Whether the output layer is a tensor of its own, rather than the token embedding.
    pub has_own_head: bool,
}

pub enum WeightFiles {
    Safetensors(Safetensors),
    Gguf(Tensors),
}

impl Weights {
    /// The output layer, unless the token embedding serves as that.
    pub fn own_head<O: Ops>(&self, vocabulary: usize, width: usize) -> Result<Option<O::Matrix>> {
        self.has_own_head.then(|| self.matrix::<O>(&[(HEAD, vocabulary)], width, Layout::ByOutput)).transpose()
    }

    pub fn is_gguf(&self) -> bool {
        matches!(self.files, WeightFiles::Gguf(_))
    }

    pub fn has(&self, name: &str) -> bool {
        match &self.files {
            WeightFiles::Safetensors(files) => files.has(name),
            WeightFiles::Gguf(files) => files.has(name),
        }
    }

    /// Says that the model needs no such tensor, so that a file which has it isn't refused.
    pub fn leave_unread(&self, name: &str) {
        if let WeightFiles::Gguf(files) = &self.files {
            files.leave_unread(name);
        }
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        match &self.files {
            WeightFiles::Safetensors(files) => files.values(name, shape),
            WeightFiles::Gguf(files) => files.values(name, shape),
        }
    }

    /// One matrix from the named parts, each with its number of outputs. `layout` is that of transformers.
    pub fn matrix<O: Ops>(&self, parts: &[(&str, usize)], inputs: usize, layout: Layout) -> Result<O::Matrix> {
        match &self.files {
            WeightFiles::Safetensors(files) => files.matrix::<O>(parts, inputs, layout),
            WeightFiles::Gguf(files) => O::in_place(files.matrix(parts, inputs)?),
        }
    }

    /// The matrices of a tensor, each cut into `pieces` by its outputs. The tensor's dimensions are those of `count`,
    /// which is empty for a lone matrix, and then the outputs and the inputs that `shape` gives.
    pub fn stack<O: Ops>(
        &self,
        name: &str,
        count: &[usize],
        shape: [usize; 2],
        pieces: usize,
    ) -> Result<Vec<O::Matrix>> {
        match &self.files {
            WeightFiles::Safetensors(files) => files.stack::<O>(name, count, shape, pieces),
            WeightFiles::Gguf(files) => files.stack(name, count, shape, pieces)?.into_iter().map(O::in_place).collect(),
        }
    }

    /// Once all are read: their hash.
    pub fn finish(&self) -> Result<u64> {
        match &self.files {
            WeightFiles::Safetensors(files) => Ok(files.hash()),
            WeightFiles::Gguf(files) => files.check_all_used().map(|()| files.hash),
        }
    }
}
