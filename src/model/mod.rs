//! Language models: finding their files, checking them, and running them.

mod catalogue;
mod config;
mod gguf;
mod gpt2;
mod hub;
mod decoder;
mod locate;
mod memory;
mod missing;
mod network;
mod progress;
mod repository;
mod safetensors;
mod spec;
mod stock_llama;
#[cfg(test)]
mod tests;
mod weights;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

pub use self::catalogue::{CachedModel, RECOMMENDED, cached_models};
use self::config::{Config, Family};
use self::locate::ModelFiles;
use self::network::Network;
pub use self::progress::Progress;
use self::safetensors::Safetensors;
pub use self::spec::{Host, Kernels, ModelSpec, public_title};
use self::weights::{WeightFiles, Weights};
use crate::kernels::{self, Exact, Stock, Threads};
use crate::limits;
use crate::server::{RequestLimits, Server};
use crate::text::inputs;
use crate::token::{Learned, Tokenizer};

pub const DEFAULT_MODEL: &str = "openai-community/gpt2";
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// What may be asked of the hub, and how of a server.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub offline: bool,
    /// A model that was cached without its tokenizer's config gets that too, for its chat template.
    pub for_chat: bool,
    pub request_limits: RequestLimits,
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
    /// Of a model on a server or in a log. Contacts nothing.
    pub fn of_remote(spec: &ModelSpec, request_limits: RequestLimits, learned: Arc<Learned>) -> Self {
        let server =
            spec.host.address().map(|address| Server::new(address, &spec.model, request_limits, learned.clone()));
        Self {
            spec: Arc::new(spec.clone()),
            tokenizer: Tokenizer::of_server(learned),
            context: limits::CONTEXT,
            has_experts: false,
            hash: format!("{} {}", Option::<String>::from(spec.host.clone()).unwrap_or_default(), spec.model),
            server: server.map(Arc::new),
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

/// Protects a model's files from being replaced by an output, before the model has been loaded.
/// Nothing is downloaded, and a model that can't be found has no files to protect.
pub fn protect_files(spec: &ModelSpec) {
    let access = Access { offline: true, ..Access::default() };
    let paths = match spec.host {
        Host::Local if spec.is_gguf() => gguf::locate::locate(spec, access, &|_| ()).map(|located| located.parts),
        Host::Local => ModelFiles::locate(spec, access, &|_| ()).map(ModelFiles::paths),
        Host::Server(_) | Host::Log => return,
    };
    for path in paths.unwrap_or_default() {
        inputs::protect(&path);
    }
}

/// The model in Ollama's store that this names, if it names one to run here.
pub fn in_ollama(spec: &ModelSpec) -> Option<Result<gguf::ollama::OllamaModel>> {
    let name = spec.model.strip_prefix(gguf::ollama::PREFIX).filter(|_| spec.host == Host::Local)?;
    Some(gguf::ollama::find(name).with_context(|| format!("can't load {}", spec.model)))
}

pub struct Model {
    /// `None` for a model on a server or in a log.
    network: Option<Box<dyn Network>>,
    pub info: Arc<ModelInfo>,
    /// The size of one token's keys and values.
    pub slot_floats: usize,
    /// The files whose weights are read in place.
    mappings: Vec<Arc<gguf::Mapping>>,
}

impl Model {
    pub fn load(spec: &ModelSpec, access: Access, threads: &Threads, progress: &dyn Fn(Progress)) -> Result<Self> {
        if spec.host != Host::Local {
            let info = Arc::new(ModelInfo::of_remote(spec, access.request_limits, Arc::default()));
            return Ok(Self { network: None, info, slot_floats: 0, mappings: Vec::new() });
        }
        Self::read(spec, access, threads, progress).with_context(|| format!("can't load {}", spec.model))
    }

    fn read(spec: &ModelSpec, access: Access, threads: &Threads, progress: &dyn Fn(Progress)) -> Result<Self> {
        if spec.is_gguf() {
            ensure!(spec.kernels == Kernels::Exact, "--kernels stock reads only safetensors; leave it out");
            let gguf::locate::Located { parts, in_ollama } = gguf::locate::locate(spec, access, progress)?;
            progress(Progress::Reading);
            let (tensors, header, config) = gguf::Tensors::open(&parts)?;
            let weights = Weights { files: WeightFiles::Gguf(tensors), has_own_head: !config.is_tied };
            let read_tokenizer = |context| {
                let tokenizer = Tokenizer::of_gguf(&header.tokens()?, context)?;
                Ok(match &in_ollama {
                    Some(model) => tokenizer.chatting_as_ollama(model.template()),
                    None => tokenizer,
                })
            };
            return Self::build(spec, &config, &weights, threads, read_tokenizer);
        }
        let ModelFiles { config, tokenizer, tokenizer_config, weights } = ModelFiles::locate(spec, access, progress)?;
        progress(Progress::Reading);
        let files = Safetensors::open(&weights, config.family.embedding_name(), config.is_tied)?;
        let weights = Weights { has_own_head: files.has_own_head, files: WeightFiles::Safetensors(files) };
        let read_tokenizer = |context| {
            Tokenizer::load(&tokenizer, &tokenizer_config, config.vocabulary, context, config.start, &config.stops)
        };
        Self::build(spec, &config, &weights, threads, read_tokenizer)
    }

    /// `read_tokenizer` gets the length of the context.
    fn build(
        spec: &ModelSpec,
        config: &Config,
        weights: &Weights,
        threads: &Threads,
        read_tokenizer: impl FnOnce(usize) -> Result<Tokenizer> + Send,
    ) -> Result<Self> {
        let context = config.positions.min(limits::CONTEXT);
        let read_network = || -> Result<Box<dyn Network>> {
            Ok(match (&config.family, spec.kernels) {
                (Family::Gpt2, Kernels::Exact) => Box::new(gpt2::Gpt2::<Exact>::load(config, weights)?),
                (Family::Gpt2, Kernels::Stock) => Box::new(gpt2::Gpt2::<Stock>::load(config, weights)?),
                (Family::Decoder(options), Kernels::Exact) => {
                    Box::new(decoder::Decoder::load(config, options, weights)?)
                }
                (Family::Decoder(options), Kernels::Stock) => {
                    Box::new(stock_llama::StockLlama::load(config, options, weights)?)
                }
            })
        };
        let (tokenizer, network) = threads.run(|| rayon::join(|| read_tokenizer(context), read_network));
        let network = Some(network?);
        let tokenizer = tokenizer?;
        let identity =
            format!("{:x} {} {} {}", weights.finish()?, config.identity(), spec.kernels as u8, kernels::VERSION);
        let hash = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()));
        let slot_floats = config.layers * 2 * config.heads.key_width();
        let has_experts = matches!(&config.family, Family::Decoder(options) if options.experts.is_some());
        let info =
            Arc::new(ModelInfo { spec: Arc::new(spec.clone()), tokenizer, context, has_experts, hash, server: None });
        let mappings = match &weights.files {
            WeightFiles::Gguf(tensors) => tensors.mappings.clone(),
            WeightFiles::Safetensors(_) => Vec::new(),
        };
        Ok(Self { network, info, slot_floats, mappings })
    }

    /// Runs work on the weights, and refuses its result if another program has changed their file.
    pub fn on_unchanged_weights<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        self.mappings.iter().try_for_each(|mapping| mapping.check())?;
        result
    }

    pub fn network(&self) -> Result<&dyn Network> {
        self.network.as_deref().context("the weights are on a server")
    }
}
