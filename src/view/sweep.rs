//! Repetition and surprise at each value of a setting, with those of the user's own text beside them.

use super::grid::Grid;
use super::race_words::surprise;
use crate::analysis::compare;
use crate::analysis::runs::Run;
use crate::analysis::sweep::{Point, Swept};
use crate::text::format::{self, counted};

#[derive(Clone, Copy)]
pub enum SweptValue {
    /// The runs at this value haven't ended yet.
    Pending,
    /// A server didn't show the figures.
    Unknown,
    Known(f64),
}

/// One of the two things that are measured at each value.
pub struct SweptFigure {
    pub title: &'static str,
    pub decimals: usize,
    /// The reading at each value of the setting.
    pub readings: Vec<SweptValue>,
    pub yours: Option<f64>,
    /// The value at which the scale ends.
    pub top: f64,
}

pub struct SweepView {
    pub setting: &'static str,
    pub values: &'static [f64],
    /// The value at which the setting's slider stands.
    pub now: f64,
    /// Says how many runs each value has.
    pub title: String,
    pub repetition: SweptFigure,
    pub surprise: SweptFigure,
}

impl SweepView {
    /// Makes the view of a sweep. `points` has the values whose runs are done.
    pub fn of(swept: Swept, runs: usize, points: &[Point], yours: Option<&Run>, now: f64) -> Self {
        // The scale ends at a multiple of `step`.
        let measure = |title, decimals, step: f64, of_point: fn(&Point) -> Option<f64>, yours: Option<f64>| {
            let reading = |value: &f64| match points.iter().find(|point| point.value == *value) {
                Some(point) => of_point(point).map_or(SweptValue::Unknown, SweptValue::Known),
                None => SweptValue::Pending,
            };
            let highest = points.iter().filter_map(of_point).chain(yours).fold(1.0, f64::max);
            let readings = swept.values().iter().map(reading).collect();
            SweptFigure { title, decimals, readings, yours, top: (highest / step).ceil() * step }
        };
        let own_repetition = yours.map(|run| 100.0 * compare::repetition(&run.ids()));
        let own_surprise = yours.and_then(|run| surprise(compare::mean_log_probability(run)));
        Self {
            setting: swept.stage().name(),
            values: swept.values(),
            now,
            title: format!("{} at each {}", counted(runs, "sampled run"), swept.stage().name()),
            repetition: measure("Repetition, %", 0, 20.0, |point| Some(100.0 * point.repetition), own_repetition),
            surprise: measure(
                "Surprise, bits a token",
                1,
                4.0,
                |point| surprise(point.mean_log_probability),
                own_surprise,
            ),
        }
    }

    pub fn grid(&self) -> Grid {
        let cell = |measure: &SweptFigure, index: usize| match measure.readings[index] {
            SweptValue::Pending => String::new(),
            SweptValue::Unknown => format::UNKNOWN.into(),
            SweptValue::Known(figure) => format::decimal(figure, 1),
        };
        let row = |(index, value): (usize, &f64)| {
            [value.to_string(), cell(&self.repetition, index), cell(&self.surprise, index)]
        };
        let [repetition, surprise] = [&self.repetition, &self.surprise].map(|measure| format!(">{}", measure.title));
        Grid::new([self.setting, &repetition, &surprise], self.values.iter().enumerate().map(row))
    }
}
