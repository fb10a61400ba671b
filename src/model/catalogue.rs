//! The models that neartie offers the user: a few recommended ones, and those that are already on this machine.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::gguf::locate::is_model_file;
use super::gguf::ollama;
use super::hub::{Cache, Environment};
use super::locate::ModelFiles;
use super::repository::Snapshot;
use super::{DEFAULT_CHAT_MODEL, DEFAULT_MODEL};
use crate::text::files;

pub struct Recommended {
    pub name: &'static str,
    /// The size of the model's weights, in bytes.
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
    /// Where the model is stored, in words for the user, such as "Ollama" or "the cache".
    pub place: &'static str,
}

/// Lists the models on this machine. First come the models in the hub's cache whose files are complete and whose
/// architecture neartie can run. Then come the GGUF files in that cache and in the folders of Ollama, LM Studio and
/// llama.cpp.
pub fn cached_models() -> Vec<CachedModel> {
    let root = Environment::read().cache;
    let inspect = |folder: std::fs::DirEntry| {
        let name = folder.file_name().to_str()?.strip_prefix("models--")?.replace("--", "/");
        let files = ModelFiles::from(&Snapshot(&Cache::new(&root, &name, "main").known_snapshot())).ok()?;
        let bytes = files.weights.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        Some(CachedModel { name, bytes, place: "the cache" })
    };
    let mut models: Vec<CachedModel> =
        std::fs::read_dir(&root).into_iter().flatten().flatten().filter_map(inspect).collect();
    models.sort_by(|a, b| a.name.cmp(&b.name));
    models.extend(gguf_files(root));
    models
}

fn gguf_files(hub_cache: PathBuf) -> Vec<CachedModel> {
    let of_ollama = |name: String| {
        let bytes = ollama::find(&name).ok()?.file.metadata().ok()?.len();
        Some(CachedModel { name: format!("{}{name}", ollama::PREFIX), bytes, place: "Ollama" })
    };
    let mut models: Vec<CachedModel> = ollama::names().into_iter().filter_map(of_ollama).collect();
    let in_home = |folder: &str| std::env::home_dir().map(|home| home.join(folder));
    let llama_cpp = etcetera::base_strategy::choose_native_strategy().ok().map(|own| own.cache_dir().join("llama.cpp"));
    let folders = [
        (in_home(".lmstudio/models"), "LM Studio"),
        (std::env::var_os("LLAMA_CACHE").map(PathBuf::from).or(llama_cpp), "llama.cpp's cache"),
        (Some(hub_cache), "the cache"),
    ];
    for (folder, place) in folders.into_iter().filter_map(|(folder, place)| Some((folder?, place))) {
        let model = |path: PathBuf| {
            let name = Some(folder.join(path).to_str()?.to_owned()).filter(|name| is_model_file(name))?;
            Some(CachedModel { bytes: std::fs::metadata(&name).ok()?.len(), name, place })
        };
        models.extend(files::below(&folder, 5).into_iter().filter_map(model));
    }
    models.sort_by(|a, b| (a.place, &a.name).cmp(&(b.place, &b.name)));
    models.dedup_by(|a, b| a.name == b.name);
    models
}
