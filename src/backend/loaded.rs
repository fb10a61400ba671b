//! A model that is ready to be asked, wherever it runs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::spec::{Host, ModelSpec};
use crate::kernels::Threads;
use crate::limits;
use crate::model::{Access, DEFAULT_CHAT_MODEL, Loaded, LocalModel, Progress};
use crate::server::{RequestLimits, Server};
use crate::token::{Learned, Tokenizer};

/// How far a load may reach: whether it may ask the hub, and the limits on requests to a server.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub hub: Access,
    pub request_limits: RequestLimits,
}

/// What the rest of the program needs to know of a model. It outlives the model's weights.
pub struct ModelInfo {
    pub spec: Arc<ModelSpec>,
    pub tokenizer: Tokenizer,
    pub context: usize,
    pub has_experts: bool,
    /// A hash of the weights, the config and the kernels, or else a server's address with the model's name there.
    pub hash: String,
    /// The model's server, if it has one. Reports ask it for what its probes have found out so far.
    pub server: Option<Arc<Server>>,
}

impl ModelInfo {
    /// Describes a model on a server or in a log, whose tokens are learned as they are shown.
    pub fn of_remote(spec: &ModelSpec, learned: Arc<Learned>) -> Self {
        Self {
            spec: Arc::new(spec.clone()),
            tokenizer: Tokenizer::of_server(learned),
            context: limits::CONTEXT,
            has_experts: false,
            hash: format!("{} {}", Option::<String>::from(spec.host.clone()).unwrap_or_default(), spec.model),
            server: None,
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

#[derive(Clone)]
pub enum Backend {
    Local(Arc<LocalModel>),
    Server(Arc<Server>),
    Log,
}

pub struct Model {
    pub info: Arc<ModelInfo>,
    pub backend: Backend,
}

impl Model {
    /// Reads a local model's weights. A server isn't contacted yet.
    pub fn load(spec: &ModelSpec, reach: Reach, threads: &Threads, progress: &dyn Fn(Progress)) -> Result<Self> {
        let learned: Arc<Learned> = Arc::default();
        let (info, backend) = match &spec.host {
            Host::Local => {
                let loaded = LocalModel::load(spec.checkpoint(), reach.hub, threads, progress);
                let Loaded { model, tokenizer, context, has_experts, hash } =
                    loaded.with_context(|| format!("can't load {}", spec.model))?;
                let info =
                    ModelInfo { spec: Arc::new(spec.clone()), tokenizer, context, has_experts, hash, server: None };
                (info, Backend::Local(Arc::new(model)))
            }
            Host::Server(address) => {
                let server = Arc::new(Server::new(address, &spec.model, reach.request_limits, learned.clone()));
                (
                    ModelInfo { server: Some(server.clone()), ..ModelInfo::of_remote(spec, learned) },
                    Backend::Server(server),
                )
            }
            Host::Log => (ModelInfo::of_remote(spec, learned), Backend::Log),
        };
        Ok(Self { info: Arc::new(info), backend })
    }
}
