//! Language models: finding their files, checking them, and running them.

mod catalogue;
mod config;
mod gpt2;
mod hub;
mod decoder;
mod locate;
mod memory;
mod missing;
mod network;
mod progress;
mod repository;
mod stock_llama;
#[cfg(test)]
mod tests;
mod weights;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::catalogue::{CachedModel, RECOMMENDED, cached_models};
use self::config::{Config, Family};
use self::locate::ModelFiles;
use self::network::Network;
pub use self::progress::Progress;
use self::weights::Weights;
use crate::kernels::{self, Exact, Stock, Threads};
use crate::limits;
use crate::server::{self, Manners, Server};
use crate::text::files;
use crate::token::Tokenizer;

pub const DEFAULT_MODEL: &str = "openai-community/gpt2";
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kernels {
    /// Fixed-order sums: the same bits in any batch
    #[default]
    Exact,
    /// candle's own operations, in f32 without a split
    Stock,
}

/// Which model to load.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelSpec {
    /// A hub name or a folder. On a server, its name there, which may be left empty for the only one.
    pub model: String,
    pub revision: String,
    pub kernels: Kernels,
    /// The address of the server that runs it, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
}

impl Default for ModelSpec {
    fn default() -> Self {
        Self { model: DEFAULT_MODEL.into(), revision: "main".into(), kernels: Kernels::Exact, server: None }
    }
}

impl ModelSpec {
    pub fn on_hub(name: &str) -> Self {
        Self { model: name.into(), ..Self::default() }
    }

    pub fn on_server(address: String, name: &str) -> Self {
        Self { server: Some(address), ..Self::on_hub(name.trim()) }
    }

    pub fn is_logged(&self) -> bool {
        self.server.as_deref() == Some(server::LOGGED)
    }

    /// Reads what a user typed: a folder, a hub name, or the address of a page on the hub.
    pub fn named(text: &str) -> std::io::Result<Self> {
        let folder = files::typed_path(text);
        let (model, revision) = if folder.is_dir() {
            // Made absolute, so that saved work opens from anywhere.
            (std::path::absolute(folder)?.display().to_string(), None)
        } else {
            hub::parse_address(text, &hub::Environment::read().endpoint).unwrap_or((text.trim().into(), None))
        };
        Ok(Self { model, revision: revision.unwrap_or(Self::default().revision), ..Self::default() })
    }

    /// `gpt2`, for a header.
    pub fn short_name(&self) -> &str {
        last_part(&self.model)
    }

    /// With where it runs: `llama3 at localhost:11434`. `model` may be a server's own word for an unnamed one.
    pub fn title(&self, model: &str) -> String {
        match (&self.server, last_part(model)) {
            (None, name) => name.into(),
            (_, name) if self.is_logged() => format!("logged {name}").trim_end().into(),
            (Some(address), "") => server::host_and_port(address).into(),
            (Some(address), name) => format!("{name} at {}", server::host_and_port(address)),
        }
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(name)
}

/// What may be asked of the hub, and how of a server.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub offline: bool,
    /// A model that was cached without its tokenizer's config gets that too, for its chat template.
    pub for_chat: bool,
    pub manners: Manners,
}

/// What the rest of the program needs to know of a loaded model.
pub struct ModelInfo {
    pub spec: Arc<ModelSpec>,
    pub tokenizer: Tokenizer,
    pub context: usize,
    pub has_experts: bool,
    /// Covers the weights, the config and the kernels.
    pub hash: String,
    pub server: Option<Arc<Server>>,
}

impl ModelInfo {
    /// Contacts nothing.
    pub fn of_server(spec: &ModelSpec, address: &str, manners: Manners) -> Self {
        let server = Server::new(address, &spec.model, manners);
        Self {
            spec: Arc::new(spec.clone()),
            tokenizer: Tokenizer::of_server(server.learned.clone()),
            context: limits::CONTEXT,
            has_experts: false,
            hash: format!("{address} {}", spec.model),
            server: Some(Arc::new(server)),
        }
    }

    pub fn check_chat(&self) -> Result<()> {
        let name = self.spec.short_name();
        ensure!(
            self.tokenizer.has_template(),
            "{name} has no chat template, so it only continues text; {DEFAULT_CHAT_MODEL} has one"
        );
        Ok(())
    }
}

pub struct Model {
    /// `None` for a model on a server.
    network: Option<Box<dyn Network>>,
    pub info: Arc<ModelInfo>,
    /// The size of one token's keys and values.
    pub slot_floats: usize,
}

impl Model {
    pub fn load(spec: &ModelSpec, access: Access, threads: &Threads, progress: &dyn Fn(Progress)) -> Result<Self> {
        if let Some(address) = &spec.server {
            let info = Arc::new(ModelInfo::of_server(spec, address, access.manners));
            return Ok(Self { network: None, info, slot_floats: 0 });
        }
        Self::read(spec, access, threads, progress).with_context(|| format!("can't load {}", spec.model))
    }

    fn read(spec: &ModelSpec, access: Access, threads: &Threads, progress: &dyn Fn(Progress)) -> Result<Self> {
        let ModelFiles { config, tokenizer, tokenizer_config, weights } = ModelFiles::locate(spec, access, progress)?;
        progress(Progress::Reading);
        let weights = Weights::open(&weights, config.family.embedding_name(), config.is_tied)?;

        let context = config.positions.min(limits::CONTEXT);
        let read_tokenizer =
            || Tokenizer::load(&tokenizer, &tokenizer_config, config.vocabulary, context, config.start, &config.stops);
        let read_network = || -> Result<Box<dyn Network>> {
            Ok(match (&config.family, spec.kernels) {
                (Family::Gpt2, Kernels::Exact) => Box::new(gpt2::Gpt2::<Exact>::load(&config, &weights)?),
                (Family::Gpt2, Kernels::Stock) => Box::new(gpt2::Gpt2::<Stock>::load(&config, &weights)?),
                (Family::Decoder(options), Kernels::Exact) => {
                    Box::new(decoder::Decoder::load(&config, options, &weights)?)
                }
                (Family::Decoder(options), Kernels::Stock) => {
                    Box::new(stock_llama::StockLlama::load(&config, options, &weights)?)
                }
            })
        };
        let (tokenizer, network) = threads.run(|| rayon::join(read_tokenizer, read_network));
        let network = Some(network?);
        let tokenizer = tokenizer?;
        let identity =
            format!("{:x} {} {} {}", weights.hash(), config.identity(), spec.kernels as u8, kernels::VERSION);
        let hash = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()));
        let slot_floats = config.layers * 2 * config.heads.key_width();
        let has_experts = matches!(&config.family, Family::Decoder(options) if options.experts.is_some());
        let info =
            Arc::new(ModelInfo { spec: Arc::new(spec.clone()), tokenizer, context, has_experts, hash, server: None });
        Ok(Self { network, info, slot_floats })
    }

    pub fn network(&self) -> Result<&dyn Network> {
        self.network.as_deref().context("the weights are on a server")
    }
}
