//! The charts that are on screen, and a cache of recent scores from which other charts can be made.

use std::collections::VecDeque;
use std::sync::Arc;

use super::made_draw::MadeDraw;
use crate::sampling::Scores;
use crate::scorer::Prefix;
use crate::token::{Spelling, TokenId};
use crate::view::chart::Chart;

#[derive(Default)]
pub struct Charts {
    /// The chart of the tokens that may follow the text on screen. It is `None` until that text has been scored.
    pub live: Option<Chart>,
    /// The previous chart, with the `Spelling` that turns its tokens into display strings. That chart stays on screen
    /// until the chart for the new text is ready.
    pub earlier: Option<(Chart, Spelling)>,
    /// The charts that the user has pinned for comparison. A pinned chart appears here once its text has been scored.
    pub pinned: Vec<Chart>,
    /// A cache of the scores after recently scored texts. It lets the chart appear at once when the cursor moves,
    /// without waiting for the worker thread.
    pub recent_scores: VecDeque<(Prefix, Arc<Scores>)>,
    pub last_draw: Option<MadeDraw>,
    /// A token whose row is to be selected as soon as there is a chart, in place of the default selection.
    pub token_to_select: Option<TokenId>,
}
