//! Converts a probability to the length of a bar, on a linear or a logarithmic axis.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut};
use crate::text::cells;

const LOG_DECADES: f64 = 4.0;

#[derive(Clone, Copy)]
pub struct Axis {
    /// The probability at the right end of a linear axis.
    pub end: f64,
    pub is_log: bool,
}

impl Axis {
    /// Returns a probability's position along the axis, from 0 at the left end to 1 at the right. The result is above 1
    /// if the probability is beyond the end of the axis.
    pub fn along(self, probability: f64) -> f64 {
        if self.is_log { (1.0 + probability.log10() / LOG_DECADES).max(0.0) } else { probability / self.end }
    }

    pub fn bar(self, canvas: &mut Canvas, row: Rect, probability: f64, style: Style) {
        let length = self.along(probability).min(1.0) * row.cells() as f64;
        canvas.put(row, cells::bar(length, if canvas.theme.has_colour { '█' } else { '▇' }), style);
    }

    /// Paints a faint bar for the probability that a token had before a filter cut it. Returns the part of the row in
    /// which to put a short note: after the bar, or overlapping it if fewer than 20 cells would be left.
    pub fn ghost(self, canvas: &mut Canvas, row: Rect, probability: f64) -> Rect {
        let length = (self.along(probability).min(1.0) * row.cells() as f64).round() as usize;
        canvas.put(row, "░".repeat(length), canvas.theme.faint);
        row.skip_columns((length + usize::from(length > 0)).min(row.cells().saturating_sub(20)))
    }
}
