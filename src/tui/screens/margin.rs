//! The margin of the prompt's greedy text, for the screens that give a verdict or go to its closest race.

use super::greedy_text::{self, GREEDY_TEXT};
use super::status;
use crate::analysis::margin::{self, Margin, MarginCheck};
use crate::report;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::Theme;
use crate::tui::workspace::state::Workspace;

pub const MARGIN: TaskSlot<MarginCheck> = TaskSlot::new("margin", Priority::Idle);

/// Says why not, if there is no margin with this scorer and these settings.
pub fn check(workspace: &Workspace) -> Result<(), &'static str> {
    let scorer = &workspace.document.source().scorer;
    margin::check_scorer(scorer).and(margin::check_sampling(scorer, workspace.sampling()))
}

/// The greedy text too.
pub fn want(workspace: &mut Workspace) {
    greedy_text::want(workspace, workspace.document.prompt());
    if let Some(job) = greedy_text::finished(workspace).filter(|_| check(workspace).is_ok()).map(MarginCheck::new) {
        workspace.tasks.want(MARGIN, job);
    }
}

pub fn finished(workspace: &Workspace) -> Option<Margin> {
    workspace.tasks.finished(MARGIN)?.margin()
}

pub fn verdict(workspace: &Workspace) -> Option<String> {
    let margin = finished(workspace)?;
    let greedy = greedy_text::finished(workspace)?;
    let before = greedy.start.then(&greedy.ids()).cut(margin.closest.position);
    Some(report::margin::sentence(&margin, &workspace.spelling_after(&before)))
}

/// How far the work is, and then the verdict.
pub fn sentence(workspace: &Workspace, theme: &Theme) -> Flow {
    match workspace.tasks.status(MARGIN.id) {
        None => greedy_progress(workspace, theme, || None),
        status => {
            let progress = |percent| format!("Checking whether a busy server changes the greedy text: {percent}%.");
            status::sentence(status, theme, progress, || verdict(workspace))
        }
    }
}

pub fn greedy_progress(workspace: &Workspace, theme: &Theme, conclusion: impl FnOnce() -> Option<String>) -> Flow {
    let progress = |percent| format!("Following the top token at every step: {percent}%.");
    status::sentence(workspace.tasks.status(GREEDY_TEXT.id), theme, progress, conclusion)
}

/// Once the margin is there: puts the cursor on its race, and says so. True if it did.
pub fn go_to_closest(workspace: &mut Workspace) -> bool {
    let Some((margin, verdict)) = finished(workspace).zip(verdict(workspace)) else { return false };
    let Some(end) = greedy_text::graft(workspace, &workspace.document.prompt()) else { return false };
    workspace.document.fill_tree().visit(end);
    workspace.go(workspace.document.tree().path(end)[margin.closest.position]);
    workspace.inform(verdict);
    true
}
