//! The draw that was last made. Its token is in the tree at once, and the screen shows for a moment how it got there.

use std::time::Duration;

use crate::exploration::tree::NodeId;
use crate::token::Spelling;
use crate::view::chart::{Chart, Marker};

pub const FRAME: Duration = Duration::from_millis(30);
const RUNNING_FRAMES: usize = 14;
const LIT_FRAMES: usize = 14;

pub struct MadeDraw {
    /// The chart that the token was drawn from, under the settings of that moment.
    pub chart: Chart,
    pub spelling: Spelling,
    /// The node of the token that was picked.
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

    /// Gives the marker's place in this frame. The marker runs to the far end of the strip, and comes back ever more
    /// slowly.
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
