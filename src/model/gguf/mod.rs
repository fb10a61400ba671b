//! GGUF files: finding them, and reading their config, tokenizer and weights.

// Each module uses only those listed above it.
mod mapping;
mod header;
mod file;
mod settings;
mod tokens;
mod tensors;
pub mod ollama;
pub mod locate;
#[cfg(test)]
mod tests;

pub use self::file::is_whole;
pub use self::mapping::Mapping;
pub use self::tensors::Tensors;

/// The advice that ends the error message when neartie can't run a GGUF file itself.
const THROUGH_A_SERVER: &str = "run it in llama-server or Ollama, and give --server that address";
