//! Paints the chart in the detailed view, with each token's rank, logit and chances beside its bar.

use ratatui::layout::Rect;
use ratatui::style::{Modifier, Style};

use super::axis::Axis;
use super::canvas::{Canvas, Cut, Target, span};
use super::flow::Flow;
use super::theme::{BOLD, PLAIN, REVERSED};
use super::{plain_bars, stage_marks};
use crate::analysis::watch::WordChance;
use crate::sampling::Tail;
use crate::sampling::stages::SliderAccess;
use crate::text::cells;
use crate::text::format::{self, count, percent};
use crate::token::{Spelling, TokenId};
use crate::view::chart::{BARS, Chart, Marker};
use crate::view::chart_rows::{ChartView, Row, RowKind, Showing, why_cut};

/// The number of rows that the chart needs: two for its borders, one for each bar, one for the tail, and one for the
/// strip that shows the random draw.
pub const HEIGHT: usize = 2 + BARS + 2;
/// The number of rows that the chart needs if each bar has a blank row after it.
pub const TALL_HEIGHT: usize = 2 + 2 * BARS + 4;

#[derive(Clone, Copy)]
struct Columns {
    rank: Rect,
    label: Rect,
    bar: Rect,
    tally: Rect,
    note: Rect,
    logit: Rect,
    model: Rect,
    now: Rect,
}

impl Columns {
    fn of(mut row: Rect, digits: usize, is_dealt: bool) -> Self {
        let label_width = (row.cells() / 6).clamp(9, 18);
        let rank = row.take_left(digits + 2);
        let label = row.take_left(label_width);
        let now = row.take_right(7);
        let model = row.take_right(7);
        let logit = row.take_right(9);
        let note = row.take_right(6);
        let tally = row.take_right(if is_dealt { 6 } else { 0 });
        Self { rank, label, bar: row.skip_columns(1), tally, note, logit, model, now }
    }
}

struct Bars<'a> {
    chart: &'a Chart,
    axis: Axis,
    is_tall: bool,
}

const TITLE: &str = "Next token";

/// Paints the chart's box with no bars, and with `reason` inside it to say why there is no chart.
pub fn draw_empty(canvas: &mut Canvas, area: Rect, reason: &Flow) {
    let panel = canvas.panel(area, TITLE);
    reason.draw(canvas, panel.inside);
}

/// Paints the chart in its box. Returns the bottom row inside the box, where the caller paints the strip that shows the
/// random draw.
pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    chart: &Chart,
    spelling: &Spelling,
    is_log: bool,
    marker: Marker,
    watched: &[WordChance],
) -> Rect {
    let theme = canvas.theme;
    let panel = canvas.panel(area, TITLE);
    let mut inside = panel.inside;
    // Put a blank row between the bars if there is space. With only a few typed-in scores, a chart of the usual height
    // has that space.
    let is_tall = area.lines() >= TALL_HEIGHT.min(2 * chart.scores().len() + 6).max(HEIGHT);
    let strip = inside.take_bottom(1);
    inside.take_top(usize::from(is_tall));
    let pitch = 1 + usize::from(is_tall);
    let view = ChartView::of(chart, spelling, Showing { room: inside.lines() / pitch, marker, note: None, watched });
    let bars = Bars { chart, axis: Axis { end: view.axis, is_log }, is_tall };
    let listed: Vec<usize> = (1..=chart.scroll).chain(view.ranks()).collect();
    let digits = view.ranks().max().map_or(2, |rank| rank.to_string().len().max(2));
    let columns = |row: Rect| Columns::of(row, digits, !chart.dealt.is_empty());

    bars.headings(canvas, columns(Rect { y: area.y, height: inside.height.min(1), ..inside }), panel.top);
    for row in &view.rows {
        let line = inside.take_top(pitch).row(0);
        let columns = columns(line);
        match row.kind {
            RowKind::Above => _ = canvas.fit(columns.label, format!("{} above", count(chart.scroll)), theme.dim),
            RowKind::Token { rank, id } => {
                canvas.target(line, Target::Rank(rank));
                bars.candidate(canvas, columns, row, rank, id);
            }
            RowKind::Watched => {
                plain_bars::draw_watched(canvas, [columns.label, columns.bar, columns.now], bars.axis, row);
                continue;
            }
            RowKind::Rest => bars.rest_bar(canvas, columns, chart.distribution.tail(&listed), &listed),
            RowKind::Unseen => _ = canvas.fit(columns.label.union(columns.bar), &row.label, theme.dim),
        }
        figures(canvas, columns, row);
    }

    let entropy = match chart.scores().raw_entropy_bits().zip(chart.distribution.entropy_bits()) {
        None => "unknown".into(),
        Some((raw, now)) if format!("{raw:.1}") == format!("{now:.1}") => format!("{now:.1} bits"),
        Some((raw, now)) => format!("{raw:.1} → {now:.1} bits"),
    };
    let figures = [
        ("gap ", format::gap(chart.gap())),
        ("  top two ", format::odds(chart.distribution.odds())),
        ("  entropy ", entropy),
    ];
    let mut edge = panel.bottom;
    let sampling = &chart.settings.sampling;
    let stages = sampling.order.stages().into_iter().filter(|&stage| stage.is_basic() || sampling.is_on(stage));
    let names = stages.map(|stage| match stage.definition().access {
        SliderAccess::Key(letter) if edge.cells() < 100 => letter.to_string(),
        _ => stage.label().to_owned(),
    });
    let order = format!("order {}", names.collect::<Vec<_>>().join(" › "));
    let order = cells::head(&order, edge.cells().saturating_sub(52).max(20));
    canvas.label_right(edge.take_right(cells::width(&order) + 2), &order, theme.dim);
    canvas.label_spans(
        edge,
        figures.into_iter().flat_map(|(name, value)| [span(name, theme.dim), span(value, BOLD)]).collect(),
        false,
    );
    strip
}

/// Paints the columns that every row of the chart has, whether it is for one token or a group. They show how often the
/// row won in a deal of 100 draws, its marks for being drawn or in a near-tie, the model's own chance, and the chance
/// now.
fn figures(canvas: &mut Canvas, columns: Columns, row: &Row) {
    let theme = canvas.theme;
    let (plain, strong) = if row.cut_by.is_some() { (theme.dim, theme.dim) } else { (PLAIN, BOLD) };
    if let Some(won) = row.won {
        canvas.put_right(columns.tally, won.to_string(), if won > 0 { theme.accent } else { theme.dim });
    }
    let rest = canvas.put(columns.note, if row.is_drawn { " ◄" } else { "  " }, theme.drawn);
    canvas.put(rest, if row.is_tied { "≈tie" } else { "" }, theme.tie);
    canvas.put_right(columns.model, percent(row.own_chance), plain);
    canvas.put_right(columns.now, percent(row.chance), strong);
}

impl Bars<'_> {
    fn along(&self, probability: f64) -> f64 {
        self.axis.along(probability)
    }

    /// Paints the axis labels and the column headings on the chart's top border. `free` is the part of that border that
    /// the title leaves.
    fn headings(&self, canvas: &mut Canvas, columns: Columns, free: Rect) {
        let dim = Style::reset().patch(canvas.theme.dim);
        let bar = columns.bar;
        let name = |share: f64| {
            let digits = 10f64.powf(2.0 - (100.0 * share).max(1e-9).log10().floor());
            format!("{}%", (100.0 * share * digits).round() / digits)
        };
        let [start, middle, end] =
            if self.axis.is_log { [1e-4, 1e-2, 1.0] } else { [0.0, self.chart.axis / 2.0, self.chart.axis] }.map(name);
        if bar.x >= free.x {
            canvas.put(bar, format!("┬{start}"), dim);
        }
        if bar.cells() >= 24 {
            canvas.put(bar.skip_columns(bar.cells() / 2), format!("┬{middle}"), dim);
        }
        canvas.put_right(bar, format!("{end}┬"), dim);
        if self.axis.is_log {
            canvas.put_right(columns.note, " log ", dim);
        }
        for (column, heading) in [
            (columns.tally, " dealt"),
            (columns.logit, &format!(" {}", self.chart.scores().unit())),
            (columns.model, " ┃model"),
            (columns.now, " now"),
        ] {
            canvas.put_right(column, heading, dim);
        }
    }

    fn candidate(&self, canvas: &mut Canvas, columns: Columns, row: &Row, rank: usize, id: TokenId) {
        let theme = canvas.theme;
        let chart = self.chart;
        let scores = self.chart.scores();
        let (cut, probability, is_selected) = (row.cut_by, row.chance, row.is_selected);
        let (plain, strong) = if cut.is_some() { (theme.dim, theme.dim) } else { (PLAIN, BOLD) };

        canvas.put_right(
            columns.rank,
            if rank <= scores.ranked() { rank.to_string() } else { format::UNKNOWN.into() }
                + if is_selected { " ►" } else { "  " },
            if is_selected { BOLD } else { theme.dim },
        );
        canvas.fit(columns.label, &row.label, if is_selected { REVERSED } else { strong });

        let length = self.along(probability).min(1.0) * columns.bar.cells() as f64;
        let bar = cells::bar(length, if self.is_tall || theme.has_colour { '█' } else { '▇' });
        canvas.put(columns.bar, &bar, if row.is_drawn { theme.drawn } else { theme.bar[0] });
        let mark = (self.along(scores.raw_probability(id)) * columns.bar.cells() as f64) as usize;
        match cut {
            Some(stage) => {
                let rest = self.axis.ghost(canvas, columns.bar, scores.raw_probability(id));
                canvas.fit(rest, format!("× {}", why_cut(stage)), theme.dim);
            }
            None if stage_marks::draw(canvas, columns.bar, self.axis, chart, rank) => {}
            None if mark >= columns.bar.cells() => canvas.put_right(columns.bar, "›", PLAIN),
            // Leave out the `┃` that marks the model's own chance if it falls in the bar's last cell, where it would
            // hide the end of the bar.
            None if mark == length as usize && length >= 0.125 => {}
            // Leave out the `┃` that marks the model's own chance if the settings haven't changed this token's chance.
            None if (probability / scores.raw_probability(id) - 1.0).abs() < 1e-9 => {}
            None if mark < length as usize => {
                _ = canvas.put(columns.bar.skip_columns(mark), "┃", theme.bar[0].add_modifier(Modifier::REVERSED))
            }
            None => _ = canvas.put(columns.bar.skip_columns(mark), "┃", Style::reset()),
        }
        canvas.put_right(columns.logit, format::logit(scores.logit(id)), plain);
    }

    fn rest_bar(&self, canvas: &mut Canvas, columns: Columns, tail: Tail, shown: &[usize]) {
        let theme = canvas.theme;
        let chart = self.chart;
        canvas.fit(columns.label, format!("{} more", count(tail.count)), theme.dim);
        let length = (self.along(tail.probability) * columns.bar.cells() as f64).ceil() as usize;
        canvas.put(columns.bar, "▒".repeat(length.min(columns.bar.cells())), theme.faint);
        // Paint any words that lie on the tail's bar in reverse video, so that the bar doesn't look shorter than it is.
        let mut end = columns.bar;
        let on_bar = theme.dim.add_modifier(Modifier::REVERSED);
        if length > end.cells() {
            canvas.put(end.take_right(13), " off scale ››", on_bar);
        }
        let kept = chart.distribution.kept_outside(shown);
        if kept < tail.count {
            let words = format!(" {} kept", count(kept));
            if length + words.len() > end.cells() {
                canvas.put_right(end.take_left(length), words, on_bar);
            } else {
                canvas.put(end.skip_columns(length), words, theme.dim);
            }
        }
    }
}
