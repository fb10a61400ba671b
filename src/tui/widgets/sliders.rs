//! Paints the sliders for the settings. A filter's slider also shows how many tokens the filter keeps.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Target};
use super::plain_bars;
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::sampling::{Order, Stage};
use crate::session::slider::{Controls, FOCUS_KEYS, Slider};
use crate::text::cells;
use crate::text::mask::Masker;
use crate::view::chart::Chart;

/// The greatest number of rows that the sliders may take. If there are more sliders than fit, they scroll to keep the
/// focused slider visible.
const MOST_ROWS: usize = 6;

pub struct Sliders<'a> {
    pub controls: &'a Controls,
    pub mask: &'a Masker,
    /// Whether ← and → move the focused slider.
    pub has_arrows: bool,
    pub focus: Slider,
    pub chart: Option<&'a Chart>,
}

impl Sliders<'_> {
    /// Returns the keys that lower and raise a slider, such as `t T`. For a slider without keys of its own, this is
    /// `Tab`, which moves the focus to it, or `- +` once it has the focus.
    fn keys(&self, slider: Slider) -> String {
        let keys = slider.keys().or((self.focus == slider).then_some(FOCUS_KEYS));
        keys.map_or("Tab".into(), |[down, up]| format!("{down} {up}"))
    }

    fn name_style(&self, slider: Slider) -> Style {
        match (self.focus == slider, self.has_arrows) {
            (true, true) => REVERSED,
            (true, false) => BOLD,
            (false, _) => PLAIN,
        }
    }

    /// Returns how many tokens remain after this slider's filter, as in `40 kept`. Returns `None` if the slider isn't
    /// for a filter, or if there is no chart.
    fn kept(&self, slider: Slider) -> Option<String> {
        let cuts = |stage: Stage| stage == Stage::Schema || (stage != Stage::Temperature && !stage.adjusts());
        let filter = slider.stage().filter(|&stage| cuts(stage))?;
        Some(format!("{} kept", self.chart?.left_by(filter)))
    }
}

/// Returns at most `room` consecutive sliders from `all`, chosen so that they include the focused slider.
pub fn around_focus(all: &[Slider], focus: Slider, room: usize) -> &[Slider] {
    let end = all.iter().position(|&slider| slider == focus).map_or(0, |index| index + 1).max(room).min(all.len());
    &all[end.saturating_sub(room)..end]
}

/// Paints the sliders at the bottom of `area`, and shrinks `area` by the rows used.
pub fn draw(canvas: &mut Canvas, area: &mut Rect, sliders: &Sliders, shown: &[Slider]) {
    if !canvas.is_plain() || shown.len() > MOST_ROWS {
        return draw_in_pairs(canvas, area.take_bottom(shown.len().div_ceil(2).min(MOST_ROWS)), sliders, shown);
    }
    let sampling = &sliders.controls.settings.sampling;
    if sampling.order != Order::default() {
        let acting = sampling
            .order
            .stages()
            .into_iter()
            .filter(|&stage| shown.iter().any(|slider| slider.stage() == Some(stage)));
        let names: Vec<&str> = acting.map(Stage::label).collect();
        let row = area.take_bottom(1).skip_columns(plain_bars::MARGIN);
        canvas.fit(row, format!("in the order {}", names.join(", then ")), canvas.theme.tie);
    }
    draw_plain(canvas, area.take_bottom(shown.len()), sliders, shown);
}

fn draw_in_pairs(canvas: &mut Canvas, area: Rect, sliders: &Sliders, all: &[Slider]) {
    let place = |index: usize| {
        let mut row = area.row(index / 2);
        let left = row.take_left(area.cells() / 2);
        if index.is_multiple_of(2) { left } else { row }.skip_columns(1)
    };
    let room = 2 * MOST_ROWS;
    let shown = around_focus(all, sliders.focus, if all.len() > room { room - 1 } else { room });
    for (index, &slider) in shown.iter().enumerate() {
        let mut half = place(index);
        if area.cells() >= 76
            && let Some(kept) = sliders.kept(slider)
        {
            let style = if slider.is_at_default(sliders.controls) { canvas.theme.dim } else { PLAIN };
            canvas.put_right(half.take_right(12), kept + " ", style);
        }
        draw_one(canvas, half, sliders, slider);
    }
    if shown.len() < all.len() {
        canvas.put(place(shown.len()), format!("Tab {} more", all.len() - shown.len()), canvas.theme.tie);
    }
}

/// Paints one slider on the border of a box.
pub fn draw_on_border(canvas: &mut Canvas, mut edge: Rect, sliders: &Sliders, slider: Slider) {
    canvas.put(edge.take_left(1), " ", PLAIN);
    draw_one(canvas, edge, sliders, slider);
}

fn draw_one(canvas: &mut Canvas, area: Rect, sliders: &Sliders, slider: Slider) {
    let theme = canvas.theme;
    let fresh = |style: Style| Style::reset().patch(style);
    let rest = canvas.put(area, sliders.keys(slider) + " ", fresh(theme.accent));
    let rest = canvas.put(
        rest,
        cells::head(&slider.name(sliders.controls, sliders.mask), 18),
        fresh(sliders.name_style(slider)),
    );
    let mut track = canvas.put(rest, " ", fresh(PLAIN));
    let value = slider.shown(sliders.controls);
    canvas.fit(track.take_right(value.len().clamp(4, 9) + 2), format!(" {value:<4} "), fresh(BOLD));
    draw_track(canvas, area, track, sliders, slider);
}

pub fn draw_track(canvas: &mut Canvas, area: Rect, track: Rect, sliders: &Sliders, slider: Slider) {
    let theme = canvas.theme;
    let fresh = |style: Style| Style::reset().patch(style);
    let knob = (slider.position(sliders.controls) * track.cells().saturating_sub(1) as f64).round() as usize;
    let after = canvas.put(track, format!("{}●", "━".repeat(knob)), fresh(theme.accent));
    canvas.put(after, "─".repeat(after.cells()), fresh(theme.faint));
    canvas.target(area, Target::Slider(slider, track));
}

/// Paints one slider on each row, lined up with the columns of the plain view's chart.
fn draw_plain(canvas: &mut Canvas, area: Rect, sliders: &Sliders, shown: &[Slider]) {
    let theme = canvas.theme;
    for (row, &slider) in area.rows().zip(shown) {
        let columns = plain_bars::Columns::of(row);
        if sliders.has_arrows && sliders.focus == slider {
            canvas.put(columns.mark.skip_columns(1), "►", BOLD);
        }
        let after_name = canvas.put(
            columns.label.union(columns.bar),
            cells::head(&slider.name(sliders.controls, sliders.mask), 18),
            sliders.name_style(slider),
        );
        let track = columns.bar.intersection(after_name.skip_columns(1));
        draw_track(canvas, row, track, sliders, slider);
        canvas.put_right(columns.figure, slider.shown(sliders.controls), BOLD);
        let rest = canvas.put(columns.note, format!(" {} ", sliders.keys(slider)), theme.accent);
        if !slider.is_at_default(sliders.controls)
            && let Some(kept) = sliders.kept(slider)
        {
            canvas.fit(rest, kept, PLAIN);
        } else if sliders.focus == slider && slider.keys().is_some() && shown.len() > 1 {
            canvas.put(rest, if sliders.has_arrows { "or ← →" } else { "or - +" }, theme.dim);
        }
    }
}
