//! The chart, pinned charts side by side, and the curves against temperature.

use crate::drawing::{Bar, BarKind, Bars, Body, Panel, Plot, Series};
use crate::sampling::Stage;
use crate::text::format::percent;
use crate::token::Spelling;
use crate::tui::widgets::chart::{BARS, Chart};
use crate::tui::widgets::side_by_side::Column;
use crate::tui::workspace::state::Look;

pub fn bars(chart: &Chart, spelling: &Spelling, look: &Look) -> Bars {
    let rows = chart.rows(BARS + 1);
    let distribution = &chart.distribution;
    let notes = look.row_note.map(|note| chart.notes(note, &rows.ranks)).unwrap_or_default();
    let won =
        |holds: &dyn Fn(usize) -> bool| (!chart.dealt.is_empty()).then(|| format!("won {}", chart.tally_where(holds)));
    let bar = |(index, &rank): (usize, &usize)| {
        let id = chart.token_at(rank);
        let cut = distribution.cut_by(rank);
        let why = cut.map(|stage| match stage {
            Stage::Bias => "banned".into(),
            Stage::Schema => "cut by schema".into(),
            _ => "cut".into(),
        });
        let own = chart.scores().raw_probability(id);
        let is_lowered = distribution.adjustment(id) < 0.0;
        Bar {
            label: spelling.label(id),
            value: distribution.probability(rank),
            figure: percent(distribution.probability(rank)),
            note: won(&|other| other == rank)
                .or(notes.get(index).cloned())
                .or(why)
                .or(is_lowered.then(|| format!("was {}", percent(own))))
                .unwrap_or_default(),
            before: (cut.is_some() || is_lowered).then_some(own),
            kind: match cut {
                Some(_) => BarKind::Cut,
                None if look.watched.is_some() && rank == chart.selected => BarKind::Marked,
                None => BarKind::Plain,
            },
        }
    };
    let group = |label: &str, probability: Option<f64>, holds: &dyn Fn(usize) -> bool| Bar {
        label: label.into(),
        value: probability.unwrap_or(0.0),
        figure: percent(probability),
        note: won(holds).unwrap_or_default(),
        before: None,
        kind: BarKind::Rest,
    };
    let above = rows.above.map(|above| group("those above", above.probability.into(), &|rank| rank <= above.count));
    let label = if chart.unseen_row(rows.rest.count).is_some() { "unseen" } else { "all others" };
    let rest = (rows.rest.count > 0 || label == "unseen")
        .then(|| group(label, rows.rest.probability.into(), &|rank| !rows.counted.contains(&rank)));
    Bars::of(above.into_iter().chain(rows.ranks.iter().enumerate().map(bar)).chain(rest).collect())
}

/// On one scale. `None` until all are scored.
pub fn side_by_side(columns: &[Column], look: &Look) -> Option<Body> {
    let all: Vec<Bars> =
        columns.iter().map(|column| Some(bars(column.chart?, &column.spelling, look))).collect::<Option<_>>()?;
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
