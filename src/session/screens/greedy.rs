//! Runs the analysis behind the `neartie ties` command in the background, for the screens. That analysis gives the
//! greedy reply, the verdict on that reply, and the greedy continuation after each contender in a near-tie.

use super::status;
use crate::analysis::repeat;
use crate::analysis::runs::Run;
use crate::analysis::ties::{Scope, Ties};
use crate::analysis::verdict::{self, Margin};
use crate::exploration::replies::SavedVerdict;
use crate::exploration::tree::NodeId;
use crate::sampling::Settings;
use crate::scorer::Prefix;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::state::Workspace;
use crate::view::remark::Remark;

pub const GREEDY_TEXT: TaskSlot<Ties> = TaskSlot::new("greedy text", Priority::GreedyText);
const VERDICT: TaskSlot<Ties> = TaskSlot::new("verdict", Priority::Idle).quiet();
const FUTURES: TaskSlot<Ties> = TaskSlot::new("futures", Priority::Idle);
pub const GREEDY_TOKENS: usize = 32;

/// Requests the greedy reply to `prompt` as a background task. `prompt` is the current prompt together with the
/// arithmetic to compute it in, which the calling screen chooses.
pub fn want_greedy(workspace: &mut Workspace, prompt: Prefix) {
    let length = repeat::run_length(&prompt.source.scorer, GREEDY_TOKENS);
    let settings = Settings { seed: 0, ..workspace.settings().clone() };
    workspace.tasks.want(GREEDY_TEXT, Ties::new(prompt, &settings, length, Scope::default()));
}

pub fn greedy(workspace: &Workspace) -> Option<&Run> {
    workspace.tasks.finished(GREEDY_TEXT).map(Ties::greedy)
}

/// Adds the greedy reply to the exploration's tree of paths, and returns the node of the reply's last token. Returns
/// `None` if the greedy reply to `prompt` hasn't been computed, or can't be added.
pub fn graft_greedy(workspace: &mut Workspace, prompt: &Prefix) -> Option<NodeId> {
    let greedy = greedy(workspace).filter(|greedy| greedy.start == *prompt)?.clone();
    graft(workspace, &greedy)
}

fn graft(workspace: &mut Workspace, greedy: &Run) -> Option<NodeId> {
    let start = workspace.document.prompt_end();
    let grafted = workspace.document.fill_tree().extend_or_carry(start, greedy);
    workspace.attempt(grafted)
}

/// Adds the greedy reply to the exploration's tree of paths if no token follows the prompt yet. This happens only once
/// for each prompt.
pub fn continue_bare_prompt(workspace: &mut Workspace, prompt: &Prefix) {
    let document = &workspace.document;
    let end = document.prompt_end();
    let is_bare = document.tree()[end].children.is_empty() && !workspace.moves.continued.contains(&end);
    if is_bare && prompt.source.scorer.reads_text() && greedy(workspace).is_some_and(|run| run.start == *prompt) {
        workspace.moves.continued.push(end);
        graft_greedy(workspace, prompt);
    }
}

/// Checks that a verdict can be computed with the current model and sampling settings. The error tells the user why it
/// can't.
pub fn check_verdict(workspace: &Workspace) -> Result<(), &'static str> {
    let scorer = &workspace.document.source().scorer;
    verdict::check_scorer(scorer).and(verdict::check_sampling(scorer, workspace.sampling()))
}

pub fn want_verdict(workspace: &mut Workspace) {
    if check_verdict(workspace).is_ok() {
        let prompt = workspace.shown_prompt();
        let length = repeat::run_length(&prompt.source.scorer, GREEDY_TOKENS);
        let settings = Settings::of(workspace.sampling().to_greedy());
        workspace.tasks.want(VERDICT, Ties::new(prompt, &settings, length, Scope { margin: true, ..Scope::default() }));
    }
}

fn verdict(workspace: &Workspace) -> Option<(&Ties, Margin, String)> {
    let found = workspace.tasks.finished(VERDICT)?;
    let margin = found.margin()?;
    let spelling = workspace.spelling_after(&found.text().cut(margin.closest.position));
    Some((found, margin, crate::view::margin::sentence(&margin, &spelling)))
}

/// Returns the stored verdict that was measured on a server, if it is for the current model, prompt and settings.
pub fn saved_verdict(workspace: &Workspace) -> Option<&SavedVerdict> {
    let saved = workspace.replies.verdict.as_ref()?;
    saved.is_about(workspace.model_info()?, &workspace.document.prompt(), workspace.settings()).then_some(saved)
}

pub fn saved_verdict_in_words(workspace: &Workspace) -> Option<String> {
    let SavedVerdict { reply, margin, .. } = saved_verdict(workspace)?;
    let before_race = workspace.document.prompt().then(reply).cut(margin.closest.position);
    Some(crate::view::margin::sentence(margin, &workspace.spelling_after(&before_race)))
}

/// Returns a sentence that gives the progress of computing the verdict, or the verdict itself once it is known.
pub fn verdict_sentence(workspace: &Workspace) -> Remark {
    let progress = |percent| format!("Checking whether a busy server changes the greedy text: {percent}%.");
    status::sentence(workspace.tasks.status(VERDICT.id), progress, || Some(verdict(workspace)?.2))
}

/// Moves the cursor to the race that is likeliest to change the greedy reply, and tells the user the verdict. Returns
/// false if the verdict for this prompt isn't ready yet.
pub fn go_to_closest(workspace: &mut Workspace) -> bool {
    let Some((found, margin, words)) = verdict(workspace) else { return false };
    let greedy = Some(found.greedy().clone()).filter(|greedy| greedy.start == workspace.document.prompt());
    if let Some(saved) = workspace.model_info().and_then(|model| SavedVerdict::of(model, found)) {
        workspace.replies.verdict = Some(saved);
        workspace.document.note_new_replies();
    }
    let Some(end) = greedy.and_then(|greedy| graft(workspace, &greedy)) else { return false };
    workspace.document.fill_tree().visit(end);
    workspace.go(workspace.document.tree().path(end)[margin.closest.position]);
    workspace.inform(words);
    true
}

/// If there is a near-tie at the cursor, requests the greedy continuation after each contender as a background task.
/// `text` is the text up to the cursor.
pub fn want_futures(workspace: &mut Workspace, text: &Prefix) {
    let capabilities = workspace.capabilities();
    let tie_gap = workspace.settings().tie_gap;
    let summary = workspace.document.tree().summary(workspace.document.cursor());
    let is_cheap = capabilities.reads_text && !capabilities.costs_requests && !workspace.moves.is_playing;
    if is_cheap && summary.is_some_and(|summary| summary.is_tie(tie_gap)) {
        let settings = Settings { tie_gap, ..Settings::of(workspace.sampling().to_greedy()) };
        workspace
            .tasks
            .want(FUTURES, Ties::new(text.clone(), &settings, 1, Scope { futures: true, ..Scope::default() }));
    }
}

pub fn are_futures_due(workspace: &Workspace) -> bool {
    workspace.tasks.status(FUTURES.id).is_some()
}

/// Returns the greedy continuation after each contender in the near-tie at the cursor, with the tokens generated so
/// far.
pub fn futures(workspace: &Workspace) -> Vec<&Run> {
    workspace.tasks.latest(FUTURES).map(|found| found.futures_at(found.greedy().start.ids.len())).unwrap_or_default()
}
