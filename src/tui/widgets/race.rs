//! Runs side by side, each over its trace: a mark for each token, as high as the model's own chance for it.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Target};
use super::runs::{self, NAME_CELLS, RunRow};
use super::theme::{BOLD, PLAIN, REVERSED};
use super::timeline;
use crate::text::cells;
use crate::token::Spelling;

const TALLEST_TRACE: usize = 6;

pub struct Lane {
    pub run: RunRow,
    /// `None` for a chance that a server didn't show.
    pub trace: Vec<Option<f64>>,
    pub ink: Style,
}

pub struct RaceView<'a> {
    pub lanes: &'a [Lane],
    /// The `row` of a run.
    pub selected: usize,
    /// The most tokens that a lane will have.
    pub length: usize,
    pub spelling: &'a Spelling,
    /// Whether each text shows in full, however few lanes then fit.
    pub is_big: bool,
}

/// The rows of each lane.
#[derive(Clone, Copy)]
struct Heights {
    text: usize,
    trace: usize,
    gap: usize,
}

impl Heights {
    fn of(rows: usize, lanes: usize, longest_text: usize, is_big: bool) -> Self {
        let each = ((rows + 1) / lanes).max(2);
        let gap = usize::from(each >= 5);
        let each = if gap > 0 { each - gap } else { (rows / lanes).max(2) };
        let text =
            if is_big { longest_text.min(rows.saturating_sub(1)) } else { each.div_ceil(2).min(longest_text) }.max(1);
        Self { text, trace: each.saturating_sub(text).clamp(1, TALLEST_TRACE), gap }
    }
}

impl RaceView<'_> {
    /// How many tokens share a mark, where there are more than cells.
    pub fn tokens_a_mark(&self, area: Rect) -> usize {
        self.length.div_ceil(area.cells().saturating_sub(NAME_CELLS).max(1))
    }

    /// Gives the number of lanes that are out of sight.
    pub fn draw(&self, canvas: &mut Canvas, mut area: Rect) -> usize {
        let Some(last) = self.lanes.len().checked_sub(1) else { return 0 };
        let selected = self.lanes.iter().position(|lane| lane.run.row >= self.selected).unwrap_or(last);
        let text_cells = area.cells().saturating_sub(NAME_CELLS + cells::width(&self.lanes[0].run.figures)).max(1);
        let rows_of = |lane: &Lane| runs::flow(canvas, self.spelling, &lane.run, 0).wrap(text_cells, false).len();
        // The texts' rows are guessed from the length, so that the lanes hold still as they grow.
        let longest_text = match self.is_big {
            true => self.lanes.iter().map(rows_of).max().unwrap_or(1),
            false => (5 * self.length).div_ceil(text_cells),
        };
        let heights = Heights::of(area.lines(), self.lanes.len(), longest_text, self.is_big);
        let fitting = ((area.lines() + heights.gap) / (heights.text + heights.trace + heights.gap)).max(1);
        let first = (selected + 1).saturating_sub(fitting);
        for (index, lane) in self.lanes.iter().enumerate().skip(first).take(fitting) {
            let block = area.take_top(heights.text + heights.trace);
            area.take_top(heights.gap);
            canvas.target(block, Target::Run(lane.run.row));
            self.lane(canvas, block, lane, heights, index == selected);
        }
        self.lanes.len().saturating_sub(fitting)
    }

    fn lane(&self, canvas: &mut Canvas, mut block: Rect, lane: &Lane, heights: Heights, is_selected: bool) {
        let theme = canvas.theme;
        let together = self.tokens_a_mark(block);
        let mut side = block.take_left(NAME_CELLS);
        let rest = canvas.put(side, if is_selected { "►" } else { " " }, BOLD);
        canvas.fit(rest, &lane.run.name, lane.ink.patch(if is_selected { REVERSED } else { BOLD }));
        let mut text = block.take_top(heights.text);
        canvas.put_right(text.take_right(cells::width(&lane.run.figures)), &lane.run.figures, PLAIN);
        runs::flow(canvas, self.spelling, &lane.run, 0).draw(canvas, text);

        side.take_top(heights.text);
        side.take_right(1);
        if block.lines() > 1 {
            canvas.put_right(side.row(0), "100%", theme.faint);
            canvas.put_right(side.row(block.lines() - 1), "0", theme.faint);
        }
        let pitch = (block.cells() / self.length.div_ceil(together).max(1)).clamp(1, 4);
        for (index, chances) in lane.trace.chunks(together).enumerate() {
            let column = block.skip_columns(index * pitch).take_left((pitch - 1).max(1));
            let is_looping = lane.run.looping.is_some_and(|found| index * together >= found.start);
            match chances.iter().copied().sum::<Option<f64>>() {
                Some(sum) => {
                    let ink = if is_looping { theme.tie.not_bold() } else { lane.ink };
                    timeline::column(canvas, column, sum / chances.len() as f64, ink);
                }
                None => _ = canvas.put(column.row(column.lines().saturating_sub(1)), "?", theme.dim),
            }
        }
    }
}
