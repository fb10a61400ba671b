//! The queue of moves through the text, such as draws, that the user has requested but that must wait until their chart
//! has been computed.

use std::collections::VecDeque;

use crate::exploration::tree::NodeId;

/// A move forward through the text. A move needs the chart at the cursor, so it is queued until that chart has been
/// computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Draw,
    /// A draw that is animated, with a marker that runs along the strip of bars and lands on the drawn token.
    WatchedDraw,
    Take,
    /// Moves the cursor forward to the next near-tie. If the current path ends before a near-tie is found, the path is
    /// extended by up to `tokens_left` greedy tokens.
    Seek {
        has_moved: bool,
        tokens_left: usize,
    },
}

#[derive(Default)]
pub struct Moves {
    pub waiting: VecDeque<Move>,
    /// Whether automatic generation is on, so that each call of `Session::tick` draws another token.
    pub is_playing: bool,
    /// The prompts to which the program has automatically added the greedy reply, each as the node of its last token in
    /// the tree of paths. This list keeps a prompt from getting that reply twice.
    pub continued: Vec<NodeId>,
}

impl Moves {
    pub fn stop(&mut self) {
        self.waiting.clear();
        self.is_playing = false;
    }
}
