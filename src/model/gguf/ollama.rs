//! Ollama's store: a manifest for each name and tag, which lists blobs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::THROUGH_A_SERVER;
use crate::limits;
use crate::model::hub::is_plain_path;
use crate::text::files;

pub const PREFIX: &str = "ollama:";
/// What a short name leaves out.
const DEFAULT_PLACE: [&str; 2] = ["registry.ollama.ai", "library"];

#[derive(Deserialize)]
struct Manifest {
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

pub struct OllamaModel {
    pub file: PathBuf,
    /// Whether it has a chat template or a system message apart from the file.
    pub has_own_template: bool,
}

/// The user's own, and then that of Ollama's service on Linux.
fn stores() -> Vec<PathBuf> {
    match std::env::var_os("OLLAMA_MODELS").filter(|folder| !folder.is_empty()) {
        Some(folder) => vec![folder.into()],
        None => {
            let homes = std::env::home_dir().into_iter().chain(["/usr/share/ollama".into()]);
            homes.map(|home| home.join(".ollama").join("models")).collect()
        }
    }
}

/// `name` is without the prefix.
pub fn find(name: &str) -> Result<OllamaModel> {
    let (path, tag) = name.rsplit_once(':').unwrap_or((name, "latest"));
    let parts: Vec<&str> = path.split('/').collect();
    ensure!(
        is_plain_path(path) && is_plain_path(tag) && parts.len() <= 3,
        "that isn't a name that `ollama list` shows"
    );
    let place: PathBuf = DEFAULT_PLACE[..3 - parts.len()].iter().chain(&parts).chain([&tag]).collect();
    let stores = stores();
    let store = stores.iter().find(|store| store.join("manifests").join(&place).is_file()).with_context(|| {
        format!(
            "Ollama's store at {} has no {path}:{tag}; run `ollama pull {name}`, or set OLLAMA_MODELS",
            stores[0].display()
        )
    })?;
    let manifest = files::read_text(&store.join("manifests").join(place), limits::LESSON_BYTES)?;
    let manifest: Manifest = serde_json::from_str(&manifest).context("its manifest is damaged")?;
    let layer = |kind: &str| manifest.layers.iter().find(|layer| layer.media_type.ends_with(&format!("image.{kind}")));
    ensure!(layer("adapter").is_none(), "it has an adapter on top of its weights; {THROUGH_A_SERVER}");
    let blob = layer("model").with_context(|| format!("it has no GGUF file on this machine; {THROUGH_A_SERVER}"))?;
    let blob =
        Some(blob.digest.replace(':', "-")).filter(|blob| is_plain_path(blob)).context("its manifest is damaged")?;
    let has_own_template = ["template", "system", "messages"].into_iter().any(|kind| layer(kind).is_some());
    Ok(OllamaModel { file: store.join("blobs").join(blob), has_own_template })
}

/// As `find` takes them.
pub fn names() -> Vec<String> {
    let name = |path: &Path| {
        let parts: Vec<&str> = path.iter().map(|part| part.to_str()).collect::<Option<_>>()?;
        let (tag, place) = parts.split_last().filter(|_| parts.len() == 4)?;
        let usual = place.iter().zip(DEFAULT_PLACE).take_while(|(part, usual)| **part == *usual).count();
        Some(format!("{}:{tag}", place[usual..].join("/")))
    };
    stores().iter().flat_map(|store| files::below(&store.join("manifests"), 4)).filter_map(|path| name(&path)).collect()
}
