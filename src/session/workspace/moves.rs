//! The steps through the text that wait for their charts.

use std::collections::VecDeque;

use crate::exploration::tree::NodeId;

/// A step through the text that needs the chart, which may not be there yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Draw,
    /// A draw whose marker is seen to run along the strip.
    WatchedDraw,
    Take,
    /// A move on to the next near-tie.
    Seek {
        has_moved: bool,
        tokens_left: usize,
    },
}

#[derive(Default)]
pub struct Moves {
    pub waiting: VecDeque<Move>,
    /// Whether each tick draws a token.
    pub is_playing: bool,
    /// The prompts that have been given their greedy continuation. Each gets it only once.
    pub continued: Vec<NodeId>,
}

impl Moves {
    pub fn stop(&mut self) {
        self.waiting.clear();
        self.is_playing = false;
    }
}
