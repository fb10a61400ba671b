//! Builds the error message for a model that lacks a required file. The message says what was found instead, and what
//! the user can do.

use anyhow::anyhow;

use super::DEFAULT_MODEL;
use super::repository::Repository;

#[derive(Debug, thiserror::Error)]
#[error("there is no {}", self.name())]
pub enum Missing {
    Config,
    Tokenizer,
    Weights,
    Shard(String),
}

const GGUF: &str = "give --model that file, or from the hub the name with its type, as in OWNER/REPO:Q4_K_M";
const CONVERT: &str = "neartie reads only safetensors, so load it in transformers and write it with save_pretrained";
const MERGE: &str = "that is an adapter, so merge it into its base model with peft's merge_and_unload, and save that";

impl Missing {
    fn name(&self) -> &str {
        match self {
            Self::Config => "config.json",
            Self::Tokenizer => "tokenizer.json",
            Self::Weights => "model.safetensors",
            Self::Shard(file) => file,
        }
    }

    /// Returns advice for the user, if the model's having `file` explains why it lacks a file that neartie requires.
    /// For example, `file` may contain the weights in another format.
    fn way_out_with(&self, file: &str) -> Option<&'static str> {
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| file.ends_with(ending));
        match self {
            Self::Config if file.ends_with("/config.json") => Some("give --model the folder that holds that"),
            Self::Config | Self::Weights if file.starts_with("adapter_model.") => Some(MERGE),
            Self::Config | Self::Weights if file.ends_with(".gguf") => Some(GGUF),
            Self::Weights
                if file.starts_with("pytorch_model") || ends_in(&[".pt", ".pth", ".ckpt", ".h5", ".msgpack"]) =>
            {
                Some(CONVERT)
            }
            Self::Weights if file.ends_with(".safetensors") && file.contains("-of-") => {
                Some("shards need their model.safetensors.index.json")
            }
            Self::Weights if file.ends_with(".safetensors") => Some("if that is the model, name it model.safetensors"),
            Self::Tokenizer if file == "tokenizer.model" => {
                Some("load that with transformers' AutoTokenizer, whose save_pretrained writes tokenizer.json")
            }
            _ => None,
        }
    }

    fn way_out(&self) -> String {
        match self {
            Self::Config => format!("check the name, or try {DEFAULT_MODEL}"),
            Self::Tokenizer => "add that of the base model, or its vocab.json and merges.txt".into(),
            Self::Weights => "other formats, such as pytorch_model.bin, must be saved as safetensors first".into(),
            Self::Shard(_) => "its index lists that, so the copy isn't whole".into(),
        }
    }
}

/// Rewrites an error about a missing model file (`Missing`) to add advice, and to name any file that the model has in
/// place of the missing one. Any other error is returned unchanged.
pub fn explain(error: anyhow::Error, place: &str, repository: &dyn Repository) -> anyhow::Error {
    let Some(missing) = error.downcast_ref::<Missing>() else { return error };
    let name = missing.name();
    match repository.list().iter().find_map(|file| Some((file, missing.way_out_with(file)?))) {
        Some((found, way_out)) => anyhow!("{place} has {found} but no {name}; {way_out}"),
        None => anyhow!("{place} has no {name}; {}", missing.way_out()),
    }
}
