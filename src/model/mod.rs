//! Local models: finding their files, checking them, and running them.

mod catalogue;
mod checkpoint;
mod config;
mod families;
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
mod stock_llama;
#[cfg(test)]
mod tests;
mod weights;

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use self::config::{Body, Config};
use self::locate::ModelFiles;
use self::network::Network;
use self::safetensors::Safetensors;
use self::weights::{WeightFiles, Weights};
use crate::kernels::{self, Exact, Footprint, Stock, Threads};
use crate::limits;
use crate::text::inputs;
use crate::token::Tokenizer;

pub use self::catalogue::{CachedModel, RECOMMENDED, cached_models};
pub use self::checkpoint::{Checkpoint, Kernels};
pub use self::gguf::ollama::OllamaModel;
pub use self::progress::Progress;

pub const DEFAULT_MODEL: &str = "openai-community/gpt2";
pub const DEFAULT_CHAT_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// The options that control what may be downloaded from the hub when a model is loaded.
#[derive(Clone, Copy, Default)]
pub struct Access {
    pub offline: bool,
    /// Whether the model is wanted for a chat. If so, and its cached copy lacks the tokenizer's config, that file is
    /// downloaded too, because it holds the chat template.
    pub for_chat: bool,
}

/// Adds a model's files to the files that neartie refuses to overwrite, so that they are safe even before the model is
/// loaded. Nothing is downloaded, and nothing happens if the model can't be found.
pub fn protect_files(spec: Checkpoint) {
    let access = Access { offline: true, ..Access::default() };
    let paths = if spec.is_gguf() {
        gguf::locate::locate(spec, access, &|_| ()).map(|located| located.parts)
    } else {
        ModelFiles::locate(spec, access, &|_| ()).map(ModelFiles::paths)
    };
    for path in paths.unwrap_or_default() {
        inputs::protect(&path);
    }
}

/// The prefix that marks a model's name as that of a model which Ollama has stored on this machine.
pub const OLLAMA_PREFIX: &str = gguf::ollama::PREFIX;

/// Looks `name` up among the models that Ollama has stored. Returns `None` if the name doesn't start with `ollama:`.
pub fn in_ollama(name: &str) -> Option<Result<OllamaModel>> {
    Some(gguf::ollama::find(name.strip_prefix(gguf::ollama::PREFIX)?).with_context(|| format!("can't load {name}")))
}

/// The result of loading a local model: the model itself, its tokenizer, and some facts from its files.
pub struct Loaded {
    pub model: LocalModel,
    pub tokenizer: Tokenizer,
    /// The greatest number of tokens that the model can read at once.
    pub context: usize,
    pub has_experts: bool,
    /// A hash of the model's weights, its config, and the choice and version of the kernels.
    pub hash: String,
}

pub struct LocalModel {
    pub network: Box<dyn Network>,
    pub footprint: Footprint,
    /// The memory-mapped GGUF files from which the network reads its weights directly. The list is empty for a
    /// safetensors model.
    mappings: Vec<Arc<gguf::Mapping>>,
}

impl LocalModel {
    pub fn load(spec: Checkpoint, access: Access, threads: &Threads, progress: &dyn Fn(Progress)) -> Result<Loaded> {
        if spec.is_gguf() {
            ensure!(spec.kernels == Kernels::Exact, "--kernels stock reads only safetensors; leave it out");
            let gguf::locate::Located { parts, in_ollama } = gguf::locate::locate(spec, access, progress)?;
            progress(Progress::Reading);
            let (tensors, header, config) = gguf::Tensors::open(&parts)?;
            let weights = Weights { files: WeightFiles::Gguf(tensors), has_own_head: !config.is_tied };
            let read_tokenizer = |context| {
                let tokenizer = Tokenizer::of_gguf(&header.tokens(config.vocabulary)?, context)?;
                Ok(match &in_ollama {
                    Some(model) => tokenizer.chatting_as_ollama(model.template()),
                    None => tokenizer,
                })
            };
            return Self::build(spec, &config, &weights, threads, read_tokenizer);
        }
        let ModelFiles { config, tokenizer, tokenizer_config, weights } = ModelFiles::locate(spec, access, progress)?;
        progress(Progress::Reading);
        let embedding = match config.body {
            Body::Gpt2(_) => gpt2::EMBEDDING,
            Body::Decoder(_) => decoder::EMBEDDING,
        };
        let files = Safetensors::open(&weights, embedding, config.is_tied)?;
        let weights = Weights { has_own_head: files.has_own_head, files: WeightFiles::Safetensors(files) };
        let read_tokenizer = |context| {
            Tokenizer::load(&tokenizer, &tokenizer_config, config.vocabulary, context, config.start, &config.stops)
        };
        Self::build(spec, &config, &weights, threads, read_tokenizer)
    }

    /// Loads the network and the tokenizer in parallel, and computes the model's hash. `read_tokenizer` is called with
    /// the model's context length in tokens.
    fn build(
        spec: Checkpoint,
        config: &Config,
        weights: &Weights,
        threads: &Threads,
        read_tokenizer: impl FnOnce(usize) -> Result<Tokenizer> + Send,
    ) -> Result<Loaded> {
        let context = config.positions.min(limits::CONTEXT);
        let read_network = || -> Result<Box<dyn Network>> {
            Ok(match (&config.body, spec.kernels) {
                (Body::Gpt2(shape), Kernels::Exact) => Box::new(gpt2::Gpt2::<Exact>::load(config, *shape, weights)?),
                (Body::Gpt2(shape), Kernels::Stock) => Box::new(gpt2::Gpt2::<Stock>::load(config, *shape, weights)?),
                (Body::Decoder(design), Kernels::Exact) => Box::new(decoder::Decoder::load(config, design, weights)?),
                (Body::Decoder(_), Kernels::Stock) => Box::new(stock_llama::StockLlama::load(config, weights)?),
            })
        };
        let (tokenizer, network) = threads.run(|| rayon::join(|| read_tokenizer(context), read_network));
        let network = network?;
        let tokenizer = tokenizer?;
        let identity =
            format!("{:x} {} {} {}", weights.finish()?, config.identity(), spec.kernels as u8, kernels::VERSION);
        let hash = format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes()));
        let (footprint, has_experts) = (network.footprint(), config.has_experts());

        let mappings = match &weights.files {
            WeightFiles::Gguf(tensors) => tensors.mappings.clone(),
            WeightFiles::Safetensors(_) => Vec::new(),
        };
        Ok(Loaded { model: Self { network, footprint, mappings }, tokenizer, context, has_experts, hash })
    }

    /// Runs `work`, which uses the model's weights, and returns its result. Fails instead if another program has
    /// changed a memory-mapped weight file since it was loaded.
    pub fn on_unchanged_weights<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let result = work();
        self.mappings.iter().try_for_each(|mapping| mapping.check())?;
        result
    }
}
