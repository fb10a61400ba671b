//! The charts that are on screen, and the scores that are at hand for others.

use std::collections::VecDeque;
use std::sync::Arc;

use super::made_draw::MadeDraw;
use crate::sampling::Scores;
use crate::scorer::Prefix;
use crate::token::{Spelling, TokenId};
use crate::view::chart::Chart;

#[derive(Default)]
pub struct Charts {
    /// The chart of the text on screen, once that has been scored.
    pub live: Option<Chart>,
    /// The chart that was shown before, which stays on screen until the next one comes.
    pub earlier: Option<(Chart, Spelling)>,
    /// The charts of those pins that have been scored.
    pub pinned: Vec<Chart>,
    /// Recent scores are kept, so that a step has its chart without waiting for the worker.
    pub recent_scores: VecDeque<(Prefix, Arc<Scores>)>,
    pub last_draw: Option<MadeDraw>,
    /// The next chart selects this token in the place of its best.
    pub token_to_select: Option<TokenId>,
}
