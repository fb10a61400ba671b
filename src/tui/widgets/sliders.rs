//! The sliders, each filter with the number of tokens that it leaves.

use ratatui::layout::Rect;
use ratatui::style::Style;

use crate::sampling::Stage;
use crate::text::format::count;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut, Target};
use crate::tui::keymap;
use crate::tui::slider::Slider;
use crate::tui::theme::{BOLD, PLAIN};

pub const HEIGHT: usize = 2;

pub fn draw(canvas: &mut Canvas, app: &App, area: Rect) {
    for (index, stage) in Stage::all().enumerate() {
        let mut row = area.row(index / 2);
        let left = row.take_left(area.cells() / 2);
        let mut half = if index % 2 == 0 { left } else { row }.skip_columns(1);
        if stage != Stage::Temperature && area.cells() >= 76 {
            let kept = half.take_right(12);
            let left = app.chart.as_ref().map(|chart| (chart.distribution.left_by(stage), chart.scores().len()));
            let is_on = app.settings().sampling.shown(stage) != "off";
            left.into_iter().for_each(|(left, _)| {
                canvas.put_right(kept, format!("{} kept ", count(left)), if is_on { PLAIN } else { canvas.theme.dim })
            });
        }
        slider(canvas, app, half, Slider::Stage(stage));
    }
}

pub fn slider(canvas: &mut Canvas, app: &App, area: Rect, slider: Slider) {
    let (theme, fresh) = (canvas.theme, |style: Style| Style::reset().patch(style));
    let rest = canvas.put(area, format!("{} ", keymap::keys_of(slider)), fresh(theme.accent));
    let rest = canvas.put(rest, slider.name(), fresh(if app.focus == slider { BOLD.underlined() } else { PLAIN }));
    let mut track = canvas.put(rest, " ", fresh(PLAIN));
    let value = slider.shown(&app.setup);
    canvas.fit(track.take_right(value.len().clamp(4, 9) + 2), format!(" {value:<4} "), fresh(BOLD));
    let knob = (slider.position(&app.setup) * track.cells().saturating_sub(1) as f64).round() as usize;
    let after = canvas.put(track, format!("{}●", "━".repeat(knob)), fresh(theme.accent));
    canvas.put(after, "─".repeat(after.cells()), fresh(theme.faint));
    canvas.target(area, Target::Slider(slider, track));
}
