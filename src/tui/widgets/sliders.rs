//! The sliders, each filter with the number of tokens that it leaves.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Target};
use super::chart::Chart;
use super::plain_bars;
use super::theme::{BOLD, PLAIN};
use crate::exploration::Setup;
use crate::sampling::{Order, Stage};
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
                canvas.put_right(kept, format!("{} kept ", chart.left_by(stage)), style);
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
    draw_track(canvas, area, track, sliders, slider);
}

fn draw_track(canvas: &mut Canvas, area: Rect, track: Rect, sliders: &Sliders, slider: Slider) {
    let theme = canvas.theme;
    let fresh = |style: Style| Style::reset().patch(style);
    let knob = (slider.position(sliders.setup) * track.cells().saturating_sub(1) as f64).round() as usize;
    let after = canvas.put(track, format!("{}●", "━".repeat(knob)), fresh(theme.accent));
    canvas.put(after, "─".repeat(after.cells()), fresh(theme.faint));
    canvas.target(area, Target::Slider(slider, track));
}

/// One slider a row, in the columns of the plain chart.
pub fn draw_plain(canvas: &mut Canvas, area: Rect, sliders: &Sliders, shown: &[Slider]) {
    let theme = canvas.theme;
    let sampling = sliders.setup.settings.sampling;
    for (row, &slider) in area.rows().zip(shown) {
        let columns = plain_bars::Columns::of(row);
        let is_focused = sliders.focus == slider && shown.len() > 1;
        let after_name = canvas.put(
            columns.label.union(columns.bar),
            slider.name(),
            if is_focused { BOLD.underlined() } else { PLAIN },
        );
        let track = columns.bar.intersection(after_name.skip_columns(1));
        draw_track(canvas, row, track, sliders, slider);
        canvas.put_right(columns.figure, slider.shown(sliders.setup), BOLD);
        let [down, up] = slider.keys();
        let rest = canvas.put(columns.note, format!(" {down} {up} "), theme.accent);
        if let (Slider::Stage(stage), Some(chart)) = (slider, sliders.chart)
            && stage != Stage::Temperature
            && sampling.is_on(stage)
        {
            canvas.fit(rest, format!("{} kept", chart.left_by(stage)), PLAIN);
        }
    }
    if sampling.order != Order::default() {
        let acting = sampling.order.stages().into_iter().filter(|&stage| shown.contains(&Slider::Stage(stage)));
        let names: Vec<&str> = acting.map(Stage::name).collect();
        let row = area.row(shown.len()).skip_columns(plain_bars::MARGIN);
        canvas.fit(row, format!("in the order {}", names.join(", then ")), theme.tie);
    }
}

/// The rows that `draw_plain` needs.
pub fn plain_height(sliders: &Sliders, shown: &[Slider]) -> usize {
    shown.len() + usize::from(sliders.setup.settings.sampling.order != Order::default())
}
