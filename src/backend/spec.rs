//! The types that identify a model by its name, and say where it runs.

use serde::{Deserialize, Serialize};

use crate::model::{self, Checkpoint, DEFAULT_MODEL, Kernels, OllamaModel};
use crate::server::{host_and_port, parse_address};

/// Where a model's scores come from. A saved file stores this as the server's address, as the string `log`, or not at
/// all for a local model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Option<String>", into = "Option<String>")]
pub enum Host {
    #[default]
    Local,
    Server(String),
    /// The scores come from a saved log of a server's response, so the model can't be asked anything new.
    Log,
}

impl Host {
    const LOG: &str = "log";

    pub fn address(&self) -> Option<&str> {
        if let Self::Server(address) = self { Some(address) } else { None }
    }

    fn is_local(&self) -> bool {
        *self == Self::Local
    }
}

impl TryFrom<Option<String>> for Host {
    type Error = anyhow::Error;

    fn try_from(saved: Option<String>) -> anyhow::Result<Self> {
        Ok(match saved.as_deref() {
            None => Self::Local,
            Some(Self::LOG) => Self::Log,
            Some(address) => Self::Server(parse_address(address)?),
        })
    }
}

impl From<Host> for Option<String> {
    fn from(host: Host) -> Self {
        match host {
            Host::Local => None,
            Host::Server(address) => Some(address),
            Host::Log => Some(Host::LOG.into()),
        }
    }
}

/// Which model to load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelSpec {
    /// Names the model. For a local model, this is its name on the hub, the path of its folder, or a GGUF file. A GGUF
    /// file may be given by its path, its name in Ollama or its name on the hub. For a server, this is the model's name
    /// on that server, and may be empty if the server has only one model.
    pub model: String,
    pub revision: String,
    pub kernels: Kernels,
    #[serde(rename = "server", default, skip_serializing_if = "Host::is_local")]
    pub host: Host,
}

impl Default for ModelSpec {
    fn default() -> Self {
        Self { model: DEFAULT_MODEL.into(), revision: "main".into(), kernels: Kernels::Exact, host: Host::Local }
    }
}

impl ModelSpec {
    pub fn on_hub(name: &str) -> Self {
        Self { model: name.into(), ..Self::default() }
    }

    pub fn on_server(address: String, name: &str) -> Self {
        Self { host: Host::Server(address), ..Self::on_hub(name.trim()) }
    }

    pub fn in_log(name: &str) -> Self {
        Self { host: Host::Log, ..Self::on_hub(name.trim()) }
    }

    /// Parses a model's name as the user typed it: a folder, a name on the hub, or the URL of a page on the hub.
    pub fn named(text: &str) -> std::io::Result<Self> {
        let (model, revision) = Checkpoint::read_name(text)?;
        Ok(Self { model, revision: revision.unwrap_or(Self::default().revision), ..Self::default() })
    }

    /// Returns the model's name, its revision on the hub and the choice of kernels, which together say how to load its
    /// weights. The result is meaningful only for a local model.
    pub fn checkpoint(&self) -> Checkpoint<'_> {
        Checkpoint { model: &self.model, revision: &self.revision, kernels: self.kernels }
    }

    /// Whether this is a local model whose name starts with `ollama:`, which refers to a model that Ollama has
    /// downloaded. Only the name is checked, and Ollama's files aren't read.
    pub fn is_ollamas(&self) -> bool {
        self.host.is_local() && self.model.starts_with(model::OLLAMA_PREFIX)
    }

    pub fn is_gguf(&self) -> bool {
        self.host.is_local() && self.checkpoint().is_gguf()
    }

    /// Registers a local model's files as protected, so that the program refuses to overwrite them with an output file.
    pub fn protect_files(&self) {
        if self.host.is_local() {
            model::protect_files(self.checkpoint());
        }
    }

    /// Looks the model up among those that Ollama has downloaded to this machine. Returns `None` unless this is a local
    /// model with an Ollama name.
    pub fn in_ollama(&self) -> Option<anyhow::Result<OllamaModel>> {
        if self.host.is_local() { model::in_ollama(&self.model) } else { None }
    }

    /// Returns the part of the model's name after its last slash, such as `gpt2`, for display in a header.
    pub fn short_name(&self) -> &str {
        last_part(&self.model)
    }

    /// Returns the model's name together with where it runs, such as `llama3 at localhost:11434`. The name is passed in
    /// as `model`, because if the user named no model, the caller may have learned the name from the server.
    pub fn title(&self, model: &str) -> String {
        match (&self.host, last_part(model)) {
            (Host::Local, name) => name.into(),
            (Host::Log, name) => format!("logged {name}").trim_end().into(),
            (Host::Server(address), "") => host_and_port(address).into(),
            (Host::Server(address), name) => format!("{name} at {}", host_and_port(address)),
        }
    }
}

/// Returns the model's name for an exported slide or page. The name must not give away the address of the server that
/// the model runs on.
pub fn public_title(spec: &ModelSpec) -> String {
    match (&spec.host, spec.short_name()) {
        (Host::Server(_), "") => "a model on a server".into(),
        (Host::Server(_), name) => format!("{name} on a server"),
        _ => spec.title(&spec.model),
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(name)
}
