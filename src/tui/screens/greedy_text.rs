//! The prompt's greedy continuation, for the screens that look along a text.

use crate::analysis::repeat;
use crate::analysis::runs::{Mode, Run, Runs};
use crate::exploration::tree::NodeId;
use crate::sampling::Settings;
use crate::scorer::Prefix;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::workspace::state::Workspace;

pub const GREEDY_TEXT: TaskSlot<Runs> = TaskSlot::new("greedy text", Priority::GreedyText);
const TOKENS: usize = 32;

/// `prompt` is the document's, under the arithmetic that the screen is about.
pub fn want(workspace: &mut Workspace, prompt: Prefix) {
    let length = repeat::run_length(&prompt.source.scorer, TOKENS);
    let settings = Settings { seed: 0, ..workspace.settings().clone() };
    workspace.tasks.want(GREEDY_TEXT, Runs::new([Run::new(prompt, settings, Mode::Greedy, length)]));
}

pub fn finished(workspace: &Workspace) -> Option<&Run> {
    workspace.tasks.finished(GREEDY_TEXT)?.runs.first()
}

/// Adds it to the tree, if it is finished for this prompt, and gives its end.
pub fn graft(workspace: &mut Workspace, prompt: &Prefix) -> Option<NodeId> {
    let greedy = finished(workspace).filter(|greedy| greedy.start == *prompt)?.clone();
    let start = workspace.document.prompt_end();
    let grafted = workspace.document.fill_tree().extend_or_carry(start, &greedy);
    workspace.attempt(grafted)
}

/// Gives a prompt that nothing follows its greedy continuation, once.
pub fn continue_bare_prompt(workspace: &mut Workspace, prompt: &Prefix) {
    let document = &workspace.document;
    let end = document.prompt_end();
    let is_bare = document.tree()[end].children.is_empty() && !workspace.continued.contains(&end);
    if is_bare && prompt.source.scorer.reads_text() && finished(workspace).is_some_and(|run| run.start == *prompt) {
        workspace.continued.push(end);
        graft(workspace, prompt);
    }
}
