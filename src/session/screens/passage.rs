//! What Explain and Diff share: the text on screen as a passage, and moving through its places.

use std::ops::RangeInclusive;

use anyhow::Result;

use crate::analysis::passage::{Passage, Split};
use crate::analysis::windows::Windows;
use crate::exploration::tree::ChosenBy;
use crate::scorer::Source;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::view::exhibit::Extent;

/// Gives the line through the cursor as a passage. Gives `None` until there is a text, and its model has loaded.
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

/// Whether the passage's ids mean the same to the model on screen. A server has ids only for the tokens that it has
/// shown.
pub fn fits(passage: &Passage, workspace: &Workspace) -> bool {
    let vocabulary = workspace.vocabulary();
    workspace.document.identity(workspace.model()).vocabulary_hash == passage.vocabulary_hash
        && passage.ids.iter().all(|&id| vocabulary.contains(id))
}

pub fn step(selected: usize, by: isize, places: RangeInclusive<usize>) -> usize {
    selected.saturating_add_signed(by).min(*places.end()).max(*places.start())
}

/// Finds the next place in this direction for which `is_sought` holds. The search wraps around the ends of the text.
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

/// Adds the passage to the tree, and puts the cursor before this position.
pub fn open(workspace: &mut Workspace, passage: &Passage, windows: Windows, position: usize, source: &Source) {
    let node = workspace.document.edit_tree().graft_passage(passage, windows, position, source);
    if let Some(node) = workspace.attempt(node) {
        workspace.go(node);
    }
}

/// How many tokens of a passage are shown.
pub fn most_tokens(extent: Extent) -> usize {
    match extent {
        Extent::Slide => 200,
        Extent::Whole => usize::MAX,
    }
}
