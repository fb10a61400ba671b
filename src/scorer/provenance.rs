//! Who has given a text's scores, as far as that is known by now. A server tells more of itself once it has been asked.

use std::sync::Arc;

use super::{Capabilities, ScorerId, capabilities};
use crate::backend::{ModelInfo, ModelSpec, public_title};
use crate::server::Server;
use crate::text::one_line;

pub struct Provenance {
    /// The model, under the server's own name for it if the user left it unnamed. It is `None` for typed-in scores.
    pub model: Option<ModelSpec>,
    /// The model's name for a heading, such as `gpt2` or `llama3 at localhost:11434`.
    pub title: String,
    /// What a fingerprint is made from: the weights, or a server's address and model.
    pub hash: String,
    pub capabilities: Capabilities,
    /// How many requests have been sent to the model's server.
    pub requests: usize,
    /// The model's server, from which reports fill their `server` field.
    pub server: Option<Arc<Server>>,
}

impl Provenance {
    /// The title without a server's address, for anything that is made to be passed on.
    pub fn public_title(&self) -> String {
        self.model.as_ref().map_or_else(|| self.title.clone(), |model| one_line(&public_title(model)))
    }

    /// Gathers what is known of a scorer. `info` is missing while a model isn't loaded, and `hash` is then the one that
    /// its work was saved with.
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
