//! Names a local model's weights, and says which kernels are to run them.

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

/// Identifies a local model to load: its name, its revision on the hub, and the kernels that are to run it.
#[derive(Clone, Copy)]
pub struct Checkpoint<'a> {
    /// The model's name. It names a model on the hub, a local folder or a GGUF file. A GGUF file may be given by its
    /// path, by its name in Ollama or by its name on the hub.
    pub model: &'a str,
    pub revision: &'a str,
    pub kernels: Kernels,
}

impl Checkpoint<'_> {
    /// Parses a model's name as the user typed it: a folder, a file, a name on the hub, or the address of a page on the
    /// hub. Returns the model's name, and also its revision if the address includes one.
    pub fn read_name(text: &str) -> std::io::Result<(String, Option<String>)> {
        let path = files::typed_path(text);
        if path.is_dir() || (path.is_file() && gguf::locate::has_ending(&path.to_string_lossy())) {
            // The model's path is made absolute, so that saved work which names the model can be opened from any
            // folder.
            return Ok((std::path::absolute(path)?.display().to_string(), None));
        }
        Ok(hub::parse_address(text, &hub::Environment::read().endpoint).unwrap_or((text.trim().into(), None)))
    }

    /// Whether the model's name refers to a GGUF file. This is decided from the name alone, without opening any file.
    pub fn is_gguf(self) -> bool {
        gguf::locate::has_ending(self.model)
            || self.model.starts_with(gguf::ollama::PREFIX)
            || gguf::locate::on_hub(self.model).is_some()
    }
}
