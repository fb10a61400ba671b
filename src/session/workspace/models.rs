//! The models that the session has asked for, and how far each has loaded.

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
    /// The second model of the Diff screen.
    pub versus: Option<ModelSpec>,
    pub resources: Resources,
    statuses: Vec<(ModelSpec, ModelStatus)>,
    /// What is known of each model that has ever loaded. It outlives the weights, so that a model's paths can still be
    /// read.
    infos: Vec<Arc<ModelInfo>>,
    /// The default model's vocabulary, while recorded logits stand in for that model.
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

    /// Gives a scorer's vocabulary, which is empty for a model that has never been loaded.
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
