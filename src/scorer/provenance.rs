//! Describes which model or server produced a text's scores, for headings and reports. A server's description may gain
//! details, such as its model's name, after the first request.

use std::sync::Arc;

use super::{Capabilities, ScorerId, capabilities};
use crate::backend::{ModelInfo, ModelSpec, public_title};
use crate::server::Server;
use crate::text::one_line;

pub struct Provenance {
    /// The model that produced the scores, or `None` for typed-in scores. If the user didn't name a server's model,
    /// this has the name that the server reported.
    pub model: Option<ModelSpec>,
    /// The model's name for a heading, such as `gpt2` or `llama3 at localhost:11434`.
    pub title: String,
    /// The string that identifies the model in a fingerprint: the hash of a local model's weights, or a server's
    /// address and model name.
    pub hash: String,
    pub capabilities: Capabilities,
    /// How many requests have been sent to the model's server.
    pub requests: usize,
    /// The server that runs the model, if there is one. Reports fill their `server` field from it.
    pub server: Option<Arc<Server>>,
}

impl Provenance {
    /// Returns the model's name for a heading, without the address of its server. It is for output that the user may
    /// share with others.
    pub fn public_title(&self) -> String {
        self.model.as_ref().map_or_else(|| self.title.clone(), |model| one_line(&public_title(model)))
    }

    /// Collects what is known about the model, server or typed-in scores that `scorer` identifies. `info` is `None`
    /// while the model isn't loaded, and `hash` is then the model's hash from the saved exploration.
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
