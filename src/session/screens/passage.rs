//! Code that the Explain and Diff screens share. It turns the current text into a `Passage`, which is a prompt and a
//! reply as tokens, and moves the selection among those tokens.

use std::ops::RangeInclusive;

use anyhow::Result;

use crate::analysis::passage::{Passage, Split};
use crate::analysis::windows::Windows;
use crate::exploration::tree::ChosenBy;
use crate::scorer::Source;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::view::exhibit::Extent;

/// Returns the prompt and the reply on the path through the cursor, as a `Passage`. Returns `None` until there is a
/// text and its model has loaded.
pub fn on_screen(workspace: &Workspace) -> Option<Result<Passage>> {
    let document = &workspace.document;
    let tree = document.tree();
    let has_text = document.pending().is_none() && document.has_text() && workspace.capabilities().reads_text;
    if !has_text {
        return None;
    }
    let model = workspace.model_info()?;
    let line = document.line();
    let text = tree.prefix(*line.last()?);
    let reply = &line[line.len() - text.reply_length..];
    let is_by_hand = reply.iter().any(|&node| tree[node].edge().is_some_and(|edge| edge.how == ChosenBy::Hand));
    let passage = Passage::new(&text, if is_by_hand { Split::Afresh } else { Split::AsWritten }, model);
    if workspace.capabilities().scores_every_token {
        return Some(passage);
    }
    let seen = reply
        .iter()
        .map(|&node| tree[node].parent().and_then(|before| tree[before].summary.clone()).unwrap_or_default());
    Some(passage.map(|passage| Passage { seen: seen.collect(), ..passage }))
}

/// Whether the token ids of the prompt and the reply in `passage` are valid for the current model: the vocabulary must
/// be the same, and must contain every id. The second check matters for a server, whose vocabulary has only the tokens
/// that the server has returned so far.
pub fn fits(passage: &Passage, workspace: &Workspace) -> bool {
    let vocabulary = workspace.vocabulary();
    workspace.document.identity(workspace.model()).vocabulary_hash == passage.vocabulary_hash
        && passage.ids.iter().all(|&id| vocabulary.contains(id))
}

pub fn step(selected: usize, by: isize, places: RangeInclusive<usize>) -> usize {
    selected.saturating_add_signed(by).min(*places.end()).max(*places.start())
}

/// Finds the next position after or before `selected`, depending on `way`, for which `is_sought` returns true. The
/// search wraps around the ends of `places`.
pub fn seek(
    selected: usize,
    way: Way,
    places: RangeInclusive<usize>,
    is_sought: impl Fn(usize) -> bool,
) -> Option<usize> {
    let is_forward = way == Way::Forward;
    let after = selected + usize::from(is_forward);
    let mut round = (after..=*places.end()).chain(*places.start()..after).filter(|&position| is_sought(position));
    if is_forward { round.next() } else { round.next_back() }
}

/// Adds the prompt and the reply in `passage` to the exploration's tree of paths, and puts the cursor just before the
/// token at `position`.
pub fn open(workspace: &mut Workspace, passage: &Passage, windows: Windows, position: usize, source: &Source) {
    let node = workspace.document.edit_tree().graft_passage(passage, windows, position, source);
    if let Some(node) = workspace.attempt(node) {
        workspace.go(node);
    }
}

/// Returns the most tokens of a text that Explain or Diff shows in an export: 200 on a slide, and all of them
/// otherwise.
pub fn most_tokens(extent: Extent) -> usize {
    match extent {
        Extent::Slide => 200,
        Extent::Whole => usize::MAX,
    }
}
