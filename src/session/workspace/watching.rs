//! Keeps the chances of the watched words in step with the text and the sliders.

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

/// The blank, if words are watched and the text on screen is a prompt that has it. Its table then takes the chart's place.
pub fn filled_blank(workspace: &Workspace) -> Option<&Blank> {
    filled(workspace).and(workspace.watched.blank.as_ref())
}

/// Gives the prompts that fill the blank, if words are watched and the text on screen is a prompt that has the blank.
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

/// Asks for the scores that the watched words need after this text, and applies the sliders to them. This is called
/// after every change.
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
