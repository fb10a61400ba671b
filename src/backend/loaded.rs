//! Loads a model, whether it is local, on a server or known only from a server's log, and describes it to the rest of
//! the program.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::spec::{Host, ModelSpec};
use crate::kernels::Threads;
use crate::limits;
use crate::model::{Access, DEFAULT_CHAT_MODEL, Loaded, LocalModel, Progress};
use crate::server::{RequestLimits, Server};
use crate::token::{Learned, Tokenizer};

/// The network access that a model is allowed: whether it may be downloaded from the hub, and the limits on requests to
/// its server.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub hub: Access,
    pub request_limits: RequestLimits,
}

/// The facts about a model that the rest of the program needs, such as its tokenizer and its context. They stay
/// available after the model's weights are freed.
pub struct ModelInfo {
    pub spec: Arc<ModelSpec>,
    pub tokenizer: Tokenizer,
    pub context: usize,
    pub has_experts: bool,
    /// Identifies the model. For a local model, this is a hash of the weights, the config and the kernels. For a
    /// server, it is the server's address and the model's name there.
    pub hash: String,
    /// The client for the model's server, or `None` for a local model or a log. Reports use the client to say what
    /// neartie's trial requests have so far revealed about the server's abilities.
    pub server: Option<Arc<Server>>,
}

impl ModelInfo {
    /// Describes a model that runs on a server, or is known only from a server's log. Its tokenizer isn't available, so
    /// `learned` collects its vocabulary from the tokens that appear in responses.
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
    /// Loads the model that `spec` names. For a local model this reads the weights. For a server it only sets up the
    /// client, and sends no request.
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
