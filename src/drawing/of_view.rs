//! Turns each kind of view into the parts of a slide or a page, such as bar charts, plots and tables.

use super::body::Panel;
use super::map::MapLine;
use super::{Bar, BarKind, Bars, Body, Drawing, Piece, PieceKind, Plot, Series, of_audit, of_runs, of_text};
use crate::analysis::flips::Contender;
use crate::text::format::percent;
use crate::text::in_type;
use crate::view::chart_rows::{ALL_OTHERS, RowKind};
use crate::view::curves::CurvesView;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::grid::Block;
use crate::view::layers::LayersView;
use crate::view::map::MapView;
use crate::view::noise::NoiseView;
use crate::view::passage::{BarPanel, LabelledBar};
use crate::view::pins::{PinCell, PinColumn, PinRow, PinsView};
use crate::view::text::Lead;
use crate::view::watched::{self, WordTable};

/// The maximum number of a model's layers that get a bar of their own, which is as many as fit on a slide.
const MOST_LAYERS: usize = 12;

impl Drawing {
    pub fn of(exhibit: &Exhibit, extent: Extent) -> Self {
        let mut bodies = Vec::new();
        match &exhibit.lead {
            Lead::Tokens { colouring, .. } => bodies.extend(of_text::legend(*colouring)),
            Lead::Words(words) => {
                bodies.extend(words.split('\n').map(|line| Body::Passage(vec![Piece::new(line, PieceKind::Plain)])))
            }
            _ => {}
        }
        bodies.extend(bodies_of(&exhibit.view, extent));
        // Add the appendix, which is the tables and sentences that follow the view, only for a slide. An HTML page
        // renders the appendix separately.
        if extent == Extent::Slide {
            for block in &exhibit.appendix {
                bodies.push(match block {
                    Block::Heading(words) | Block::Words(words) => Body::sentence(words),
                    Block::Table(grid) => Body::Table(grid.clone()),
                });
            }
        }
        Self { text: of_text::lead(&exhibit.lead, extent), bodies, notes: exhibit.notes.clone(), preface: Vec::new() }
    }
}

fn bodies_of(view: &View, extent: Extent) -> Vec<Body> {
    match view {
        View::Text(sentence) => Vec::from_iter(sentence.map(Body::sentence)),
        View::Chart { chart, marks_selection, strip } => [Body::Bars(Bars::of_chart(chart, *marks_selection))]
            .into_iter()
            .chain(strip.clone().map(Body::Strip))
            .collect(),
        View::Words(table) => vec![word_table(table)],
        View::Pins(view) | View::Guesses(view) => vec![pins(view)],
        View::Votes(panel) => vec![shares(panel)],
        View::Curves(view) => vec![curves(view)],
        View::Layers(view) if extent == Extent::Whole => vec![layers(view), Body::Table(view.grid())],
        View::Layers(view) => vec![layers(view)],
        View::Map(view) => vec![map(view)],
        View::Race(view) => of_runs::race(view, extent),
        View::Sweep(view) => vec![of_runs::sweep(view)],
        View::Outputs(view) => of_runs::outputs(view, extent),
        View::Precisions(view) => vec![Body::Table(view.grid())],
        View::Experts(view) => vec![Body::Table(view.grid())],
        View::Noise(view) => vec![noise(view)],
        View::Audit(view) => of_audit::audit(view, extent),
        View::Explain(view) => of_text::passage(&view.passage),
        View::Diff(view) => [of_text::passage(&view.passage), vec![shares(&view.by_gap)]].concat(),
    }
}

/// Shows the chances of the words that the user watches as one bar chart for each word, all on the same scale. With
/// more than `MOST_PANELS` words, it makes a table of numbers instead.
fn word_table(table: &WordTable) -> Body {
    if table.words.len() > MOST_PANELS {
        return Body::Table(watched::grid(table));
    }
    let panel = |(index, word): (usize, &String)| {
        let bar = |(value, chances): &(String, Vec<f64>)| Bar {
            label: value.clone(),
            value: chances[index],
            figure: watched::figure(chances[index]),
            ..Bar::default()
        };
        let bars = Bars { rows: table.rows.iter().map(bar).collect(), axis: table.axis, holds_still: false };
        Panel { heading: word.clone(), body: Body::Bars(bars) }
    };
    Body::Panels(table.words.iter().enumerate().map(panel).collect())
}

const MOST_PANELS: usize = 3;

fn pins(view: &PinsView) -> Body {
    let panel = |(index, column): (usize, &PinColumn)| {
        let bar = |row: &PinRow| match &row.cells[index] {
            PinCell::Token(token) => {
                // Always write the chance as a percentage here. The form "1 in N", which is used elsewhere for tiny
                // chances, is longer and would take width from every bar.
                let bar = Bar {
                    label: in_type(&row.label, None),
                    figure: percent(token.chance),
                    ..Bar::of_row(token, false)
                };
                // When students' guesses are shown beside the model's chances, only the students' bars, in the first
                // column, keep the highlight colour. The model's bars get the plain colour.
                if token.kind == RowKind::Watched && index > 0 { Bar { kind: BarKind::Plain, ..bar } } else { bar }
            }
            PinCell::Absent(why) => {
                Bar { label: in_type(&row.label, None), figure: (*why).into(), kind: BarKind::Cut, ..Bar::default() }
            }
        };
        let rest = column.rest.map(|value| Bar {
            label: ALL_OTHERS.into(),
            value,
            figure: percent(value),
            kind: BarKind::Rest,
            ..Bar::default()
        });
        let bars = Bars { axis: view.axis, ..Bars::of(view.rows.iter().map(bar).chain(rest).collect()) };
        Panel { heading: column.heading.clone(), body: Body::Bars(bars) }
    };
    Body::Panels(view.columns.iter().enumerate().map(panel).collect())
}

fn curves(view: &CurvesView) -> Body {
    let series = |(index, name): (usize, &String)| Series {
        name: name.clone(),
        points: view.points.iter().map(|(temperature, chances)| (*temperature, 100.0 * chances[index])).collect(),
    };
    Body::Plot(Plot {
        series: view.names.iter().enumerate().map(series).collect(),
        across: "temperature",
        ticks: (0..=4).map(|quarter| view.hottest * f64::from(quarter) / 4.0).collect(),
        top: 100.0,
        unit: "%",
        marker: Some(view.now),
        level: None,
    })
}

fn layers(view: &LayersView) -> Body {
    let count = view.layers.len();
    let bar = |index: usize| {
        let best = &view.layers[index].tokens[0];
        Bar {
            label: best.label.clone(),
            value: best.chance,
            figure: percent(best.chance),
            note: format!("layer {}", index + 1),
            kind: if best.contender == Some(0) { BarKind::Plain } else { BarKind::Rest },
            ..Bar::default()
        }
    };
    let mut rows: Vec<Bar> = (0..count).rev().step_by(count.div_ceil(MOST_LAYERS).max(1)).map(bar).collect();
    rows.reverse();
    let series = |(index, name): (usize, &String)| Series {
        name: name.clone(),
        points: (1..).map(f64::from).zip(view.layers.iter().map(|layer| 100.0 * layer.chances[index])).collect(),
    };
    let plot = Plot {
        series: view.contenders.iter().enumerate().map(series).collect(),
        across: "layer",
        ticks: [1, count.div_ceil(3), 2 * count / 3, count].map(|layer| layer as f64).into(),
        top: (100.0 * view.top).round(),
        unit: "%",
        ..Plot::default()
    };
    Body::Panels(vec![
        Panel { heading: "The best token after each layer".into(), body: Body::Bars(Bars::of(rows)) },
        Panel { heading: "The final contenders".into(), body: Body::Plot(plot) },
    ])
}

fn map(view: &MapView) -> Body {
    let kept: Vec<usize> = (0..view.branches.len()).filter(|&index| view.branches[index].is_needed).collect();
    let branch = |&index: &usize| {
        let branch = &view.branches[index];
        let mut texts = branch.tokens.iter().map(|token| &token.text[..]);
        let name = if index > 0 { texts.next().unwrap_or_default().trim_start() } else { "" };
        let ellipsis = if index == 0 && view.skips_start { "…" } else { "" };
        MapLine {
            parent: branch.parent.and_then(|parent| kept.binary_search(&parent).ok()),
            name: if branch.has_twin { format!("␣{name}") } else { name.into() },
            rest: ellipsis.to_owned() + &texts.collect::<String>(),
            chance: branch.chance,
            chance_in_words: branch.chance_in_words(),
            is_cut: branch.is_cut,
            is_greedy: index > 0 && branch.is_greedy,
            answer: branch.answer.clone(),
            has_other_answer: branch.has_other_answer,
            decides: branch.decides,
        }
    };
    Body::Map(kept.iter().map(branch).collect())
}

fn noise(view: &NoiseView) -> Body {
    let bar = |(label, contender): &(String, Contender)| Bar {
        label: label.clone(),
        value: contender.predicted,
        figure: percent(contender.predicted),
        ..Bar::default()
    };
    let bars = Bars::of(view.contenders.iter().take(5).map(bar).collect());
    let mut panels = vec![Panel { heading: "How often each comes first".into(), body: Body::Bars(bars) }];
    if view.changes.len() > 1 {
        let points = (1..).map(f64::from).zip(view.changes.iter().map(|change| 100.0 * change.chance)).collect();
        let plot = Plot {
            series: vec![Series { name: String::new(), points }],
            across: "token",
            ticks: vec![1.0, view.changes.len() as f64],
            top: 100.0,
            unit: "%",
            ..Plot::default()
        };
        panels.push(Panel { heading: "Chance that the reply has changed".into(), body: Body::Plot(plot) });
    }
    Body::Panels(panels)
}

/// Turns `panel` into a titled bar chart of fractions, on a scale from 0 to 1.
fn shares(panel: &BarPanel) -> Body {
    let bar = |bar: &LabelledBar| Bar {
        label: bar.name.clone(),
        value: bar.length,
        figure: bar.figure.clone(),
        note: bar.note.text.clone(),
        ..Bar::default()
    };
    let bars = Bars { axis: 1.0, ..Bars::of(panel.bars.iter().map(bar).collect()) };
    Body::Panels(vec![Panel { heading: panel.title.clone(), body: Body::Bars(bars) }])
}
