//! The messages between the explorer's state (`Session`) and the code that runs its models. The session sends out
//! `Work`, such as a model to load, and receives the results as `News`.

use std::sync::Arc;

use super::Session;
use super::tasks::protocol::{TaskRequest, TaskUpdate};
use super::workspace::models::ModelStatus;
use super::workspace::state::Workspace;
use super::workspace::{pending, recording, scoring};
use crate::backend::{ModelInfo, ModelSpec, Reach};
use crate::model::Progress;
use crate::scorer::{Input, ScorerId};

pub enum Work {
    Task(TaskRequest),
    LoadModel(ModelSpec, Reach),
    UnloadModel(ModelSpec),
}

pub enum News {
    Task(TaskUpdate),
    Loading(ModelSpec, Progress),
    Loaded(Arc<ModelInfo>),
    LoadFailed(ModelSpec, String),
}

impl Session {
    pub fn receive(&mut self, news: News) {
        let workspace = &mut self.workspace;
        match news {
            News::Task(reply) => scoring::receive(workspace, reply),
            News::Loading(_, refusal @ Progress::TokenRefused) => workspace.inform(format!("{refusal}.")),
            News::Loading(model, progress) => {
                if progress != Progress::Reading {
                    recording::stand_in(workspace);
                }
                workspace.models.set_status(&model, ModelStatus::Loading(progress));
            }
            News::Loaded(info) => on_model_loaded(workspace, info),
            News::LoadFailed(model, error) => {
                workspace.moves.stop();
                recording::stand_in(workspace);
                workspace.models.set_status(&model, ModelStatus::Failed(error));
            }
        }
    }
}

fn on_model_loaded(workspace: &mut Workspace, info: Arc<ModelInfo>) {
    if workspace.models.is_recorded(&ScorerId::Model(info.spec.clone())) {
        workspace.models.recorded = None;
        workspace.charts.live = None;
        workspace.charts.recent_scores.clear();
        workspace.charts.pinned.clear();
    }
    let is_new = workspace.models.info(&info.spec).is_none() && *info.spec == *workspace.model();
    let was_picked =
        *info.spec != workspace.models.first && matches!(workspace.document.waiting_prompt(), Some(Input::Text(_)));
    if is_new && was_picked && workspace.capabilities().shows_tokenizer && info.tokenizer.has_template() {
        workspace.inform("This model can chat too. “chat” in the : menu gives it the prompt as a message.");
    }
    if is_new && *info.spec != workspace.models.first && info.spec.is_ollamas() {
        workspace.inform(
            "The sliders stay as they are. To chat under Ollama's own parameters, start with --model and --chat.",
        );
    }
    workspace.models.set_ready(info);
    pending::read_draft(workspace);
}
