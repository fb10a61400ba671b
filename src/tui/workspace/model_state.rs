//! How far the local model is.

use std::sync::Arc;

use crate::model::{ModelInfo, Progress};
use crate::token::{Tokenizer, Vocabulary};

#[derive(Default)]
pub enum ModelStatus {
    #[default]
    NotAsked,
    Loading(Progress),
    Ready(Arc<ModelInfo>),
    Failed(String),
}

#[derive(Default)]
pub struct ModelState {
    pub status: ModelStatus,
    /// While recorded logits stand in for the model: its vocabulary.
    pub recorded: Option<Arc<Vocabulary>>,
}

impl ModelState {
    pub fn info(&self) -> Option<&Arc<ModelInfo>> {
        if let ModelStatus::Ready(info) = &self.status { Some(info) } else { None }
    }

    pub fn tokenizer(&self) -> Option<&Tokenizer> {
        self.info().map(|info| &info.tokenizer)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.status, ModelStatus::Failed(_))
    }

    /// Empty until there is a model or a recording.
    pub fn vocabulary(&self) -> Arc<Vocabulary> {
        self.tokenizer().map(|tokenizer| &tokenizer.vocabulary).or(self.recorded.as_ref()).cloned().unwrap_or_default()
    }
}
