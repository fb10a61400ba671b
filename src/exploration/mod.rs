//! An exploration is the user's work as it is saved: the tree of paths, together with the model, the settings and the
//! state of the views.

pub mod autosave;
mod file;
pub mod growth;
mod logged;
pub mod replies;
mod setup;
#[cfg(test)]
mod tests;
pub mod tree;
mod guesses;
mod view_state;

use std::sync::Arc;

use anyhow::{Result, ensure};

use self::tree::{NodeId, Tree};
use crate::backend::{ModelInfo, ModelSpec};
use crate::sampling::{Sampling, Settings};
use crate::scorer::{Prefix, ScorerId};
use crate::token::Learned;

pub use self::guesses::RoomGuesses;
pub use self::logged::{ASSUMED_TEMPERATURE, LoggedReply};
pub use self::setup::Setup;
pub use self::view_state::{Draft, Experiment, RaceOptions, SavedPanel, ScreenId, SweepPlan, ViewState};

/// Identifies the model from which an exploration's token ids and scores came.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelIdentity {
    pub spec: ModelSpec,
    /// A hash that identifies the model. This field and `vocabulary_hash` are both empty until a model has been loaded.
    pub model_hash: String,
    pub vocabulary_hash: String,
    /// For a model on a server or in a log, the bytes of each token id that has been seen so far. It is `None` for a
    /// local model.
    pub learned: Option<Arc<Learned>>,
}

impl ModelIdentity {
    pub fn new(spec: &ModelSpec, info: Option<&ModelInfo>) -> Self {
        let (model_hash, vocabulary_hash) =
            info.map(|info| (info.hash.clone(), info.tokenizer.vocabulary.hash())).unwrap_or_default();
        let learned = info.and_then(|info| info.tokenizer.vocabulary.learned().cloned());
        Self { spec: spec.clone(), model_hash, vocabulary_hash, learned }
    }
}

/// A chart that the user has pinned, so that it stays on screen beside the current chart. It is stored as the text and
/// the sampling settings from which it is computed.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub prefix: Prefix,
    pub sampling: Sampling,
}

#[derive(Clone, Debug)]
pub struct Exploration {
    /// The exploration's main model. Opening the file with `--model` replaces this model.
    pub origin: ModelIdentity,
    /// The models other than the main one that a prompt in the tree or a pinned chart uses.
    pub others: Vec<ModelIdentity>,
    pub settings: Settings,
    pub view_state: ViewState,
    pub tree: Tree,
    pub cursor: NodeId,
    pub pins: Vec<Pin>,
    /// Facts about the log that this exploration was just built from, or `None` if it didn't come from a server's
    /// logged response. The log is the user's own record, so a save never overwrites it.
    pub log: Option<LogOrigin>,
}

#[derive(Clone, Copy, Debug)]
pub struct LogOrigin {
    /// Whether the logged request sets no temperature, so that the server used its own default.
    pub lacks_temperature: bool,
}

/// Returns the models that the tree's prompts and the pinned charts use, without duplicates.
pub fn models_in<'a>(tree: &'a Tree, pins: &'a [Pin]) -> Vec<&'a ModelSpec> {
    let sources = tree.roots().map(|root| &root.source).chain(pins.iter().map(|pin| &pin.prefix.source));
    let mut models = Vec::new();
    for model in sources.filter_map(|source| source.scorer.model()) {
        if !models.contains(&model) {
            models.push(model);
        }
    }
    models
}

impl Exploration {
    pub fn uses(&self, model: &ModelSpec) -> bool {
        models_in(&self.tree, &self.pins).contains(&model)
    }

    /// Switches the exploration's paths and charts from the model that they were saved with (`saved`) to the loaded
    /// model that `info` describes. If the weights differ, the saved scores are discarded and a notice for the user is
    /// returned. Fails if the loaded model has a different vocabulary, unless `saved` is a log, whose text is tokenised
    /// again.
    pub fn adopt(&mut self, saved: &ModelSpec, info: &Arc<ModelInfo>) -> Result<Option<String>> {
        if !ScorerId::of(saved).capabilities().scores_new_text && *saved != *info.spec {
            self.carry_log_to(info)?;
            return Ok(Some(format!("The logged reply is scored anew by {}.", info.spec.title(&info.spec.model))));
        }
        let now = ModelIdentity::new(&info.spec, Some(info));
        let is_used = self.uses(saved);
        let other = self.others.iter_mut().find(|other| other.spec == *saved);
        let then = other.unwrap_or(&mut self.origin);
        let then = std::mem::replace(then, now.clone());
        let differs = |then: &str, now: &str| !then.is_empty() && then != now && is_used;
        ensure!(
            !differs(&then.vocabulary_hash, &now.vocabulary_hash),
            "it was made with {}, whose tokens differ from those of {}; open it without --model or --server",
            then.spec.title(&then.spec.model),
            now.spec.title(&now.spec.model)
        );
        if let Some((then, now)) = then.learned.as_ref().zip(now.learned.as_ref()) {
            now.learn_all(then);
        }
        self.check_readable(saved, info)?;
        let notice = differs(&then.model_hash, &now.model_hash).then(|| {
            let [before, after] =
                [&then, &now].map(|origin| self.tree.root_of(self.cursor).source.fingerprint(&origin.model_hash));
            format!(
                "Saved with {} (fingerprint {before}), now {} ({after}): the paths are kept and scored anew.",
                then.spec.short_name(),
                now.spec.short_name()
            )
        });
        if notice.is_some() {
            self.tree.forget_figures(saved);
        }
        let sources = self.tree.sources_mut().chain(self.pins.iter_mut().map(|pin| &mut pin.prefix.source));
        for source in sources.filter(|source| source.scorer.model() == Some(saved)) {
            source.scorer = ScorerId::Model(info.spec.clone());
        }
        Ok(notice)
    }

    fn check_readable(&self, saved: &ModelSpec, info: &ModelInfo) -> Result<()> {
        let tree = &self.tree;
        let is_known = |id| info.tokenizer.vocabulary.contains(id);
        let roots = tree.roots().filter(|root| root.source.scorer.model() == Some(saved));
        let fits = |node: NodeId| {
            tree[node].edge().is_none_or(|edge| is_known(edge.token)) && tree[node].depth <= info.context + 1
        };
        let name = &info.spec.model;
        ensure!(
            roots.flat_map(|root| tree.below(root.top)).all(fits),
            "it has a token or a path that {name} can't read"
        );
        for Pin { prefix, .. } in self.pins.iter().filter(|pin| pin.prefix.source.scorer.model() == Some(saved)) {
            ensure!(prefix.ids.iter().copied().all(is_known), "it has a pin that {name} can't read");
        }
        Ok(())
    }
}
