//! Builds the view of a sweep, which samples runs at several values of one setting. It shows how repetitive and how
//! surprising the runs are at each value, and the same measures for a continuation that the user wrote.

use super::grid::Grid;
use super::race_words::surprise;
use crate::analysis::compare;
use crate::analysis::runs::Run;
use crate::analysis::sweep::{Point, Swept};
use crate::text::format::{self, counted};

#[derive(Clone, Copy)]
pub enum SweptValue {
    /// There is no measurement yet, because the sweep's runs at this value of the setting haven't finished.
    Pending,
    /// The runs' surprise can't be computed at this value of the setting, because a server didn't show the
    /// log-probabilities that it needs.
    Unknown,
    Known(f64),
}

/// One of the two quantities, repetition or surprise, that are measured for the runs at each value of a setting.
pub struct SweptFigure {
    pub title: &'static str,
    pub decimals: usize,
    /// The runs' repetition or surprise at each value of the setting that the sweep varies, in the order of
    /// `SweepView::values`.
    pub readings: Vec<SweptValue>,
    pub yours: Option<f64>,
    /// The value at the top of the plot's vertical axis.
    pub top: f64,
}

pub struct SweepView {
    pub setting: &'static str,
    pub values: &'static [f64],
    /// The current value of the setting that is being varied.
    pub now: f64,
    /// The view's title, which says how many runs are sampled at each value of the setting.
    pub title: String,
    pub repetition: SweptFigure,
    pub surprise: SweptFigure,
}

impl SweepView {
    /// Makes the view of the runs at several values of the setting `swept`. `points` has the results for the values
    /// whose runs have finished.
    pub fn of(swept: Swept, runs: usize, points: &[Point], yours: Option<&Run>, now: f64) -> Self {
        // The closure `measure` collects one quantity, the runs' repetition or their surprise, at every value of the
        // setting. The top of the quantity's plot is rounded up to a multiple of `step`.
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
