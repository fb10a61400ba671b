//! Repetition and surprise at each value of a setting, as bars, with the user's own text as a line across them.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::theme::{BOLD, PLAIN};
use super::timeline;
use crate::analysis::compare;
use crate::analysis::runs::Run;
use crate::analysis::sweep::{Point, Swept};
use crate::report::compare::surprise;
use crate::text::format::{UNKNOWN, decimal};

pub struct SweepView<'a> {
    pub swept: Swept,
    /// Those that are done.
    pub points: Vec<Point>,
    pub yours: Option<&'a Run>,
    /// Where the slider stands.
    pub now: f64,
}

/// One of the two figures of a point.
pub struct Measure {
    pub title: &'static str,
    pub of_point: fn(&Point) -> Option<f64>,
    pub of_run: fn(&Run) -> Option<f64>,
    /// The axis ends at a multiple of this.
    step: f64,
    decimals: usize,
}

pub const REPETITION: Measure = Measure {
    title: "Repetition, %",
    of_point: |point| Some(100.0 * point.repetition),
    of_run: |run| Some(100.0 * compare::repetition(&run.ids())),
    step: 20.0,
    decimals: 0,
};
pub const SURPRISE: Measure = Measure {
    title: "Surprise, bits a token",
    of_point: |point| surprise(point.mean_log_probability),
    of_run: |run| surprise(compare::mean_log_probability(run)),
    step: 4.0,
    decimals: 1,
};

impl SweepView<'_> {
    pub fn draw(&self, canvas: &mut Canvas, mut area: Rect) {
        let mut left = area.take_left(area.cells() / 2);
        left.take_right(2);
        self.plot(canvas, left, &REPETITION, canvas.theme.tie.not_bold());
        self.plot(canvas, area, &SURPRISE, canvas.theme.bar[0]);
    }

    /// Where the upright axis ends.
    pub fn top(&self, measure: &Measure) -> f64 {
        let figures = self.points.iter().filter_map(measure.of_point).chain(self.yours.and_then(measure.of_run));
        (figures.fold(1.0, f64::max) / measure.step).ceil() * measure.step
    }

    fn plot(&self, canvas: &mut Canvas, mut area: Rect, measure: &Measure, ink: Style) {
        let theme = canvas.theme;
        let values = self.swept.values();
        let yours = self.yours.and_then(measure.of_run);
        canvas.put(area.take_top(1), measure.title, BOLD);
        let rest = canvas.put(area.take_bottom(1), self.swept.stage().name(), theme.dim);
        if let Some(yours) = yours {
            canvas.spans_right(rest, vec![span(format!("╌ yours {} ", decimal(yours, measure.decimals)), theme.drawn)]);
        }
        let ticks = area.take_bottom(1);
        let pitch = (area.cells() / values.len()).clamp(1, 8);
        let cell = |area: Rect, index: usize| area.skip_columns(index * pitch).take_left((pitch - 1).max(1));
        let nearest =
            (0..values.len()).min_by(|&a, &b| (values[a] - self.now).abs().total_cmp(&(values[b] - self.now).abs()));
        let every = if pitch >= 5 { 1 } else { 4_usize.div_ceil(pitch).max(2) };
        for index in (0..values.len()).step_by(every) {
            let style = if Some(index) == nearest && values[index] == self.now { theme.accent } else { PLAIN };
            canvas.put(ticks.skip_columns(index * pitch), values[index].to_string(), style);
        }

        let top = self.top(measure);
        // The top row is for the figure over the tallest bar.
        let whole = area;
        area.take_top(1);
        let Some(last_row) = area.lines().checked_sub(1) else { return };
        let rows_up = |figure: f64| figure / top * area.lines() as f64;
        for (index, &value) in values.iter().enumerate() {
            // An empty place would read as zero.
            let Some(point) = self.points.iter().find(|point| point.value == value) else {
                canvas.put(cell(area, index).row(last_row), "…", theme.dim);
                continue;
            };
            let Some(figure) = (measure.of_point)(point) else {
                canvas.put(cell(area, index).row(last_row), UNKNOWN, theme.dim);
                continue;
            };
            timeline::column(canvas, cell(area, index), figure / top, ink);
            let above = area.lines().saturating_sub(rows_up(figure).ceil() as usize);
            let label = [measure.decimals, 0]
                .map(|decimals| decimal(figure, decimals))
                .into_iter()
                .find(|label| label.len() < pitch);
            canvas.put(cell(whole, index).row(above), label.unwrap_or_default(), PLAIN);
        }
        if let Some(yours) = yours {
            let row = area.row(last_row.saturating_sub(rows_up(yours) as usize)).take_left(pitch * values.len());
            for gap in row.columns().filter(|gap| canvas.buffer[gap.as_position()].symbol() == " ").collect::<Vec<_>>()
            {
                canvas.put(gap, "╌", theme.drawn);
            }
        }
    }
}
