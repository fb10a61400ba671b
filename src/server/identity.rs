//! Finds out which server software runs at an address, and which of the server's models to use.

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::Value;

use super::client::{Client, Failure};
use crate::text::{cells, one_line};

const LISTED_MODELS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    Ollama,
    Vllm,
    Sglang,
    #[serde(rename = "lm-studio")]
    LmStudio,
    OpenAi,
    /// Any other server whose API is compatible with OpenAI's.
    Other,
}

pub struct Identity {
    pub kind: Kind,
    pub model: String,
    /// The prefix of the paths of this server's OpenAI-compatible endpoints. It is either `/v1` or empty.
    pub base: &'static str,
    /// The version of the server's software, if it reports one. If a response lacks `system_fingerprint`, the field of
    /// OpenAI's API that identifies the server's configuration, this version is recorded in its place.
    pub version: Option<String>,
}

impl Identity {
    /// Returns whether the server is Ollama and forwards this model's requests to Ollama's paid cloud service, as it
    /// does for a model with a tag such as `120b-cloud`.
    pub fn is_relayed(&self) -> bool {
        let tag = self.model.rsplit_once(':').map_or("", |(_, tag)| tag).to_lowercase();
        self.kind == Kind::Ollama && (tag == "cloud" || tag.ends_with("-cloud"))
    }

    /// Returns whether the server is Ollama 0.30 or later, which forwards its requests to llama.cpp's `llama-server`.
    pub fn is_newer_ollama(&self) -> bool {
        let numbers =
            self.version.iter().flat_map(|version| version.split('.')).map_while(|part| part.parse::<u32>().ok());
        self.kind == Kind::Ollama && numbers.take(2).ge([0, 30])
    }

    /// Queries the server to find out which software it runs, and chooses the model. `wanted` is the name from
    /// `--model`, and is empty without that flag. In that case `named`, the `model` field of the user's own API
    /// request, is used, unless the server runs self-hosted software such as llama.cpp and has only one model.
    pub fn find(client: &Client, wanted: &str, named: Option<&str>) -> Result<Self> {
        if let Some(deployment) = client.azure_deployment() {
            return Ok(Self { kind: Kind::OpenAi, model: deployment.into(), base: "", version: None });
        }
        let get = |path: &str| match client.send(path, None, &|| true) {
            Err(Failure::Refused(_)) => Ok(None),
            // An API key may be allowed to use a model but not to list the models. That is no error if the user has
            // named a model.
            Err(Failure::Forbidden(_)) if !wanted.is_empty() || named.is_some() => Ok(None),
            Err(Failure::Forbidden(why)) => {
                Err(Failure::Other(format!("{why}, or if it only can't list models, name one with --model")))
            }
            answer => answer.map(Some),
        };
        let (base, listing) = match get("/v1/models")? {
            Some(listing) => ("/v1", listing),
            None => get("/models")?.map_or(("/v1", Value::Null), |listing| ("", listing)),
        };
        let entries = listing["data"].as_array().or(listing.as_array()).map_or(&[][..], Vec::as_slice);
        let field = |path, name: &str| get(path).ok()??[name].as_str().map(String::from);
        let (kind, version) = match entries.first().and_then(|entry| entry["owned_by"].as_str()) {
            Some("llamacpp") => (Kind::LlamaCpp, field("/props", "build_info")),
            Some("sglang") => (Kind::Sglang, None),
            Some("organization_owner") => (Kind::LmStudio, None),
            // KoboldCpp, another model server, also responds to Ollama's `/api/version`. It ignores most of Ollama's
            // request fields, so it must not be taken for Ollama.
            Some("koboldcpp") => (Kind::Other, None),
            Some("vllm") => (Kind::Vllm, None),
            Some("openai" | "openai-internal" | "system") => (Kind::OpenAi, None),
            _ => field("/api/version", "version").map_or((Kind::Other, None), |version| (Kind::Ollama, Some(version))),
        };
        let models: Vec<&str> = entries.iter().filter_map(|entry| entry["id"].as_str()).collect();
        let is_only_choice = models.len() == 1 && !matches!(kind, Kind::OpenAi | Kind::Other);
        let wanted = named.filter(|_| wanted.is_empty() && !is_only_choice).unwrap_or(wanted);
        // Accept the prefix `ollama:` before the model's name, because that is how the user names the same model when
        // it runs locally, without `--server`.
        let wanted = if kind == Kind::Ollama { wanted.strip_prefix("ollama:").unwrap_or(wanted) } else { wanted };
        Ok(Self { kind, model: choose_model(&models, wanted, kind)?, base, version })
    }
}

fn choose_model(models: &[&str], wanted: &str, kind: Kind) -> Result<String> {
    let names: Vec<String> = models.iter().take(LISTED_MODELS).map(|name| cells::head(&one_line(name), 100)).collect();
    let names = names.join(", ");
    match (wanted, models) {
        ("", []) => bail!("the server lists no model; check the address, or name one with --model"),
        ("", [only]) => Ok((*only).into()),
        ("", _) => bail!("the server has several models; name one with --model: {names}"),
        _ => {
            let is_wanted = |name: &str| name == wanted || (kind == Kind::Ollama && name.eq_ignore_ascii_case(wanted));
            let is_listed =
                models.iter().any(|&name| is_wanted(name) || name.strip_suffix(":latest").is_some_and(is_wanted));
            // Refuse a model that the server doesn't list, because llama.cpp would silently use another model. APIs
            // such as OpenAI's, and the LM Studio server, are exempt, because they can accept names that they don't
            // list.
            ensure!(
                is_listed || matches!(kind, Kind::OpenAi | Kind::LmStudio | Kind::Other),
                "the server has no model {wanted}; it has {}",
                if models.is_empty() { "none" } else { &names }
            );
            Ok(wanted.into())
        }
    }
}
