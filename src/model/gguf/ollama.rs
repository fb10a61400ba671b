//! Reads the models that Ollama has stored on this machine. Each model name and tag has a manifest file, which lists
//! the files (blobs) with the model's weights, template and parameters.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::THROUGH_A_SERVER;
use crate::limits;
use crate::model::hub::is_plain_path;
use crate::text::{fields, files};
use crate::token::{ChatWriter, GoTemplate, OLLAMA_WAY_OUT as WAY_OUT, OllamaTemplate, Renderer};

pub const PREFIX: &str = "ollama:";
/// The registry and the namespace that Ollama assumes when a model's name omits them. A full name in Ollama has the
/// form `REGISTRY/NAMESPACE/MODEL:TAG`.
const DEFAULT_PLACE: [&str; 2] = ["registry.ollama.ai", "library"];

/// The Ollama parameters that neartie ignores. They control how a model is loaded, and don't change any reply that fits
/// in the context.
const LOADING: [&str; 12] = [
    "num_ctx",
    "num_keep",
    "num_batch",
    "num_gpu",
    "main_gpu",
    "num_thread",
    "use_mmap",
    "use_mlock",
    "low_vram",
    "numa",
    "f16_kv",
    "penalize_newline",
];

#[derive(Deserialize)]
struct Manifest {
    config: Option<Layer>,
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    #[serde(default)]
    media_type: String,
    digest: String,
}

pub struct OllamaModel {
    pub file: PathBuf,
    store: PathBuf,
    manifest: Manifest,
}

impl Manifest {
    fn layer(&self, kind: &str) -> Option<&Layer> {
        self.layers.iter().rfind(|layer| layer.media_type.ends_with(&format!("image.{kind}")))
    }
}

impl Layer {
    fn path(&self, store: &Path) -> Result<PathBuf> {
        let blob = Some(self.digest.replace(':', "-")).filter(|blob| is_plain_path(blob));
        Ok(store.join("blobs").join(blob.context("its manifest is damaged")?))
    }
}

impl OllamaModel {
    fn text(&self, layer: Option<&Layer>) -> Result<Option<String>> {
        // Each of the Ollama model's text files, such as its template, is read as bytes so that its line endings stay
        // unchanged. Ollama puts them into the prompt unchanged too.
        let read = |layer: &Layer| {
            let bytes = files::read_bytes(&layer.path(&self.store)?, limits::PROMPT_BYTES)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        layer.map(read).transpose()
    }

    fn json<T: DeserializeOwned + Default>(&self, kind: &str) -> Result<T> {
        let parsed = self.text(self.manifest.layer(kind))?.map(|text| fields::from_json(&text)).transpose();
        Ok(parsed.with_context(|| format!("its layer “{kind}” is damaged"))?.unwrap_or_default())
    }

    /// Returns the model's chat template, with its system message and example messages. If neartie can't format a chat
    /// as Ollama would, this fails with advice on what to do instead.
    pub fn template(&self) -> Result<OllamaTemplate> {
        let system = self.text(self.manifest.layer("system"))?.filter(|system| !system.is_empty());
        Ok(OllamaTemplate { writer: self.writer()?, system, examples: self.json("messages")? })
    }

    fn writer(&self) -> Result<ChatWriter> {
        let config = self.text(self.manifest.config.as_ref()).ok().flatten().unwrap_or_default();
        let config: Value = serde_json::from_str(&config).unwrap_or_default();
        if let Some(name) = config["renderer"].as_str().filter(|name| !name.is_empty()) {
            let Some(renderer) = Renderer::named(name) else {
                bail!("Ollama writes this model's chats with its built-in renderer “{name}”; {WAY_OUT}");
            };
            return Ok(ChatWriter::BuiltIn(renderer));
        }
        let Some(source) = self.text(self.manifest.layer("template"))? else {
            bail!(
                "this model has no template in Ollama, whose versions differ in what they do then; give its Modelfile \
                 a TEMPLATE, give --model the GGUF file that it was made from, or {WAY_OUT}"
            );
        };
        Ok(ChatWriter::Template(GoTemplate { source }))
    }

    /// Returns the sampling settings that Ollama would use for a chat with this model: the defaults of Ollama 0.24,
    /// overridden by the model's own parameters. Settings that have no effect on the reply are left out.
    pub fn parameters(&self) -> Result<Map<String, Value>> {
        let defaults =
            json!({ "temperature": 0.8, "top_k": 40, "top_p": 0.9, "repeat_penalty": 1.1, "repeat_last_n": 64 });
        let mut all: Map<String, Value> = serde_json::from_value(defaults)?;
        all.extend(self.json::<Map<String, Value>>("params")?);
        if all["repeat_last_n"] == 0 {
            all.retain(|name, _| name != "repeat_last_n" && !name.ends_with("_penalty"));
        }
        let is_off = |name: &str, value: &Value| match name {
            "mirostat" => *value == 0,
            "mirostat_tau" | "mirostat_eta" => true,
            "tfs_z" => value.as_f64() == Some(1.0),
            _ => LOADING.contains(&name),
        };
        all.retain(|name, value| !is_off(name, value));
        Ok(all)
    }

    /// Builds the error for an Ollama model's parameter that neartie can't apply.
    pub fn refusal_of(parameter: &str) -> anyhow::Error {
        anyhow::anyhow!("the model's parameter “{parameter}” can't be applied here; {WAY_OUT}")
    }

    /// Whether the model sets no `repeat_penalty`, and so relies on Ollama's default, which differs between Ollama's
    /// versions.
    pub fn lacks_repeat_penalty(&self) -> bool {
        self.json::<Map<String, Value>>("params").is_ok_and(|own| !own.contains_key("repeat_penalty"))
    }
}

/// Returns the folders in which Ollama may keep its models. That is `OLLAMA_MODELS` if it is set. Otherwise it is the
/// user's own folder, followed by that of Ollama's system service on Linux.
fn stores() -> Vec<PathBuf> {
    match std::env::var_os("OLLAMA_MODELS").filter(|folder| !folder.is_empty()) {
        Some(folder) => vec![folder.into()],
        None => {
            let homes = std::env::home_dir().into_iter().chain(["/usr/share/ollama".into()]);
            homes.map(|home| home.join(".ollama").join("models")).collect()
        }
    }
}

/// Finds a model among those that Ollama has stored, and reads its manifest. `name` is the model's name without the
/// prefix `ollama:`.
pub fn find(name: &str) -> Result<OllamaModel> {
    let (path, tag) = name.rsplit_once(':').unwrap_or((name, "latest"));
    let parts: Vec<&str> = path.split('/').collect();
    ensure!(
        is_plain_path(path) && is_plain_path(tag) && parts.len() <= 3,
        "that isn't a name that `ollama list` shows"
    );
    let place: PathBuf = DEFAULT_PLACE[..3 - parts.len()].iter().chain(&parts).chain([&tag]).collect();
    let stores = stores();
    let with_manifest = |store: &PathBuf| Some((store.clone(), in_any_case(&store.join("manifests"), &place)?));
    let (store, manifest) = stores.iter().find_map(with_manifest).with_context(|| {
        format!(
            "Ollama's store at {} has no {path}:{tag}; run `ollama pull {name}`, or set OLLAMA_MODELS",
            stores[0].display()
        )
    })?;
    let manifest = files::read_text(&manifest, limits::LESSON_BYTES)?;
    let manifest: Manifest = serde_json::from_str(&manifest).context("its manifest is damaged")?;
    ensure!(manifest.layer("adapter").is_none(), "it has an adapter on top of its weights; {THROUGH_A_SERVER}");
    let weights =
        manifest.layer("model").with_context(|| format!("it has no GGUF file on this machine; {THROUGH_A_SERVER}"))?;
    Ok(OllamaModel { file: weights.path(&store)?, store, manifest })
}

/// Finds the file at the relative path `place` under `folder`. If there is no exact match, letter case is ignored, as
/// Ollama ignores it in model names and tags.
fn in_any_case(folder: &Path, place: &Path) -> Option<PathBuf> {
    let other_case = || files::below(folder, 4).into_iter().find(|other| other.as_os_str().eq_ignore_ascii_case(place));
    Some(folder.join(place)).filter(|exact| exact.is_file()).or_else(|| Some(folder.join(other_case()?)))
}

/// Lists the names of all the models that Ollama has stored, each in the form `name:tag`. The function `find` accepts
/// these names.
pub fn names() -> Vec<String> {
    let name = |path: &Path| {
        let parts: Vec<&str> = path.iter().map(|part| part.to_str()).collect::<Option<_>>()?;
        let (tag, place) = parts.split_last().filter(|_| parts.len() == 4)?;
        let usual = place.iter().zip(DEFAULT_PLACE).take_while(|(part, usual)| **part == *usual).count();
        Some(format!("{}:{tag}", place[usual..].join("/")))
    };
    stores().iter().flat_map(|store| files::below(&store.join("manifests"), 4)).filter_map(|path| name(&path)).collect()
}
