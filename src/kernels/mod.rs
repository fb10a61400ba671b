//! The numerical operations that a model is built from. neartie's own implementation of them, `Exact`, adds up every
//! output in one fixed order, so the result for a token is the same to the last bit whatever the batch, the number of
//! threads or the instruction set.

mod width;
mod attention;
mod blocks;
mod delta_net;
mod exact;
mod experts;
mod linear;
mod lone_row;
mod matrix;
mod packed;
mod pass;
mod precision;
mod region;
mod rowwise;
mod simd;
pub mod scan;
mod stock;
#[cfg(test)]
mod tests;
mod threads;
mod tile;
mod trace;

use anyhow::Result;
use candle_core::Tensor;

pub use attention::{HEAD_SIZES, Heads, Lookback};
pub use blocks::{BlockMatrix, BlockRows, BlockType};
pub use delta_net::{DeltaNet, DeltaShape};
pub use exact::Exact;
pub use experts::{Activation, GatedMlp, Router, RouterTap};
pub use matrix::Matrix;
pub use packed::{Form, Layout, Packed};
pub use pass::{Interrupted, KvSlot, Pass, Span};
pub use precision::Precision;
pub use simd::Isa;
pub use stock::Stock;
pub use threads::{Threads, share};
pub use trace::{Footprint, Trace, TraceKind};
pub use width::Width;
#[cfg(feature = "internal-bench")]
pub use {packed::RECENT, region::Region};

/// The version of the kernels' arithmetic, which is hashed into the fingerprint. Raise it with any change to the
/// kernels that can alter even one bit of a result.
pub const VERSION: u32 = 1;

/// A callback that fills the given buffer with the next values of a weight matrix, in the order in which the model's
/// file stores them.
pub type Fill<'a> = &'a mut dyn FnMut(&mut [f32]) -> Result<()>;

/// The operations that a model's forward pass is written against, so that the same model code can run on different
/// kernels. Activations are tensors of shape `[rows, width]`, with one row for each token.
pub trait Ops: 'static {
    type Matrix: Send + Sync;

    fn matrix(form: Form, fill: Fill) -> Result<Self::Matrix>;
    fn in_place(blocks: BlockMatrix) -> Result<Self::Matrix>;
    /// Looks up the embedding of each token id in `table`. That matrix has one output for each token, and a token's
    /// embedding is the weights of its output.
    fn embed(pass: &Pass, table: &Self::Matrix, ids: &[u32]) -> Result<Tensor>;
    fn linear(pass: &Pass, x: &Tensor, weight: &Self::Matrix, bias: Option<&[f32]>) -> Result<Tensor>;
    /// Applies the model's output layer, which turns each row of `x` into one logit for every token of the vocabulary.
    fn logits(pass: &Pass, x: &Tensor, weight: &Self::Matrix) -> Result<Tensor> {
        Self::linear(pass, x, weight, None)
    }
    fn layer_norm(pass: &Pass, x: &Tensor, gain: &[f32], bias: &[f32], epsilon: f32) -> Result<Tensor>;
    fn add(pass: &Pass, x: &Tensor, y: &Tensor) -> Result<Tensor>;
    fn linear_gelu(pass: &Pass, x: &Tensor, weight: &Self::Matrix, bias: Option<&[f32]>) -> Result<Tensor>;
    /// Applies a linear layer to `x`, and returns the result added to `stream`, the model's residual stream.
    fn linear_onto(
        pass: &Pass,
        stream: &Tensor,
        x: &Tensor,
        weight: &Self::Matrix,
        bias: Option<&[f32]>,
    ) -> Result<Tensor>;
    /// Computes causal attention. Each row of `qkv` has one token's queries, keys and values, and the keys and values
    /// are also stored in the cache. In a layer that reuses an earlier layer's keys and values, the rows have only
    /// queries.
    fn attention(pass: &mut Pass, lookback: Lookback, qkv: &Tensor, heads: Heads) -> Result<Tensor>;
}
