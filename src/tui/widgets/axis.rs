//! From a probability to the length of a bar.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut};
use crate::text::cells;

const LOG_DECADES: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Axis {
    /// The probability at the right end, unless it is logarithmic.
    pub end: f64,
    pub is_log: bool,
}

impl Axis {
    /// From 0 to 1 along the axis, or beyond.
    pub fn along(self, probability: f64) -> f64 {
        if self.is_log { (1.0 + probability.log10() / LOG_DECADES).max(0.0) } else { probability / self.end }
    }

    pub fn bar(self, canvas: &mut Canvas, row: Rect, probability: f64, style: Style) {
        let length = self.along(probability).min(1.0) * row.cells() as f64;
        canvas.put(row, cells::bar(length, if canvas.theme.has_colour { '█' } else { '▇' }), style);
    }

    /// The shade of the bar that a cut token had. Gives the room after it, which is enough for a few words.
    pub fn ghost(self, canvas: &mut Canvas, row: Rect, probability: f64) -> Rect {
        let length = (self.along(probability).min(1.0) * row.cells() as f64).round() as usize;
        canvas.put(row, "░".repeat(length), canvas.theme.faint);
        row.skip_columns((length + usize::from(length > 0)).min(row.cells().saturating_sub(20)))
    }
}
