//! The chart, pinned charts side by side, and the curves against temperature.

use crate::drawing::{Bars, Body, Panel, Plot, Series};

use crate::analysis::watch::WordChance;
use crate::token::Spelling;
use crate::tui::widgets::side_by_side::Column;
use crate::tui::workspace::state::Look;
use crate::view::chart::{BARS, Chart, Marker};
use crate::view::chart_rows::{ChartView, Showing};

pub fn bars(chart: &Chart, spelling: &Spelling, look: &Look, watched: &[WordChance]) -> Bars {
    let showing = Showing { room: BARS + 1 + watched.len(), marker: Marker::Hidden, note: look.row_note, watched };
    Bars::of_chart(&ChartView::of(chart, spelling, showing), look.watched.is_some())
}

/// On one scale. `None` until all are scored.
pub fn side_by_side(columns: &[Column], look: &Look) -> Option<Body> {
    let all: Vec<Bars> =
        columns.iter().map(|column| Some(bars(column.chart?, &column.spelling, look, &[]))).collect::<Option<_>>()?;
    let axis = all.iter().map(|bars| bars.axis).fold(0.0, f64::max);
    let panel = |(column, bars): (&Column, Bars)| {
        let heading = column.heading();
        let heading = heading.split_once(": ").map_or(&heading[..], |(_, what)| what).into();
        Panel { heading, body: Body::Bars(Bars { axis, ..bars }) }
    };
    Some(Body::Panels(columns.iter().zip(all).map(panel).collect()))
}

pub fn curves(chart: &Chart, spelling: &Spelling) -> Body {
    let scores = chart.distribution.ranking();
    let now = chart.settings.sampling.temperature();
    let hottest = if now > 2.0 { 10.0 } else { 2.0 };
    let temperatures: Vec<f64> =
        (0..=100).map(|step| (hottest * f64::from(step) / 100.0).max(f64::MIN_POSITIVE)).collect();
    let totals = scores.total_weights(&temperatures);
    let series = |&id| {
        let share = |(&temperature, total): (&f64, &f64)| {
            (temperature, 100.0 * (-scores.behind(id) / temperature).exp() / total)
        };
        Series { name: spelling.label(id), points: temperatures.iter().zip(&totals).map(share).collect() }
    };
    Body::Plot(Plot {
        series: scores.top(3).iter().map(series).collect(),
        across: "temperature",
        ticks: (0..=4).map(|quarter| hottest * f64::from(quarter) / 4.0).collect(),
        top: 100.0,
        unit: "%",
        marker: Some(now),
        level: None,
    })
}
