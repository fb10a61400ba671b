//! Who has given a text's scores, as far as that is known by now. A server tells more of itself once it has been asked.

use std::sync::Arc;

use super::{Capabilities, ScorerId, capabilities};
use crate::backend::{ModelInfo, ModelSpec, public_title};
use crate::server::Server;
use crate::text::one_line;

pub struct Provenance {
    /// With a server's own name for a model that the user left unnamed. `None` for typed-in scores.
    pub model: Option<ModelSpec>,
    /// `gpt2` or `llama3 at localhost:11434`, for a heading.
    pub title: String,
    /// What a fingerprint is made from: the weights, or a server's address and model.
    pub hash: String,
    pub capabilities: Capabilities,
    /// How many requests its scores have taken.
    pub requests: usize,
    /// For the `server` field of reports.
    pub server: Option<Arc<Server>>,
}

impl Provenance {
    /// The title without a server's address, for anything that is made to be passed on.
    pub fn public_title(&self) -> String {
        self.model.as_ref().map_or_else(|| self.title.clone(), |model| one_line(&public_title(model)))
    }

    /// `info` is missing while a model isn't loaded, and `hash` is then the one that its work was saved with.
    pub fn of(scorer: &ScorerId, info: Option<&ModelInfo>, hash: &str) -> Self {
        let Some((info, server)) = info.and_then(|info| Some((info, info.server.as_ref()?))) else {
            return Self {
                model: scorer.model().cloned(),
                title: one_line(&scorer.name()),
                hash: hash.into(),
                capabilities: scorer.capabilities(),
                requests: 0,
                server: None,
            };
        };
        Self {
            model: Some(ModelSpec { model: server.model().into(), ..(*info.spec).clone() }),
            title: one_line(&info.spec.title(server.model())),
            hash: format!("{} {}", server.address, server.model()),
            capabilities: capabilities::of_server(server),
            requests: server.requests(),
            server: Some(server.clone()),
        }
    }
}
