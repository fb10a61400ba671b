//! A page's parts, and the file that they become.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde::Serialize;
use serde_json::{Value, json};
use strum::VariantArray;

use super::recording::{LiveChart, Recording};
use crate::drawing::{Drawing, Ink, PageFigure, Palette};
use crate::sampling::Stage;
use crate::scorer::Engine;
use crate::view::chart_rows::{NEAR_TIE, why_cut};
use crate::view::grid::{Block, Grid};

const TEMPLATE: &str = include_str!("../../assets/page/page.html");
const STYLE: &str = include_str!("../../assets/page/page.css");
const SCRIPT: &str = include_str!("../../assets/page/page.js");
/// A figure is laid out twice, at so many ems, and the style sheet shows the one that suits the window.
const WIDTHS: [(f64, &str); 2] = [(44.0, "wide"), (22.0, "narrow")];

/// All its words are safe to show, and masked.
#[derive(Clone, Default)]
pub struct Page {
    pub title: String,
    pub summary: String,
    pub sections: Vec<Section>,
    pub recap: Vec<String>,
    /// The title of the lesson that follows.
    pub next: Option<String>,
}

#[derive(Clone, Default)]
pub struct Section {
    pub heading: String,
    pub say: String,
    pub before: Option<View>,
    /// Whether the reader is asked to write a short answer.
    pub is_written: bool,
    pub choices: Vec<String>,
    pub answer: Option<usize>,
    /// These two take the place of the view before, once the reader has answered or asked.
    pub then: Option<String>,
    pub after: Option<View>,
    pub blocks: Vec<Block>,
}

#[derive(Clone)]
pub enum View {
    Live(Box<LiveChart>),
    Recorded(Drawing),
}

#[derive(Serialize)]
struct ShownView {
    svg: String,
    words: String,
    caption: String,
    /// Its index among the live charts.
    chart: Option<usize>,
    /// The text above a live chart.
    prompt: Option<String>,
}

impl Page {
    /// Records what its live charts need.
    pub fn html(&self, engine: &mut Engine, report: &dyn Fn(f64)) -> Result<String> {
        let mut charts = Vec::new();
        let mut sections = Vec::new();
        for section in &self.sections {
            let [before, after] =
                [&section.before, &section.after].map(|view| view.as_ref().map(|view| show(view, &mut charts)));
            let Section { heading, say, choices, answer, then, .. } = section;
            sections.push(json!({
                "heading": heading, "say": say, "is_written": section.is_written, "choices": choices, "answer": answer, "then": then,
                "before": before, "after": after, "blocks": section.blocks.iter().map(block).collect::<Vec<_>>(),
            }));
        }
        let recording = Recording::make(&charts, engine, report)?;
        let questions: Vec<_> = self.sections.iter().map(|section| (&section.say, &section.choices)).collect();
        let data = json!({
            "key": format!("neartie {:x}", xxhash_rust::xxh3::xxh3_64(format!("{} {questions:?}", self.title).as_bytes())),
            "nearTie": NEAR_TIE,
            "sliders": Stage::BASIC.map(slider),
            "charts": charts.iter().zip(&recording.starts).map(|(chart, &start)| chart_data(chart, start)).collect::<Vec<_>>(),
            "places": recording.places,
        });
        let context = json!({
            "title": self.title, "summary": self.summary, "recap": self.recap, "next": self.next,
            "sections": sections,
            "asks": self.sections.iter().any(|section| section.is_written || !section.choices.is_empty()),
            "has_charts": !charts.is_empty(),
            "light": colours(Palette::Light), "dark": colours(Palette::Dark), "style": STYLE, "script": SCRIPT,
            // No text in it can close its element.
            "data": data.to_string().replace('<', "\\u003c"),
        });
        let mut environment = Environment::new();
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        Ok(environment.render_str(TEMPLATE, Serde(&context))?)
    }
}

fn show<'a>(view: &'a View, charts: &mut Vec<&'a LiveChart>) -> ShownView {
    let (drawing, chart) = match view {
        View::Recorded(drawing) => (drawing, None),
        View::Live(chart) => {
            charts.push(chart);
            (&chart.drawing, Some(charts.len() - 1))
        }
    };
    let PageFigure { svg, words, caption } = drawing.for_page(&WIDTHS);
    let prompt = chart.map(|chart| charts[chart].prompt());
    ShownView { svg, words, caption, chart, prompt }
}

fn block(block: &Block) -> Value {
    let table = |grid: &Grid| {
        let columns: Vec<Value> =
            grid.columns().map(|(name, is_number)| json!({ "name": name, "is_number": is_number })).collect();
        json!({ "columns": columns, "rows": grid.rows })
    };
    match block {
        Block::Heading(words) => json!({ "heading": words }),
        Block::Words(words) => json!({ "words": words }),
        Block::Table(grid) => table(grid),
    }
}

fn slider(stage: Stage) -> Value {
    let definition = stage.definition();
    let notches: Vec<f64> = (definition.notches)()
        .into_iter()
        .map(|notch| if notch.is_finite() { notch } else { definition.off })
        .collect();
    json!({ "field": definition.field, "name": stage.name(), "off": definition.off, "notches": notches, "whyCut": why_cut(stage) })
}

fn chart_data(chart: &LiveChart, start: usize) -> Value {
    let sampling = &chart.settings.sampling;
    let stages = sampling.order.stages().into_iter().filter(|stage| stage.is_basic());
    json!({
        "start": start,
        "stages": stages.map(|stage| json!([stage.definition().field, sampling.get(stage)])).collect::<Vec<_>>(),
        "draws": chart.draws(),
        "axis": chart.axis,
        "tieGap": chart.settings.tie_gap,
        "showsScores": chart.shows_scores,
        "dealt": chart.dealt,
    })
}

/// As the style sheet's variables.
fn colours(palette: Palette) -> String {
    Ink::VARIANTS.iter().map(|&ink| format!("--{}: {};", <&str>::from(ink), palette.colour(ink))).collect()
}
