//! Small models of the newer families, as transformers saved them and as llama.cpp's converter wrote them.
//! tests/reference/families/make.py makes them.

use std::path::PathBuf;

pub const FAMILIES: [&str; 6] = ["granite3", "granite4", "smollm3", "gemma3", "gemma4", "qwen3_5"];

/// A family's name gives its folder, and the same with `.gguf` its GGUF file.
pub fn path(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/reference/families").join(name)
}
