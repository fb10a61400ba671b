//! Weights as a GGUF file has them: each output's in a row of blocks, read in place and never kept as f32.
//! A new block type is one small file here, and a line in `types.rs`.

// Each module uses only those listed above it.
mod activations;
mod format;
mod levels;
mod plain;
mod q4;
mod q5;
mod q8_0;
mod q2_k;
mod q3_k;
mod q4_k;
mod q6_k;
mod iq4;
mod types;
mod matrix;
mod lone_row;
mod tiles;
mod integer_product;
mod product;
#[cfg(test)]
mod tests;

pub use self::matrix::{BlockMatrix, BlockRows};
pub(super) use self::product::product;
pub use self::types::BlockType;
