//! Recomputes the chances of the words that the user watches whenever the text or the sliders change.

use anyhow::{Context, Result};

use super::editor::Editor;
use super::pending;
use super::state::Workspace;
use super::watched::Watched;
use crate::analysis::watch::{Blank, Watch, Words};
use crate::scorer::{Input, Prefix};
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;

const WATCH: TaskSlot<Watch> = TaskSlot::new("watched words", Priority::Chart);

pub fn set(workspace: &mut Workspace, words: Words, blank: Option<Blank>) {
    for typed in words.list().iter().chain(blank.iter().flat_map(|blank| &blank.values)) {
        workspace.mask.spare(typed);
    }
    workspace.watched = Watched { words, blank, ..Watched::default() };
}

pub const HAS_BLANK: &str = "This prompt has a blank, so it stands for several. Press e, and write a word there.";

/// Returns the prompt's `{name}` placeholder with its values, if the user watches some words and the text on screen is
/// a prompt that contains the placeholder. A table of the words' chances for each value then replaces the chart.
pub fn filled_blank(workspace: &Workspace) -> Option<&Blank> {
    filled(workspace).and(workspace.watched.blank.as_ref())
}

/// Returns one variant of the prompt for each value of its `{name}` placeholder. Returns `None` unless the user watches
/// some words and the text on screen is a prompt that contains the placeholder.
fn filled(workspace: &Workspace) -> Option<Vec<Input>> {
    let blank = workspace.watched.blank.as_ref()?;
    if workspace.watched.words.is_empty() || workspace.prefix()?.reply_length > 0 {
        return None;
    }
    blank.fill(&workspace.draft.as_ref().map_or_else(|| pending::prompt(workspace), Editor::input))
}

fn job(workspace: &Workspace, text: &Prefix, filled: Option<Vec<Input>>) -> Result<Watch> {
    Watch::check(workspace.capabilities()).map_err(anyhow::Error::msg)?;
    let info = workspace.model_info().context("the model hasn't loaded yet")?;
    let read = |input: &Input| Ok(input.read(Some(info), text.source.arithmetic).context("there is no model")??.0);
    let texts = filled.map_or(Ok(vec![text.clone()]), |inputs| inputs.iter().map(read).collect::<Result<_>>())?;
    Watch::new(texts, &workspace.watched.words, info)
}

/// Requests the scores that are needed for the watched words after `text`. Once the scores arrive, computes the words'
/// chances with the current settings. This is called after every change while Explore is shown.
pub fn follow(workspace: &mut Workspace, text: &Prefix) {
    if workspace.watched.words.is_empty() {
        return;
    }
    if workspace.watched.job.as_ref().is_none_or(|(known, _)| known != text) {
        let filled = filled(workspace);
        let fills_blank = filled.is_some();
        let job = job(workspace, text, filled).map_err(|error| format!("{error:#}"));
        let watched = &mut workspace.watched;
        if let Some((_, chances)) = watched.chances.take() {
            watched.earlier = chances;
        }
        if job.is_err() || fills_blank != watched.fills_blank {
            watched.earlier.clear();
        }
        (watched.job, watched.fills_blank) = (Some((text.clone(), job)), fills_blank);
    }
    let Some((_, Ok(job))) = &workspace.watched.job else { return };
    workspace.tasks.want(WATCH, job.clone());
    let sampling = workspace.sampling();
    if workspace.watched.chances.as_ref().is_none_or(|(under, _)| under != sampling)
        && let Some(done) = workspace.tasks.finished(WATCH)
    {
        workspace.watched.chances = Some((sampling.clone(), done.chances(sampling, &workspace.vocabulary())));
    }
}
