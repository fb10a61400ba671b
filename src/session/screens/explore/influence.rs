//! Explore's influence colouring. Each word of the prompt is coloured by how much leaving it out changes the gap
//! between the top two tokens at the cursor.

use crate::analysis::influence::Influence;
use crate::analysis::verdict::TokenRace;
use crate::session::screens::status;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::state::Workspace;
use crate::view::colouring::Colouring;
use crate::view::margin::{quoted, without_word};
use crate::view::remark::{Remark, Tone};
use crate::view::text::RunningText;

const INFLUENCE: TaskSlot<Influence> = TaskSlot::new("influence", Priority::Panel);

pub fn is_on(workspace: &Workspace) -> bool {
    workspace.look.colouring == Colouring::Influence
}

pub fn toggle(workspace: &mut Workspace) {
    workspace.look.colouring = if is_on(workspace) { Colouring::default() } else { Colouring::Influence };
}

/// Makes the background job that measures how each word of the prompt affects the race between the top two tokens at
/// the cursor. Returns `None` if a local model gives no such race there, or if the cursor is inside the prompt.
fn job(workspace: &Workspace) -> Option<Influence> {
    let chart = workspace
        .charts
        .live
        .as_ref()
        .filter(|chart| chart.prefix.source.scorer.reads_text() && workspace.capabilities().scores_every_token)?;
    let prompt = workspace.document.prompt();
    let scores = chart.greedy_scores();
    let race = TokenRace {
        position: chart.prefix.ids.len(),
        gap: scores.gap()?,
        first: scores.at_rank(1),
        second: scores.at_rank(2),
    };
    if !chart.prefix.ids.starts_with(&prompt.ids) {
        return None;
    }
    let model = workspace.model_info()?;
    Some(Influence::new(model, &chart.prefix, prompt.ids.len(), race, workspace.sampling()))
}

pub fn want(workspace: &mut Workspace) {
    if is_on(workspace)
        && !workspace.moves.is_playing
        && let Some(job) = job(workspace)
    {
        workspace.tasks.want(INFLUENCE, job);
    }
}

pub fn running_text(workspace: &Workspace) -> RunningText<'_> {
    RunningText { influence: workspace.tasks.latest(INFLUENCE).map(Influence::by_token), ..workspace.running_text() }
}

/// Returns the prompt's word whose removal changes the race at the cursor most, and a phrase that describes the race
/// without that word.
pub fn strongest(workspace: &Workspace) -> Option<(String, String)> {
    let influence = workspace.tasks.finished(INFLUENCE)?;
    let &(word, change) = influence.strongest().first()?;
    Some((quoted(&workspace.mask.apply(word), 24), without_word(influence, change, &workspace.spelling_next())))
}

pub fn sentence(workspace: &Workspace) -> Remark {
    let Some(status) = workspace.tasks.status(INFLUENCE.id) else {
        return Remark::of("Influence is measured on a token after the prompt. Press End to go there.", Tone::Plain);
    };
    let conclusion = || {
        let (word, outcome) = strongest(workspace)?;
        Some(format!(
            "Each word was left out in turn. {word} moves the race of the top two most: without it, {outcome}."
        ))
    };
    status::sentence(Some(status), |percent| format!("Leaving out each word in turn: {percent}%."), conclusion)
}
