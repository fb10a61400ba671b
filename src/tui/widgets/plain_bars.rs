//! Paints the chart in the plain view, with just a bar and one percentage for each token, so that it can be read from
//! the back of a classroom.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::axis::Axis;
use super::canvas::{Canvas, Cut, Target};

use super::stage_marks;
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::analysis::watch::WordChance;
use crate::text::cells;
use crate::text::format::percent;
use crate::token::Spelling;
use crate::view::chart::{BARS, Chart, Marker, RowNote};
use crate::view::chart_rows::{ChartView, NEAR_TIE, Row, RowKind, Showing};
use crate::view::steps;

/// The number of rows that the plain chart needs: one for each bar, and one for the tail.
pub const HEIGHT: usize = BARS + 1;
/// The width of the chart's left margin, in cells. The `►` that marks the selected row goes there.
pub const MARGIN: usize = 3;

/// The areas into which one row of the plain chart is divided. The plain view's sliders use the same columns, so that
/// they line up with the chart.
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
    pub watched: &'a [WordChance],
}

/// Returns the distance in rows from one bar to the next: 2 if `area` has space for blank rows between this many bars,
/// or else 1.
pub fn pitch(area: Rect, rows: usize) -> usize {
    if area.lines() + 1 >= 2 * rows { 2 } else { 1 }
}

impl PlainBars<'_> {
    pub fn draw(&self, canvas: &mut Canvas, mut area: Rect) {
        let chart = self.chart;
        if self.note == Some(RowNote::Steps) {
            let mut columns = Columns::of(area.take_top(1));
            draw_steps(canvas, &mut columns, &steps::HEADINGS, canvas.theme.dim);
            canvas.put_right(columns.figure, "chance", canvas.theme.dim);
        }
        let pitch = pitch(area, chart.scores().len().min(HEIGHT) + self.watched.len());
        let showing =
            Showing { room: area.lines().div_ceil(pitch), marker: self.marker, note: self.note, watched: self.watched };
        let view = ChartView::of(chart, self.spelling, showing);
        let axis = Axis { end: view.axis, is_log: self.is_log };
        let mut tied = Rect::ZERO;
        for row in &view.rows {
            let line = area.take_top(pitch).row(0);
            let mut columns = Columns::of(line);
            if let Some(steps) = &row.steps
                && !matches!(row.kind, RowKind::Above | RowKind::Unseen)
            {
                draw_steps(
                    canvas,
                    &mut columns,
                    steps,
                    if row.cut_by.is_some() { canvas.theme.dim } else { canvas.theme.accent },
                );
            }
            match row.kind {
                RowKind::Token { rank, .. } => {
                    canvas.target(line, Target::Rank(rank));
                    self.candidate(canvas, &columns, axis, row, rank);
                }
                RowKind::Watched => {
                    if self.note == Some(RowNote::Steps) {
                        draw_steps(canvas, &mut columns, &[""; 3], PLAIN);
                    }
                    draw_watched(canvas, [columns.label, columns.bar, columns.figure], axis, row);
                }
                RowKind::Rest => rest(canvas, &columns, axis, row),
                RowKind::Above | RowKind::Unseen => {
                    canvas.fit(columns.label.union(columns.bar), &row.label, canvas.theme.dim);
                    canvas.put_right(columns.figure, percent(row.chance), PLAIN);
                }
            }
            if self.is_log && matches!(row.kind, RowKind::Rest | RowKind::Unseen) {
                canvas.put_right(columns.bar, "log scale", canvas.theme.tie);
            }
            draw_note(canvas, columns.note, row);
            if row.is_tied && row.won.is_none() && row.note.is_none() {
                tied = if tied.is_empty() { columns.note } else { tied.union(columns.note) };
            }
        }
        if tied.lines() > 1 {
            bracket(canvas, tied.skip_columns(1));
        }
    }

    fn candidate(&self, canvas: &mut Canvas, columns: &Columns, axis: Axis, row: &Row, rank: usize) {
        let theme = canvas.theme;
        let has_landed = row.is_drawn && self.marker == Marker::Landed;
        let style = match (has_landed, row.cut_by) {
            (true, _) => theme.drawn.patch(REVERSED),
            (false, Some(_)) => theme.dim,
            (false, None) => BOLD,
        };
        if row.is_selected && self.shows_selection {
            canvas.put(columns.mark.skip_columns(1), "►", BOLD);
        }
        canvas.fit(Rect { width: columns.label.width.saturating_sub(1), ..columns.label }, &row.label, style);
        axis.bar(canvas, columns.bar, row.chance, if has_landed { theme.drawn } else { theme.bar[0] });
        match row.cut_remark() {
            Some(words) => {
                let rest = axis.ghost(canvas, columns.bar, row.own_chance);
                canvas.fit(rest, words, theme.dim);
            }
            // With greedy decoding, the top token's bar is at 100%. Mark the model's own chance on that bar, so that
            // the user can still see how close the race was.
            None if self.chart.settings.sampling.takes_the_best() => {
                let was = row.was();
                let length = (axis.along(row.own_chance) * columns.bar.cells() as f64).round() as usize;
                let place = columns.bar.skip_columns(length.min(columns.bar.cells().saturating_sub(was.len() + 2)));
                canvas.put(place, format!("┃{was} "), theme.bar[0].patch(REVERSED));
            }
            None => _ = stage_marks::draw(canvas, columns.bar, axis, self.chart, rank),
        }
        canvas.put_right(columns.figure, percent(row.chance), style);
    }
}

/// Paints the intermediate values that lead from a token's score to its chance, or their headings. They go in columns
/// taken from the left of the bar's area.
fn draw_steps(canvas: &mut Canvas, columns: &mut Columns, steps: &[impl AsRef<str>], style: Style) {
    for step in steps {
        canvas.put_right(columns.bar.take_left(7), step, style);
    }
    columns.bar.take_left(2);
}

/// Paints the chart row for a word whose chance the user has asked to watch. A long label or a long number takes space
/// from the row's bar.
pub fn draw_watched(canvas: &mut Canvas, [label, bar, figure]: [Rect; 3], axis: Axis, row: &Row) {
    let style = canvas.theme.fork;
    let mut line = label.union(figure);
    let words = row.figure();
    canvas.put_right(line.take_right(cells::width(&words) + 1), words, style.patch(BOLD));
    let after_label = canvas.fit(line, &row.label, style.patch(BOLD));
    // Leave out the bar if the label runs into its column. Moving the bar to the right would make its value look larger
    // than it is.
    if after_label.x <= bar.x {
        let length = axis.along(row.chance).min(1.0) * bar.cells() as f64;
        canvas.put(bar.intersection(line), cells::bar(length, '▇'), style);
    }
}

/// Paints the chart's row for the tail, whose total chance may be far beyond the end of the axis.
fn rest(canvas: &mut Canvas, columns: &Columns, axis: Axis, row: &Row) {
    let theme = canvas.theme;
    canvas.fit(columns.label, &row.label, theme.dim);
    draw_rest_bar(canvas, columns.bar, axis, row.chance);
    canvas.put_right(columns.figure, percent(row.chance), PLAIN);
}

pub fn draw_rest_bar(canvas: &mut Canvas, mut bar: Rect, axis: Axis, chance: f64) {
    let theme = canvas.theme;
    let length = axis.along(chance) * bar.cells() as f64;
    canvas.put(bar, "▒".repeat((length.ceil() as usize).min(bar.cells())), theme.faint);
    if length > bar.cells() as f64 {
        canvas.put(bar.take_right(2), "››", theme.dim);
    }
}

/// Paints the column at the right of a chart row. It has `◄` if the draw picks this token, and then how often the token
/// won in a deal of 100 draws. If there has been no deal, it has the row's note, such as the token's score, instead of
/// that count.
fn draw_note(canvas: &mut Canvas, area: Rect, row: &Row) {
    let theme = canvas.theme;
    let rest = canvas.put(area, if row.is_drawn { "◄" } else { " " }, theme.drawn);
    match row.won {
        Some(won) => canvas.put(rest, format!(" won {won}"), if won > 0 { theme.accent } else { theme.dim }),
        None => canvas.put(rest, row.note.as_deref().unwrap_or_default(), theme.accent),
    };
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
        if index == last / 2 {
            canvas.put(rest.skip_columns(1), NEAR_TIE, canvas.theme.tie);
        }
    }
}
