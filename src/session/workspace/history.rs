//! The history for undo and redo. Each undo step stores the changes that were made to the tree of paths, and a snapshot
//! of the cursor, the pinned charts, the settings and the screens from before those changes.

use std::sync::Arc;

use crate::exploration::tree::{Changes, NodeId, Tree};
use crate::exploration::{Pin, ViewState};
use crate::session::slider::Controls;

/// A snapshot of the state that undo restores besides the tree of paths: the cursor, the pinned charts, the settings
/// and the screens.
#[derive(Clone)]
pub struct WorkState {
    pub cursor: NodeId,
    pub pins: Vec<Pin>,
    pub controls: Controls,
    /// The state of the screens, including their results, such as those of an audit.
    pub view_state: Arc<ViewState>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

struct UndoStep {
    /// The changes that this undo step made to the tree of paths. Reverting them gives the tree as it was when the
    /// snapshot `state` was taken.
    changes: Changes,
    state: WorkState,
}

#[derive(Default)]
pub struct History {
    /// The most recent snapshot of the state that undo restores, and the count of the user's edits at that time. It is
    /// `None` until `note` is first called.
    now: Option<(WorkState, u64)>,
    done: Vec<UndoStep>,
    undone: Vec<UndoStep>,
    /// Whether the last undo step only moved a slider. If so, further moves of the same slider are merged into that
    /// step.
    is_sliding: bool,
}

impl History {
    pub fn note(&mut self, now: WorkState, revision: u64, tree: &mut Tree) {
        let Some((before, revision_before)) = self.now.replace((now.clone(), revision)) else {
            tree.take_changes();
            return;
        };
        let is_edited = revision != revision_before;
        if !is_edited && before.controls == now.controls {
            return self.absorb(tree);
        }
        let is_slide = !is_edited && now.controls.moved_slider(&before.controls).is_some();
        let same_slider = |step: &UndoStep| {
            before.controls.moved_slider(&step.state.controls) == now.controls.moved_slider(&before.controls)
        };
        self.undone.clear();
        if is_slide && self.is_sliding && self.done.last().is_some_and(same_slider) {
            self.absorb(tree);
        } else {
            self.done.push(UndoStep { changes: tree.take_changes(), state: before });
        }
        self.is_sliding = is_slide;
    }

    /// Merges changes to the tree of paths that weren't the user's edits, such as automatic continuations, into the
    /// last undo step. While there is a step to redo, the changes are left unmerged, because a redo reverts them first.
    fn absorb(&mut self, tree: &mut Tree) {
        if self.undone.is_empty() {
            let changes = tree.take_changes();
            if let Some(step) = self.done.last_mut() {
                step.changes.append(changes);
            }
        }
    }

    /// Undoes or redoes one step in `tree`, and returns the cursor, settings and other state to restore with it, or
    /// `None` if there is no such step. `is_unsettled` means that the latest edit isn't in the history yet, such as a
    /// prompt that waits for its model to load. In that case only that edit is discarded.
    pub fn travel(
        &mut self,
        direction: Direction,
        is_unsettled: bool,
        revision: u64,
        tree: &mut Tree,
    ) -> Option<WorkState> {
        let (now, _) = self.now.clone()?;
        let (from, to) = match direction {
            Direction::Undo => (&mut self.done, &mut self.undone),
            Direction::Redo => (&mut self.undone, &mut self.done),
        };
        let state = if is_unsettled {
            tree.revert(Changes::default());
            now
        } else {
            let step = from.pop()?;
            let changes = tree.revert(step.changes);
            to.push(UndoStep { changes, state: now });
            step.state
        };
        self.is_sliding = false;
        self.now = Some((state.clone(), revision));
        Some(state)
    }
}
