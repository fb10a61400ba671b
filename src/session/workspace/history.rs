//! Undo and redo. A step holds the tree's changes, and all else as it was before them.

use std::sync::Arc;

use crate::exploration::tree::{Changes, NodeId, Tree};
use crate::exploration::{Pin, ViewState};
use crate::session::slider::Controls;

/// The user's work beside the tree.
#[derive(Clone)]
pub struct WorkState {
    pub cursor: NodeId,
    pub pins: Vec<Pin>,
    pub controls: Controls,
    /// The work that the screens hold, such as an audit's findings.
    pub view_state: Arc<ViewState>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

struct UndoStep {
    /// The changes to the tree. Taking them back leads to `state`.
    changes: Changes,
    state: WorkState,
}

#[derive(Default)]
pub struct History {
    /// The state that was last noted, with its revision.
    now: Option<(WorkState, u64)>,
    done: Vec<UndoStep>,
    undone: Vec<UndoStep>,
    /// Whether the last step only moved a slider, so that more notches of that slider join it.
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

    /// Adds to the last step what has changed without an edit. While there is a step to redo, such changes stay apart,
    /// as a redo takes them back first.
    fn absorb(&mut self, tree: &mut Tree) {
        if self.undone.is_empty() {
            let changes = tree.take_changes();
            if let Some(step) = self.done.last_mut() {
                step.changes.append(changes);
            }
        }
    }

    /// Undoes or redoes a step, and gives the state that this leads to. If the last edit `is_unsettled`, such as a
    /// prompt that waits for its model, it is simply dropped.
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
