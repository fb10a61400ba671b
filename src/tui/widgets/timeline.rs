//! Paints a bar for the gap at each token of the current path, on a log scale. The closer the race, the taller the bar.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut, Target};
use super::sliders::{self, Sliders};
use super::theme::BOLD;
use crate::analysis::runs::Run;
use crate::analysis::ties::Departures;
use crate::exploration::growth::{Paths, Spot};
use crate::session::slider::Slider;
use crate::text::format::percent;
use crate::token::{Spelling, TokenId, shared_start};

/// How many powers of ten the axis spans, from a gap of 10 at the bottom to 0.001 at the top.
const DECADES: usize = 4;

/// The horizontal layout of a graph that has one column for each token position: which positions are visible, and how
/// far apart their columns are.
pub struct Columns {
    pub positions: std::ops::Range<usize>,
    /// The distance in cells from the start of one column to the start of the next.
    pitch: usize,
}

impl Columns {
    pub fn new(all: std::ops::Range<usize>, here: usize, cells: usize) -> Self {
        // Use at least two cells for each column, so that the bars don't touch, as long as about three quarters of the
        // positions still fit on screen.
        let pitch = (cells / all.len().max(1)).clamp(if all.len() * 3 <= cells * 2 { 2 } else { 1 }, 4);
        let first = here.saturating_sub(cells / pitch / 2).min(all.end.saturating_sub(cells / pitch)).max(all.start);
        Self { positions: first..all.end.min(first + cells / pitch), pitch }
    }

    /// Returns the column of `area` that belongs to a token position, without the blank cell that separates wide
    /// columns. The result is empty if the position isn't visible.
    pub fn cut(&self, area: Rect, position: usize) -> Rect {
        let width = if self.positions.contains(&position) { (self.pitch - 1).max(1) } else { 0 };
        area.skip_columns(position.saturating_sub(self.positions.start) * self.pitch).take_left(width)
    }
}

/// Paints a vertical bar that rises from the bottom of `area` to the fraction `share` of its height.
pub fn column(canvas: &mut Canvas, area: Rect, share: f64, style: ratatui::style::Style) {
    let eighths = ((share.min(1.0) * 8.0 * area.lines() as f64).round() as usize).max(usize::from(share > 0.0));
    for (level, row) in area.rows().rev().enumerate() {
        if let Some(fill) = eighths.checked_sub(8 * level + 1) {
            canvas.put(row, ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][fill.min(7)].repeat(row.cells()), style);
        }
    }
}

/// Paints a bar for the gap at each token of the current path. `greedy` is the prompt's greedy run. If it is given, the
/// bottom row shows how likely a sampled run is to first differ from it at each token.
pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    (paths, line): (&Paths, &[Spot]),
    spelling: &Spelling,
    sliders: &Sliders,
    greedy: Option<&Run>,
) {
    let theme = canvas.theme;
    let mut panel = canvas.panel(area, "Gap along the text");
    sliders::draw_on_border(canvas, panel.top.take_right(38), sliders, Slider::TieGap);
    let &Paths { tree, cursor, tie_gap, .. } = paths;
    let here = tree[cursor].depth;
    let prompt = tree.prefix(tree.root_of(cursor).prompt_end);
    let mut plot = panel.inside;
    let mut leaving = plot.take_bottom(1);
    let side = plot.take_left(6);
    canvas.put(leaving.take_left(6), "leave", theme.dim);
    if plot.is_empty() {
        return;
    }
    let share = |gap: f64| ((1.0 - gap.log10()) / DECADES as f64).clamp(0.01, 1.0);
    let row_of = |gap: f64| ((1.0 - share(gap)) * plot.lines() as f64 + 1e-9).min(plot.lines() as f64 - 0.5);
    for (gap, label) in [(1.0, "1"), (0.1, "0.1"), (0.01, "0.01"), (0.001, "0.001")] {
        canvas.put_right(side.row(row_of(gap) as usize), format!("{label:>5} "), theme.dim);
    }
    let threshold = row_of(tie_gap);
    canvas.put(
        plot.row(threshold as usize),
        ["▔", "─", "▁"][(threshold.fract() * 3.0) as usize].repeat(plot.cells()),
        theme.tie,
    );

    let columns = Columns::new(prompt.source.first_scored()..line.len(), here, plot.cells());
    let reply_start = tree.reply_start(cursor);
    for position in columns.positions.clone() {
        canvas.target(columns.cut(plot, position), Target::Spot(line[position].key));
        let Some(summary) = paths.summary(line[position]) else { continue };
        let style = if summary.is_tie(tie_gap) {
            theme.tie
        } else if position < reply_start {
            theme.faint
        } else {
            theme.rank(1)
        };
        column(canvas, columns.cut(plot, position), summary.gap().map_or(0.0, share), style);
    }
    let below = Rect { y: panel.bottom.y, ..leaving };
    canvas.put(columns.cut(below, here).take_left(1), "▲", ratatui::style::Style::reset().patch(BOLD));

    let Some(greedy) = greedy else { return };
    let Some(departures) = Departures::of(greedy) else { return };
    let ids: Vec<TokenId> = line.iter().filter_map(|spot| spot.token).collect();
    let shared = shared_start(&ids, &prompt.then(&greedy.ids()).ids);
    let on_greedy_path = (shared + 1).saturating_sub(prompt.ids.len());
    let most = departures.first_at.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    for (step, &chance) in
        departures.first_at.iter().take(on_greedy_path).enumerate().filter(|(_, chance)| **chance >= 1e-3)
    {
        column(canvas, columns.cut(leaving, prompt.ids.len() + step), chance / most, theme.fork);
    }
    if let Some(step) = departures.likeliest() {
        let token = spelling.mention(greedy.steps[step].id);
        let note = format!("{} of sampled runs first leave at {token}", percent(departures.first_at[step]));
        let is_cursor_left = columns.cut(below, here).x < below.x + below.width / 3;
        let has_room = departures.first_at.iter().skip(8).all(|&chance| chance < 1e-3)
            && prompt.ids.len() + 8 < columns.positions.start + columns.positions.len() / 2;
        if has_room {
            canvas.put_right(leaving, note, theme.fork);
        } else if is_cursor_left {
            canvas.label_right(panel.bottom, &note, theme.fork);
        } else {
            let left_of_cursor = usize::from(columns.cut(below, here).x.saturating_sub(2));
            canvas.label(panel.bottom.take_left(left_of_cursor), &note, theme.fork);
        }
    }
}
