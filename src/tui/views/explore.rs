//! View 1: the text, and the chart of what may follow.

use ratatui::layout::Rect;

use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut};
use crate::tui::widgets::{bars, curves, futures, text};

pub fn draw(canvas: &mut Canvas, app: &App, mut area: Rect) {
    // Where rows are short, as under a lesson, the text gives up its box before the chart gives up a bar.
    let is_tight = area.lines() < bars::HEIGHT + 3 && !app.look.big_text && !app.is_editing();
    if is_tight {
        let width = area.cells().saturating_sub(4);
        let rows = area.take_top(text::rows_needed(canvas, app, width).clamp(1, 3));
        text::draw(canvas, app, rows.skip_columns(2).take_left(width), &|_| None);
    }
    let chart_height = match area.lines() {
        rows if is_tight => rows,
        _ if app.look.big_text => 7,
        rows if rows >= bars::TALL_HEIGHT + 8 => bars::TALL_HEIGHT,
        rows => bars::HEIGHT.min(rows.saturating_sub(3)),
    };
    let mut chart = area.take_bottom(chart_height);
    let text_rows = area.lines().saturating_sub(2);
    let future_rows = if futures::are_due(app) && text_rows >= 3 { (text_rows / 2).clamp(2, 3) } else { 0 };
    let spare = text::panel(canvas, app, area, future_rows);
    if future_rows > 0 {
        futures::draw(canvas, app, spare.inside, spare.bottom);
    }
    if curves::are_shown(app) && !app.look.big_text {
        if chart.cells() < 110 {
            return curves::draw(canvas, app, chart);
        }
        curves::draw(canvas, app, chart.take_right((chart.cells() * 2 / 5).min(chart.cells() - 72)));
    }
    bars::draw(canvas, app, chart);
}
