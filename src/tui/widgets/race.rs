//! Paints the Compare screen's runs, one below the other. Under each run's text is a small bar for each of its tokens,
//! whose height is the model's own chance for that token.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Panel, Target, span};
use super::flow::Flow;
use super::runs::{self, NAME_CELLS};
use super::theme::{BOLD, PLAIN, REVERSED, Theme};
use super::timeline;
use crate::analysis::runs::Mode;
use crate::text::cells;
use crate::text::format::counted;
use crate::view::race::{DroppedBeams, Lane, RaceView};

const TALLEST_TRACE: usize = 6;

struct Lanes<'a> {
    lanes: &'a [Lane],
    /// The selected run, identified by the value of its `RunRow::row` field.
    selected: usize,
    /// The greatest number of tokens that any of the runs will have when it is finished.
    length: usize,

    /// Whether each run's text is shown in full, even if fewer runs then fit on screen.
    is_big: bool,
}

/// How many rows each run gets for its text, for the bars of its tokens' chances, and for the blank space below them.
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

impl Lanes<'_> {
    /// Each run is shown with a row of bars for its tokens' chances. This returns how many tokens are averaged into
    /// each bar, which is more than 1 if the runs can have more tokens than `area` has columns for bars.
    fn tokens_a_mark(&self, area: Rect) -> usize {
        self.length.div_ceil(area.cells().saturating_sub(NAME_CELLS).max(1))
    }

    /// Paints as many runs as fit, including the selected run, and returns the number of runs that didn't fit.
    fn draw(&self, canvas: &mut Canvas, mut area: Rect) -> usize {
        let Some(last) = self.lanes.len().checked_sub(1) else { return 0 };
        let selected = self.lanes.iter().position(|lane| lane.run.row >= self.selected).unwrap_or(last);
        let text_cells = area.cells().saturating_sub(NAME_CELLS + cells::width(&self.lanes[0].run.figures)).max(1);
        let rows_of = |lane: &Lane| runs::flow(canvas, &lane.run, 0).wrap(text_cells, false).len();
        // Unless the texts are shown in full, estimate their rows from the runs' final length, so that the layout
        // doesn't shift as tokens arrive.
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
        canvas.fit(rest, &lane.run.name, ink(lane.mode, theme).patch(if is_selected { REVERSED } else { BOLD }));
        let mut text = block.take_top(heights.text);
        canvas.put_right(text.take_right(cells::width(&lane.run.figures)), &lane.run.figures, PLAIN);
        runs::flow(canvas, &lane.run, 0).draw(canvas, text);

        side.take_top(heights.text);
        side.take_right(1);
        if block.lines() > 1 {
            canvas.put_right(side.row(0), "100%", theme.faint);
            canvas.put_right(side.row(block.lines() - 1), "0", theme.faint);
        }
        let pitch = (block.cells() / self.length.div_ceil(together).max(1)).clamp(1, 4);
        for (index, chances) in lane.trace.chunks(together).enumerate() {
            let column = block.skip_columns(index * pitch).take_left((pitch - 1).max(1));
            let is_looping = lane.loops_from.is_some_and(|start| index * together >= start);
            match chances.iter().copied().sum::<Option<f64>>() {
                Some(sum) => {
                    let ink = if is_looping { theme.tie.not_bold() } else { ink(lane.mode, theme) };
                    timeline::column(canvas, column, sum / chances.len() as f64, ink);
                }
                None => _ = canvas.put(column.row(column.lines().saturating_sub(1)), "?", theme.dim),
            }
        }
    }
}

/// Paints the runs in `panel`, each with bars for its tokens' chances. The detailed view adds notes on the selected
/// run, which is the one whose `RunRow::row` is `selected`.
pub fn draw(canvas: &mut Canvas, mut panel: Panel, view: &RaceView, selected: usize, is_big: bool) {
    let theme = canvas.theme;
    let is_plain = canvas.is_plain();
    if !is_plain && let Some(lane) = view.lanes.iter().find(|lane| lane.run.row >= selected).or(view.lanes.last()) {
        let area = &mut panel.inside;
        if let Some(beams) = &lane.dropped {
            draw_dropped(canvas, area.take_bottom(area.lines() / 3), beams);
        }
        let detail = lane.run.detail.as_ref().map(|detail| format!("◆ {} {detail}", lane.run.name));
        let detail = Flow::of(detail.unwrap_or_default(), theme.fork);
        detail.draw(canvas, area.take_bottom(detail.wrap(area.cells(), false).len().clamp(1, 2)));
    }
    let lanes = Lanes { lanes: &view.lanes, selected, length: view.length, is_big };
    let hidden = lanes.draw(canvas, panel.inside);
    let edge =
        if hidden > 0 { canvas.label(panel.bottom, &format!("↕ {hidden} more"), theme.accent) } else { panel.bottom };
    let marks = match lanes.tokens_a_mark(panel.inside) {
        1 => "bars: the model's chance for each token".into(),
        tokens => format!("bars: the model's mean chance for {}", counted(tokens, "token")),
    };
    let legend = match is_plain {
        true if edge.cells() >= 72 => format!("{marks}  ◆ leaves greedy  ↻ loop"),
        true if edge.cells() >= 50 => format!("{marks}  ↻ loop"),
        true => marks,
        false => format!("{marks} · repeats, mean log p"),
    };
    canvas.label_right(edge, &legend, theme.dim);
}

fn ink(mode: Mode, theme: &Theme) -> Style {
    match mode {
        Mode::Greedy => theme.rank(1),
        Mode::Beam => theme.rank(3),
        Mode::Given => theme.drawn.not_bold(),
        Mode::Draw | Mode::Isolated => theme.rank(5),
    }
}

/// Paints the candidate texts that a beam search has discarded, one to a row. If a text doesn't fit, only its end is
/// shown.
fn draw_dropped(canvas: &mut Canvas, mut area: Rect, dropped: &DroppedBeams) {
    let dim = canvas.theme.dim;
    canvas.fit(area.take_top(1), &dropped.heading, dim);
    for (row, (figures, text)) in area.rows().zip(&dropped.beams) {
        canvas.spans(
            row,
            [span(figures, dim), span(cells::tail(text, row.cells().saturating_sub(figures.len())), PLAIN)],
        );
    }
}
