//! An exploration: the tree of paths, with its model, settings and view.

pub mod autosave;
mod file;
mod setup;
#[cfg(test)]
mod tests;
pub mod tree;
mod view_state;

use anyhow::{Result, ensure};

use self::tree::{NodeId, Tree};
use crate::model::{ModelInfo, ModelSpec};
use crate::sampling::{Sampling, Settings};
use crate::scorer::Prefix;

#[cfg(test)]
pub use self::setup::DEFAULT_PROMPT;
pub use self::setup::{Input, Setup};
pub use self::view_state::{Experiment, ScreenId, ViewState};

/// The model that an exploration's ids and figures came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelIdentity {
    pub spec: ModelSpec,
    /// Both are empty while no model has been loaded.
    pub model_hash: String,
    pub vocabulary_hash: String,
}

impl ModelIdentity {
    pub fn new(spec: &ModelSpec, info: Option<&ModelInfo>) -> Self {
        let (model_hash, vocabulary_hash) =
            info.map(|info| (info.hash.clone(), info.tokenizer.vocabulary.hash())).unwrap_or_default();
        Self { spec: spec.clone(), model_hash, vocabulary_hash }
    }
}

/// A chart that is kept beside the live one.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub prefix: Prefix,
    pub sampling: Sampling,
}

#[derive(Clone, Debug)]
pub struct Exploration {
    pub origin: ModelIdentity,
    pub settings: Settings,
    pub view_state: ViewState,
    pub tree: Tree,
    pub cursor: NodeId,
    pub pins: Vec<Pin>,
}

impl Exploration {
    pub fn needs_model(&self) -> bool {
        let mut sources =
            self.tree.roots().map(|root| &root.source).chain(self.pins.iter().map(|pin| &pin.prefix.source));
        sources.any(|source| source.scorer.needs_model())
    }

    /// Carries the exploration over to the model now loaded, and says so if that is another one.
    pub fn adopt(&mut self, now: ModelIdentity, info: &ModelInfo) -> Result<Option<String>> {
        let then = &self.origin;
        let tree = &self.tree;
        let differs = |then: &str, now: &str| !then.is_empty() && then != now && self.needs_model();
        ensure!(
            !differs(&then.vocabulary_hash, &now.vocabulary_hash),
            "it was made with {}, whose tokens differ from those of {}; open it without --model",
            then.spec.model,
            now.spec.model
        );
        let nodes = tree.roots().filter(|root| root.source.scorer.needs_model()).flat_map(|root| tree.below(root.top));
        let fits = |node: NodeId| {
            let known = tree[node].edge().is_none_or(|edge| (edge.token as usize) < info.tokenizer.vocabulary.len());
            known && tree[node].depth <= info.context + 1
        };
        ensure!(nodes.into_iter().all(fits), "it has a token or a path that {} can't read", now.spec.model);
        for pin in self.pins.iter().filter(|pin| pin.prefix.source.scorer.needs_model()) {
            let is_known = pin.prefix.ids.iter().all(|&id| (id as usize) < info.tokenizer.vocabulary.len());
            ensure!(is_known, "it has a pin that {} can't read", now.spec.model);
        }
        let notice = differs(&then.model_hash, &now.model_hash).then(|| {
            let [before, after] =
                [then, &now].map(|origin| tree.root_of(self.cursor).source.fingerprint(&origin.model_hash));
            format!(
                "Saved with {} (fingerprint {before}), now {} ({after}): the paths are kept and scored anew.",
                then.spec.short_name(),
                now.spec.short_name()
            )
        });
        if notice.is_some() {
            self.tree.forget_figures();
        }
        self.origin = now;
        Ok(notice)
    }
}
