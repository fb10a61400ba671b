//! Paints the students' votes as bars, large enough to be read from the back of a classroom.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut, span};
use super::theme::BOLD;
use crate::text::cells;
use crate::view::passage::BarPanel;
use crate::view::remark::Tone;

pub fn draw(canvas: &mut Canvas, area: Rect, votes: &BarPanel) {
    let theme = canvas.theme;
    let mut inside = canvas.panel(area, &votes.title).inside;
    let pitch = (inside.lines() / votes.bars.len().max(1)).clamp(1, 3);
    inside.take_top(inside.lines().saturating_sub(pitch * votes.bars.len()) / 2);
    let name_width =
        votes.bars.iter().map(|bar| cells::width(&bar.name)).max().unwrap_or(0).min(inside.cells() / 2) + 2;
    for bar in &votes.bars {
        let mut row = inside.take_top(pitch).row(0);
        let is_right = bar.note.tone == Tone::Strong;
        canvas.fit(row.take_left(name_width).take_left(name_width - 1), &bar.name, BOLD);
        let length = bar.length * row.cells().saturating_sub(14) as f64;
        let rest = canvas.put(row, cells::bar(length, '▇'), if is_right { theme.drawn } else { theme.bar[0] });
        canvas.spans(rest, [span(format!(" {}  ", bar.figure), BOLD), span(&bar.note.text, theme.drawn)]);
    }
}
