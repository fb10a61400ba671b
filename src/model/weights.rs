//! Reads a model's tensors from either safetensors or GGUF files, by their names in the `transformers` library.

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
    /// Loads the output layer's matrix. Returns `None` if the model reuses its token embedding as the output layer.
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

    /// Marks the tensor `name` as unneeded, so that a GGUF file which includes it isn't refused for having an unused
    /// tensor.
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

    /// Reads the tensors in `parts` and joins them into one matrix. Each part is a tensor's name and its number of
    /// outputs. `layout` says in which order a safetensors file stores the two dimensions.
    pub fn matrix<O: Ops>(&self, parts: &[(&str, usize)], inputs: usize, layout: Layout) -> Result<O::Matrix> {
        match &self.files {
            WeightFiles::Safetensors(files) => files.matrix::<O>(parts, inputs, layout),
            WeightFiles::Gguf(files) => O::in_place(files.matrix(parts, inputs)?),
        }
    }

    /// Reads a tensor that is a stack of matrices, such as one for each expert, and cuts each matrix along its outputs
    /// into `pieces` equal matrices. `shape` is one uncut matrix's outputs and inputs. `count` has the tensor's leading
    /// dimensions, and is empty if the tensor is a single matrix.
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

    /// Returns the hash of the weights. Call this after all the tensors have been read. It fails if a GGUF file has a
    /// tensor that wasn't used.
    pub fn finish(&self) -> Result<u64> {
        match &self.files {
            WeightFiles::Safetensors(files) => Ok(files.hash()),
            WeightFiles::Gguf(files) => files.check_all_used().map(|()| files.hash),
        }
    }
}
