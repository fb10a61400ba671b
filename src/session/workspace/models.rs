//! Tracks the models that the explorer has asked to load, and the loading status of each.

use std::sync::Arc;

use crate::backend::{ModelInfo, ModelSpec};
use crate::model::Progress;
use crate::scorer::{Resources, ScorerId};
use crate::token::Vocabulary;

pub enum ModelStatus {
    /// The model hasn't been asked for yet, or has been unloaded.
    Absent,
    Loading(Progress),
    Ready,
    Failed(String),
}

pub struct Models {
    /// The model that the program was started with.
    pub first: ModelSpec,
    /// The model with which the Diff screen compares the current model, or `None` if Diff isn't set to use a second
    /// model.
    pub versus: Option<ModelSpec>,
    pub resources: Resources,
    statuses: Vec<(ModelSpec, ModelStatus)>,
    /// The metadata and the tokenizer of every model that has been loaded so far. They are kept after a model's weights
    /// are unloaded, so that the tokens on that model's paths can still be displayed.
    infos: Vec<Arc<ModelInfo>>,
    /// The default model's vocabulary, taken from a precomputed chart that is built into the program. This is `Some`
    /// only while that chart is shown because the model itself hasn't loaded.
    pub recorded: Option<Arc<Vocabulary>>,
}

impl Models {
    pub fn new(first: ModelSpec, resources: Resources) -> Self {
        Self { first, versus: None, resources, statuses: Vec::new(), infos: Vec::new(), recorded: None }
    }

    pub fn status(&self, model: &ModelSpec) -> &ModelStatus {
        self.statuses.iter().find(|(spec, _)| spec == model).map_or(&ModelStatus::Absent, |(_, status)| status)
    }

    pub fn set_status(&mut self, model: &ModelSpec, status: ModelStatus) {
        self.statuses.retain(|(spec, _)| spec != model);
        self.statuses.push((model.clone(), status));
    }

    pub fn set_ready(&mut self, info: Arc<ModelInfo>) {
        self.set_status(&info.spec, ModelStatus::Ready);
        self.infos.retain(|known| known.spec != info.spec);
        self.infos.push(info);
    }

    /// Gives the models that are loaded and ready.
    pub fn loaded(&self) -> Vec<ModelSpec> {
        let ready = self.statuses.iter().filter(|(_, status)| matches!(status, ModelStatus::Ready));
        ready.map(|(spec, _)| spec.clone()).collect()
    }

    /// Forgets which models failed to load, so that they are tried again.
    pub fn forget_failures(&mut self) {
        self.statuses.retain(|(_, status)| !matches!(status, ModelStatus::Failed(_)));
    }

    pub fn has_failed(&self, model: &ModelSpec) -> bool {
        matches!(self.status(model), ModelStatus::Failed(_))
    }

    pub fn info(&self, model: &ModelSpec) -> Option<&Arc<ModelInfo>> {
        self.infos.iter().find(|info| *info.spec == *model)
    }

    pub fn is_recorded(&self, scorer: &ScorerId) -> bool {
        self.recorded.is_some() && *scorer == ScorerId::default()
    }

    /// Returns the vocabulary of a model or of typed-in scores. The vocabulary is empty for a model that has never been
    /// loaded.
    pub fn vocabulary(&self, scorer: &ScorerId) -> Arc<Vocabulary> {
        match scorer {
            ScorerId::Typed(typed) => typed.vocabulary.clone(),
            ScorerId::Model(_) if self.is_recorded(scorer) => self.recorded.clone().unwrap_or_default(),
            ScorerId::Model(model) => {
                self.info(model).map(|info| info.tokenizer.vocabulary.clone()).unwrap_or_default()
            }
        }
    }
}
