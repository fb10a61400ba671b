//! Weight matrices in the form in which a GGUF file stores them: the weights of each output are one row of fixed-size
//! blocks, which are usually quantised. The weights are read directly from the file, and no f32 copy is kept. To add a
//! block format, such as a new quantisation, write one small file in this folder and add a line to `types.rs`.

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
