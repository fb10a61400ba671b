//! The best token after each layer, beside the curves of the final contenders.

use crate::analysis::layers::Lens;
use crate::drawing::{Bar, BarKind, Bars, Body, Panel, Plot, Series};
use crate::text::format::percent;
use crate::token::Spelling;

const MOST_ROWS: usize = 12;

pub fn layers(lens: &Lens, spelling: &Spelling) -> Body {
    let ids = lens.contenders(3);
    let count = lens.layers.len();
    let every = count.div_ceil(MOST_ROWS).max(1);
    let bar = |index: usize| {
        let scores = &lens.layers[index].scores;
        let best = scores.at_rank(1);
        let value = scores.raw_probability(best);
        let kind = if ids.first() == Some(&best) { BarKind::Plain } else { BarKind::Rest };
        Bar {
            label: spelling.label(best),
            value,
            figure: percent(value),
            note: format!("layer {}", index + 1),
            before: None,
            steps: None,
            kind,
        }
    };
    let mut rows: Vec<Bar> = (0..count).rev().step_by(every).map(bar).collect();
    rows.reverse();
    let series = |&id| {
        let chances = lens.layers.iter().map(|layer| 100.0 * layer.scores.raw_probability(id));
        Series { name: spelling.label(id), points: (1..).map(f64::from).zip(chances).collect() }
    };
    let series: Vec<Series> = ids.iter().map(series).collect();
    let highest = series.iter().flat_map(|series| &series.points).map(|&(_, chance)| chance).fold(1.0, f64::max);
    let plot = Plot {
        series,
        across: "layer",
        ticks: [1, count.div_ceil(3), 2 * count / 3, count].map(|layer| layer as f64).into(),
        top: (highest / 20.0).ceil() * 20.0,
        unit: "%",
        ..Plot::default()
    };
    Body::Panels(vec![
        Panel { heading: "The best token after each layer".into(), body: Body::Bars(Bars::of(rows)) },
        Panel { heading: "The final contenders".into(), body: Body::Plot(plot) },
    ])
}
