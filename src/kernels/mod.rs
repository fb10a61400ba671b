//! The model's operations. The exact ones add up every output in one fixed order, so a row's bits
//! depend on nothing else: not the batch, the threads or the instruction set.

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

/// Goes into the fingerprint. Raise it with any change here that can move a bit.
pub const VERSION: u32 = 1;

/// Hands out the next values of a weight matrix, in the order of its file.
pub type Fill<'a> = &'a mut dyn FnMut(&mut [f32]) -> Result<()>;

/// What a model is written in. Activations are `[rows, width]`, one row a token.
pub trait Ops: 'static {
    type Matrix: Send + Sync;

    fn matrix(form: Form, fill: Fill) -> Result<Self::Matrix>;
    fn in_place(blocks: BlockMatrix) -> Result<Self::Matrix>;
    /// For each id, the weights of that output.
    fn embed(pass: &Pass, table: &Self::Matrix, ids: &[u32]) -> Result<Tensor>;
    fn linear(pass: &Pass, x: &Tensor, weight: &Self::Matrix, bias: Option<&[f32]>) -> Result<Tensor>;
    /// The output layer.
    fn logits(pass: &Pass, x: &Tensor, weight: &Self::Matrix) -> Result<Tensor> {
        Self::linear(pass, x, weight, None)
    }
    fn layer_norm(pass: &Pass, x: &Tensor, gain: &[f32], bias: &[f32], epsilon: f32) -> Result<Tensor>;
    fn add(pass: &Pass, x: &Tensor, y: &Tensor) -> Result<Tensor>;
    fn linear_gelu(pass: &Pass, x: &Tensor, weight: &Self::Matrix, bias: Option<&[f32]>) -> Result<Tensor>;
    /// Adds the product to the residual stream.
    fn linear_onto(
        pass: &Pass,
        stream: &Tensor,
        x: &Tensor,
        weight: &Self::Matrix,
        bias: Option<&[f32]>,
    ) -> Result<Tensor>;
    /// Causal attention. A row of `qkv` is its queries, keys and values; the last two join the cache. A layer that
    /// borrows its keys and values has only queries.
    fn attention(pass: &mut Pass, lookback: Lookback, qkv: &Tensor, heads: Heads) -> Result<Tensor>;
}
