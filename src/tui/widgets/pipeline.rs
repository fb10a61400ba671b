//! Paints the panel that lists the sampling stages in order. Each row has a stage's slider, and how many tokens and how
//! much probability remain after that stage.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::sliders::{self, Sliders};
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::session::slider::Slider;
use crate::text::format::percent;

/// Returns the height of a panel with one row for each of these sliders, including its borders.
pub fn height(rows: &[Slider]) -> usize {
    rows.len() + 2
}

pub fn draw(canvas: &mut Canvas, area: Rect, sliders: &Sliders, rows: &[Slider]) {
    let theme = canvas.theme;
    let sampling = &sliders.controls.settings.sampling;
    let title = sampling
        .order
        .name()
        .map_or("Pipeline, in your own order".into(), |name| format!("Pipeline, in the order of {name}"));
    let panel = canvas.panel_in(area, &title, theme.accent);
    canvas.label_right(panel.top, "tokens left   chance left", theme.dim);
    let shown = sliders::around_focus(rows, sliders.focus, panel.inside.lines());
    if shown.len() < rows.len() {
        canvas.label(panel.bottom, &format!("↑ ↓ {} more", rows.len() - shown.len()), theme.tie);
    }
    canvas.label_right(panel.bottom, "of the model's own chance", theme.dim);
    for (mut row, &slider) in panel.inside.rows().zip(shown) {
        let whole = row;
        let is_focused = slider == sliders.focus;
        let style = if slider.is_at_default(sliders.controls) { theme.dim } else { BOLD };
        canvas.put(row.take_left(2), if is_focused { "►" } else { "" }, BOLD);
        canvas.fit(
            row.take_left(16).take_left(15),
            slider.name(sliders.controls, sliders.mask),
            if is_focused { REVERSED } else { style },
        );
        let mass = row.take_right(14.min(row.cells() / 4));
        let tokens = row.take_right(12.min(row.cells() / 3));
        canvas.put_right(row.take_right(7), slider.shown(sliders.controls), style);
        sliders::draw_track(canvas, whole, row, sliders, slider);
        if let Some((chart, stage)) = sliders.chart.zip(slider.stage()) {
            canvas.put_right(tokens, chart.left_by(stage), PLAIN);
            canvas.put_right(mass, percent(chart.distribution.mass_left_by(stage)), PLAIN);
        }
    }
}
