//! Which weights are meant, and which kernels are to run them.

use serde::{Deserialize, Serialize};

use super::{gguf, hub};
use crate::text::files;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kernels {
    /// Fixed-order sums: the same bits in any batch
    #[default]
    Exact,
    /// candle's own operations, in f32 without a split
    Stock,
}

/// The name of a local model's weights.
#[derive(Clone, Copy)]
pub struct Checkpoint<'a> {
    /// A hub name, a folder, or a GGUF file by its path, by Ollama's name or by the hub's.
    pub model: &'a str,
    pub revision: &'a str,
    pub kernels: Kernels,
}

impl Checkpoint<'_> {
    /// Reads what a user typed: a folder, a file, a hub name, or the address of a page on the hub.
    /// Gives the model's name, and its revision if the text has one.
    pub fn read_name(text: &str) -> std::io::Result<(String, Option<String>)> {
        let path = files::typed_path(text);
        if path.is_dir() || (path.is_file() && gguf::locate::has_ending(&path.to_string_lossy())) {
            // The path is made absolute, so that saved work opens from anywhere.
            return Ok((std::path::absolute(path)?.display().to_string(), None));
        }
        Ok(hub::parse_address(text, &hub::Environment::read().endpoint).unwrap_or((text.trim().into(), None)))
    }

    /// Whether the name is that of a GGUF file. No file is opened to find out.
    pub fn is_gguf(self) -> bool {
        gguf::locate::has_ending(self.model)
            || self.model.starts_with(gguf::ollama::PREFIX)
            || gguf::locate::on_hub(self.model).is_some()
    }
}
