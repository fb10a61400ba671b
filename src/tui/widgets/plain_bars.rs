//! The chart for the back row: a bar and one percentage for each candidate.

use ratatui::layout::Rect;

use super::axis::Axis;
use super::canvas::{Canvas, Cut, Target};
use super::chart::{BARS, Chart, Marker, RowNote, Rows};
use super::stage_marks;
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::sampling::{Stage, Tail};
use crate::text::format::{self, percent};
use crate::token::Spelling;

/// The bars, and the row for all other tokens.
pub const HEIGHT: usize = BARS + 1;
/// For the mark of the selected row.
pub const MARGIN: usize = 3;

/// The sliders have the same columns.
pub struct Columns {
    pub mark: Rect,
    pub label: Rect,
    pub bar: Rect,
    pub figure: Rect,
    pub note: Rect,
}

impl Columns {
    pub fn of(mut row: Rect) -> Self {
        let label_width = (row.cells() / 6).clamp(12, 18);
        let note = row.take_right(if row.cells() >= 70 { 17 } else { 12 }).skip_columns(1);
        let figure = row.take_right(7);
        Self { mark: row.take_left(MARGIN), label: row.take_left(label_width), bar: row, figure, note }
    }
}

pub struct PlainBars<'a> {
    pub chart: &'a Chart,
    pub spelling: &'a Spelling,
    pub is_log: bool,
    pub marker: Marker,
    pub shows_selection: bool,
    pub note: Option<RowNote>,
}

/// 2 where there is room for a blank row between the bars.
pub fn pitch(area: Rect, rows: usize) -> usize {
    if area.lines() + 1 >= 2 * rows { 2 } else { 1 }
}

impl PlainBars<'_> {
    pub fn draw(&self, canvas: &mut Canvas, mut area: Rect) {
        let chart = self.chart;
        let pitch = pitch(area, chart.scores().len().min(HEIGHT));
        let Rows { above, ranks, counted, rest } = chart.rows(area.lines().div_ceil(pitch));
        if let Some(above) = above {
            let words = format!("the {} above", format::counted(above.count, "token"));
            self.group(canvas, area.take_top(pitch).row(0), &words, above, |rank| rank <= above.count);
        }
        let top = area;
        let notes =
            self.note.filter(|_| chart.dealt.is_empty()).map(|note| chart.notes(note, &ranks)).unwrap_or_default();
        for (index, &rank) in ranks.iter().enumerate() {
            let row = area.take_top(pitch).row(0);
            canvas.target(row, Target::Rank(rank));
            self.candidate(canvas, Columns::of(row), rank);
            canvas.put(
                Columns::of(row).note.skip_columns(1),
                notes.get(index).map_or("", String::as_str),
                canvas.theme.accent,
            );
        }
        let tied = chart.tied();
        let tied_rows = ranks.iter().filter(|&&rank| rank <= tied).count();
        if chart.dealt.is_empty() && notes.is_empty() && tied_rows > 1 {
            bracket(canvas, Columns::of(top).note.skip_columns(1).take_top((tied_rows - 1) * pitch + 1));
        }
        if let Some(words) = chart.unseen_row(rest.count) {
            self.group(canvas, area.row(0), &words, rest, |rank| !counted.contains(&rank));
        } else if rest.count > 0 {
            self.tail(canvas, Columns::of(area.row(0)), rest, |rank| !counted.contains(&rank));
        }
        if self.is_log {
            canvas.put_right(Columns::of(area.row(0)).bar, "log scale", canvas.theme.tie);
        }
    }

    fn candidate(&self, canvas: &mut Canvas, columns: Columns, rank: usize) {
        let theme = canvas.theme;
        let chart = self.chart;
        let axis = Axis { end: chart.axis, is_log: self.is_log };
        let id = chart.token_at(rank);
        let own = chart.scores().raw_probability(id);
        let is_greedy = chart.settings.sampling.takes_the_best();
        let cut = chart.distribution.cut_by(rank);
        let is_drawn = self.marker == Marker::Landed && rank == chart.pick.0;
        let style = if is_drawn {
            theme.drawn.patch(REVERSED)
        } else if cut.is_some() {
            theme.dim
        } else {
            BOLD
        };
        if rank == chart.selected && self.shows_selection {
            canvas.put(columns.mark.skip_columns(1), "►", BOLD);
        }
        canvas.fit(
            Rect { width: columns.label.width.saturating_sub(1), ..columns.label },
            self.spelling.label(id),
            style,
        );
        axis.bar(
            canvas,
            columns.bar,
            chart.distribution.probability(rank),
            if is_drawn { theme.drawn } else { theme.bar[0] },
        );
        let was = format!("was {}", percent(own));
        match cut {
            Some(stage) => {
                let words = match stage {
                    Stage::Temperature => was,
                    Stage::Bias => "banned".into(),
                    _ => format!("cut by {}", stage.label()),
                };
                let rest = axis.ghost(canvas, columns.bar, own);
                canvas.fit(rest, words, theme.dim);
            }
            // The race stays visible behind greedy's choice.
            None if is_greedy => {
                let length = (axis.along(own) * columns.bar.cells() as f64).round() as usize;
                let place = columns.bar.skip_columns(length.min(columns.bar.cells().saturating_sub(was.len() + 2)));
                canvas.put(place, format!("┃{was} "), theme.bar[0].patch(REVERSED));
            }
            None => _ = stage_marks::draw(canvas, columns.bar, axis, chart, rank),
        }
        canvas.put_right(columns.figure, percent(chart.distribution.probability(rank)), style);
        self.draws(canvas, columns.note, |other| other == rank);
    }

    /// All further tokens together. Their bar may be far longer than the axis.
    fn tail(&self, canvas: &mut Canvas, mut columns: Columns, sum: Tail, holds: impl Fn(usize) -> bool) {
        let theme = canvas.theme;
        canvas.fit(columns.label, "all others", theme.dim);
        let length =
            Axis { end: self.chart.axis, is_log: self.is_log }.along(sum.probability) * columns.bar.cells() as f64;
        canvas.put(columns.bar, "▒".repeat((length.ceil() as usize).min(columns.bar.cells())), theme.faint);
        if length > columns.bar.cells() as f64 {
            canvas.put(columns.bar.take_right(2), "››", theme.dim);
        }
        canvas.put_right(columns.figure, percent(sum.probability), PLAIN);
        self.draws(canvas, columns.note, holds);
    }

    fn group(&self, canvas: &mut Canvas, row: Rect, words: &str, sum: Tail, holds: impl Fn(usize) -> bool) {
        let columns = Columns::of(row);
        canvas.fit(columns.label.union(columns.bar), words, canvas.theme.dim);
        canvas.put_right(columns.figure, percent(sum.probability), PLAIN);
        self.draws(canvas, columns.note, holds);
    }

    /// For a row with these ranks: whether the draw picks it, and how many of a deal do.
    fn draws(&self, canvas: &mut Canvas, note: Rect, holds: impl Fn(usize) -> bool) {
        let theme = canvas.theme;
        let rest =
            canvas.put(note, if self.chart.marked(self.marker).is_some_and(&holds) { "◄" } else { " " }, theme.drawn);
        if !self.chart.dealt.is_empty() {
            let won = self.chart.tally_where(holds);
            canvas.put(rest, format!(" won {won}"), if won > 0 { theme.accent } else { theme.dim });
        }
    }
}

fn bracket(canvas: &mut Canvas, area: Rect) {
    let last = area.lines().saturating_sub(1);
    for (index, row) in area.rows().enumerate() {
        let glyph = match index {
            0 => "┐",
            _ if index == last => "┘",
            _ if index == last / 2 => "├",
            _ => "│",
        };
        let rest = canvas.put(row, glyph, canvas.theme.tie);
        canvas.put(rest, if index == last / 2 { " near-tie" } else { "" }, canvas.theme.tie);
    }
}
