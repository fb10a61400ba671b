//! The models on offer: a few that are recommended, and those in the cache.

use super::hub::{Cache, Environment};
use super::locate::ModelFiles;
use super::repository::Snapshot;
use super::{DEFAULT_CHAT_MODEL, DEFAULT_MODEL};

pub struct Recommended {
    pub name: &'static str,
    /// Of its weights.
    pub bytes: u64,
    pub is_for_chat: bool,
    pub note: &'static str,
}

#[rustfmt::skip]
pub const RECOMMENDED: [Recommended; 5] = [
    Recommended { name: DEFAULT_MODEL, bytes: 548_000_000, is_for_chat: false, note: "continues text; from 2019" },
    Recommended { name: "HuggingFaceTB/SmolLM2-135M", bytes: 269_000_000, is_for_chat: false, note: "continues text; from 2024" },
    Recommended { name: "HuggingFaceTB/SmolLM2-135M-Instruct", bytes: 269_000_000, is_for_chat: true, note: "the same, trained to chat" },
    Recommended { name: DEFAULT_CHAT_MODEL, bytes: 724_000_000, is_for_chat: true, note: "a larger chat model" },
    Recommended { name: "ibm-granite/granite-3.1-1b-a400m-instruct", bytes: 2_669_000_000, is_for_chat: true, note: "a chat model made of experts" },
];

#[derive(Clone, Debug)]
pub struct CachedModel {
    pub name: String,
    pub bytes: u64,
}

/// Those that are whole, and of a family that runs here.
pub fn cached_models() -> Vec<CachedModel> {
    let root = Environment::read().cache;
    let inspect = |folder: std::fs::DirEntry| {
        let name = folder.file_name().to_str()?.strip_prefix("models--")?.replace("--", "/");
        let files = ModelFiles::from(&Snapshot(&Cache::new(&root, &name, "main").known_snapshot())).ok()?;
        let bytes = files.weights.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        Some(CachedModel { name, bytes })
    };
    let mut models: Vec<CachedModel> =
        std::fs::read_dir(&root).into_iter().flatten().flatten().filter_map(inspect).collect();
    models.sort_by(|a, b| a.name.cmp(&b.name));
    models
}
