//! The animation of the most recent draw. The drawn token is added to the text at once, and the screen then briefly
//! shows how the token was picked.

use std::time::Duration;

use crate::exploration::tree::NodeId;
use crate::token::Spelling;
use crate::view::chart::{Chart, Marker};

pub const FRAME: Duration = Duration::from_millis(30);
const RUNNING_FRAMES: usize = 14;
const LIT_FRAMES: usize = 14;

pub struct MadeDraw {
    /// The chart from which the token was drawn, with the settings at the time of the draw.
    pub chart: Chart,
    pub spelling: Spelling,
    /// The drawn token's node in the exploration's tree of paths.
    pub node: NodeId,
    frame: usize,
}

impl MadeDraw {
    pub fn new(chart: Chart, spelling: Spelling, node: NodeId, is_watched: bool) -> Self {
        let mut draw = Self { chart, spelling, node, frame: 0 };
        if !is_watched {
            draw.finish();
        }
        draw
    }

    pub fn is_moving(&self) -> bool {
        self.frame < RUNNING_FRAMES + LIT_FRAMES
    }

    pub fn advance(&mut self) {
        self.frame += 1;
    }

    pub fn finish(&mut self) {
        self.frame = RUNNING_FRAMES + LIT_FRAMES;
    }

    /// Returns the position of the draw's marker in the current frame of the animation. The marker runs to the far end
    /// of the strip of bars, and then moves back ever more slowly until it lands on the drawn token.
    pub fn marker(&self) -> Marker {
        let turn = RUNNING_FRAMES as f64 * 0.4;
        match self.frame as f64 {
            _ if self.frame >= RUNNING_FRAMES => Marker::Landed,
            frame if frame < turn => Marker::Running(frame / turn),
            frame => {
                let left = (RUNNING_FRAMES as f64 - frame) / (RUNNING_FRAMES as f64 - turn);
                Marker::Running(self.chart.draw + (1.0 - self.chart.draw) * left * left)
            }
        }
    }
}
