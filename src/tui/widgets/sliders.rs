//! The sliders, each filter with the number of tokens that it leaves.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Target};
use super::chart::Chart;
use super::theme::{BOLD, PLAIN};
use crate::exploration::Setup;
use crate::sampling::Stage;
use crate::text::format::count;
use crate::tui::input::slider::Slider;

pub const HEIGHT: usize = Stage::COUNT.div_ceil(2);

pub struct Sliders<'a> {
    pub setup: &'a Setup,
    pub focus: Slider,
    pub chart: Option<&'a Chart>,
}

/// Those of the stages, two to a row.
pub fn draw(canvas: &mut Canvas, area: Rect, sliders: &Sliders) {
    for (index, stage) in Stage::all().enumerate() {
        let mut row = area.row(index / 2);
        let left = row.take_left(area.cells() / 2);
        let mut half = if index % 2 == 0 { left } else { row }.skip_columns(1);
        if stage != Stage::Temperature && area.cells() >= 76 {
            let kept = half.take_right(12);
            if let Some(chart) = sliders.chart {
                let style = if sliders.setup.settings.sampling.is_on(stage) { PLAIN } else { canvas.theme.dim };
                canvas.put_right(kept, format!("{} kept ", count(chart.distribution.left_by(stage))), style);
            }
        }
        draw_one(canvas, half, sliders, Slider::Stage(stage));
    }
}

/// One slider, on the border of a box.
pub fn draw_on_border(canvas: &mut Canvas, mut edge: Rect, sliders: &Sliders, slider: Slider) {
    canvas.put(edge.take_left(1), " ", PLAIN);
    draw_one(canvas, edge, sliders, slider);
}

fn draw_one(canvas: &mut Canvas, area: Rect, sliders: &Sliders, slider: Slider) {
    let theme = canvas.theme;
    let fresh = |style: Style| Style::reset().patch(style);
    let [down, up] = slider.keys();
    let rest = canvas.put(area, format!("{down} {up} "), fresh(theme.accent));
    let rest = canvas.put(rest, slider.name(), fresh(if sliders.focus == slider { BOLD.underlined() } else { PLAIN }));
    let mut track = canvas.put(rest, " ", fresh(PLAIN));
    let value = slider.shown(sliders.setup);
    canvas.fit(track.take_right(value.len().clamp(4, 9) + 2), format!(" {value:<4} "), fresh(BOLD));
    let knob = (slider.position(sliders.setup) * track.cells().saturating_sub(1) as f64).round() as usize;
    let after = canvas.put(track, format!("{}●", "━".repeat(knob)), fresh(theme.accent));
    canvas.put(after, "─".repeat(after.cells()), fresh(theme.faint));
    canvas.target(area, Target::Slider(slider, track));
}
