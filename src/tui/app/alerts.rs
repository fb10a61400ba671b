//! Builds the notices, errors and model-loading progress that are shown in place of a screen's one-sentence summary.

use crate::exploration::ScreenId;
use crate::model::Progress;
use crate::session::Session;
use crate::session::tasks::slots::Status;
use crate::session::workspace::models::ModelStatus;
use crate::session::workspace::pending;
use crate::text::one_line;
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{BOLD, Theme};

/// Returns the message that the user must see even during a lesson, such as a notice, an error or the progress of
/// loading a model. Returns `None` if there is no such message.
pub fn urgent(session: &Session, theme: &Theme) -> Option<Flow> {
    let workspace = &session.workspace;
    if let Some(notice) = &workspace.desk.notice {
        return Some(if notice.is_error {
            Flow::of(format!("! {}", notice.text), theme.error)
        } else {
            Flow::of(&notice.text, BOLD)
        });
    }
    let models = &workspace.models;
    let recorded = if models.is_recorded(&workspace.document.source().scorer) { "Recorded chart. " } else { "" };
    let mut statuses = pending::wanted_models(workspace).into_iter().map(|model| models.status(model));
    let status = statuses.find(|status| !matches!(status, ModelStatus::Ready)).unwrap_or(&ModelStatus::Ready);
    match (status, &workspace.draft) {
        (ModelStatus::Failed(error), _) => {
            Some(Flow::of(one_line(&format!("! {error}. {recorded}Enter tries again.")), theme.error))
        }
        (ModelStatus::Loading(progress), _) => {
            let mut flow = Flow::default();
            if let Progress::Downloading { done, total: total @ 1_000_000.., .. } = progress {
                let filled = (done * 10 / total).min(10) as usize;
                flow.push("▇".repeat(filled), theme.accent);
                flow.push(format!("{} ", "░".repeat(10 - filled)), theme.faint);
            }
            flow.push(one_line(&format!("{progress}. {recorded}")), BOLD);
            Some(flow)
        }
        (_, Some(editor)) => match &editor.prompt {
            Some(Err(error)) => Some(Flow::of(one_line(&format!("! {error}")), theme.error)),
            draft => draft.iter().flatten().find_map(|(_, warning)| Some(Flow::of((*warning)?, theme.tie))),
        },
        _ if workspace.is_cut_off(workspace.model())
            && workspace.tasks.status(session.conditions().main_task()) != Some(&Status::Done)
            && !matches!(
                workspace.desk.screen,
                ScreenId::Explore | ScreenId::Tree | ScreenId::Audit | ScreenId::Explain
            ) =>
        {
            Some(Flow::of("This view needs a server. “connect” in the : menu names one.", BOLD))
        }
        _ => None,
    }
}
