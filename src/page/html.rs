//! Defines a page and its sections, and renders them as one HTML file.

use anyhow::Result;
use serde_json::{Value, json};

use super::live_chart::{self, LiveChart};
use super::recording::{self, Recording};
use super::{audit, markup, parts};
use crate::drawing::Drawing;
use crate::sampling::{Sampling, Stage};
use crate::scorer::Engine;
use crate::text::in_type;
use crate::view::exhibit::{Exhibit, Extent, View};

const TEMPLATE: &str = include_str!("../../assets/page/page.html");
const MODULES: [&str; 3] = [
    include_str!("../../assets/page/recording.js"),
    include_str!("../../assets/page/worksheet.js"),
    include_str!("../../assets/page/page.js"),
];

/// The content of one HTML page. In all its strings, control characters are already escaped and offensive words masked.
#[derive(Default)]
pub struct Page {
    pub title: String,
    /// The code of the page's language, such as `de`. `None` means English.
    pub language: Option<String>,
    pub summary: String,
    pub sections: Vec<Section>,
    pub recap: Vec<String>,
    /// The title of the lesson that follows this page's lesson, if there is one.
    pub next: Option<String>,
}

pub struct Section {
    pub heading: String,
    pub say: String,
    pub shown: Shown,
    /// Whether the reader is asked to write a short answer.
    pub is_written: bool,
    pub choices: Vec<String>,
    /// What this section of the page reveals once the reader has answered its question or done its exercise. It is
    /// `None` if there is nothing to reveal.
    pub answer: Option<Answer>,
    /// Whether the chart in this section of the page continues the text that the reader generated in the previous
    /// section.
    pub continues: bool,
}

pub struct Answer {
    /// The index of the correct choice among the `choices` of the section's multiple-choice question, or `None` if no
    /// choice counts as correct.
    pub right: Option<usize>,
    pub then: Vec<ThenPart>,
    pub shown: Shown,
    pub task: Option<Task>,
}

pub enum ThenPart {
    Words(String),
    /// A value in the explanation of an answer that depends on the reader's own draws, so the page's JavaScript fills
    /// it in. `name` says which value it is, such as a token's chance, and `rank` says which token it is about.
    /// `recorded` is shown until the value is filled in.
    Figure {
        name: &'static str,
        rank: usize,
        recorded: String,
    },
}

/// An exercise that the reader is asked to do with the interactive chart in one section of a page, such as moving a
/// slider or drawing tokens.
pub struct Task {
    /// The sampling stages whose sliders the reader must move in this exercise.
    pub moved: Vec<Stage>,
    /// The values that all the sliders have once the reader has done the exercise.
    pub sampling: Sampling,
    /// The number of tokens that the reader must add after the prompt, or `None` if the exercise doesn't ask for any.
    pub length: Option<u8>,
    pub deal: bool,
}

pub enum Shown {
    Live(Box<LiveChart>),
    Recorded(Box<Exhibit>),
}

impl Section {
    /// Makes a section of a page that only shows something, and has no question or exercise for the reader.
    pub fn of(heading: &str, say: &str, shown: Shown) -> Self {
        Self {
            heading: heading.into(),
            say: say.into(),
            shown,
            is_written: false,
            choices: Vec::new(),
            answer: None,
            continues: false,
        }
    }

    /// Returns the values that the HTML template needs to render this section. The section's interactive charts are
    /// appended to `charts`.
    fn context<'a>(&'a self, charts: &mut Vec<&'a LiveChart>) -> Value {
        let part = |part: &ThenPart| match part {
            ThenPart::Words(words) => markup::text(words),
            ThenPart::Figure { name, rank, recorded } => {
                format!("<span data-figure=\"{name}\" data-rank=\"{rank}\">{}</span>", markup::text(recorded))
            }
        };
        let answer = self.answer.as_ref();
        let choices: Vec<String> = self.choices.iter().map(|choice| in_type(choice, None)).collect();
        json!({
            "heading": self.heading,
            "say": in_type(&self.say, None),
            "is_written": self.is_written,
            "choices": choices,
            "answer": answer.and_then(|answer| choices.get(answer.right?)),
            "is_task": answer.is_some_and(|answer| answer.task.is_some()),
            "then": answer.map(|answer| answer.then.iter().map(part).collect::<String>()),
            "before": self.shown.html(charts, true),
            // After an exercise, the reader carries on in the interactive chart that the exercise used. The chart that
            // shows the exercise's result is therefore static, and is only for a browser that doesn't run JavaScript.
            "after": answer.map(|answer| answer.shown.html(charts, answer.task.is_none())),
        })
    }

    /// Returns the JSON that the page's JavaScript needs for this section: the correct choice, the reader's exercise,
    /// and whether the chart continues the text of the previous section's chart.
    fn data(&self) -> Value {
        let task = |Task { moved, sampling, length, deal }: &Task| {
            let stages = if moved.is_empty() { json!([]) } else { live_chart::stages(sampling) };
            let moved: Vec<&str> = moved.iter().map(|stage| stage.definition().field).collect();
            json!({ "stages": stages, "moved": moved, "length": length, "deal": deal })
        };
        let answer = self.answer.as_ref();
        json!({ "answer": answer.and_then(|answer| answer.right), "task": answer.and_then(|answer| answer.task.as_ref()).map(task), "continues": self.continues })
    }
}

impl Shown {
    fn html<'a>(&'a self, charts: &mut Vec<&'a LiveChart>, may_be_live: bool) -> String {
        match self {
            Self::Live(chart) if may_be_live => {
                charts.push(chart);
                chart.figure(Some(charts.len() - 1))
            }
            Self::Live(chart) => chart.figure(None),
            Self::Recorded(exhibit) => {
                let rows = if let View::Audit(view) = &exhibit.view { audit::rows(view) } else { String::new() };
                markup::figure(&Drawing::of(exhibit, Extent::Whole), "Recorded figure")
                    + &markup::blocks(&exhibit.appendix)
                    + &rows
            }
        }
    }
}

impl Page {
    /// Runs the model to record the scores that the page's interactive charts need, and returns the whole HTML file.
    /// `report` is called with the progress, from 0 to 1.
    pub fn html(&self, engine: &mut Engine, report: &dyn Fn(f64)) -> Result<String> {
        let mut charts = Vec::new();
        let sections: Vec<Value> = self.sections.iter().map(|section| section.context(&mut charts)).collect();
        let recording = Recording::make(&charts, engine, report)?;
        let chart = |(chart, &start): (&&LiveChart, &usize)| {
            let mut data = chart.data();
            (data["start"], data["draws"]) = (json!(start), json!(recording::draws(chart)));
            data
        };
        let questions: Vec<_> = self.sections.iter().map(|section| (&section.say, &section.choices)).collect();
        let data = json!({
            "key": format!("neartie {:x}", xxhash_rust::xxh3::xxh3_64(format!("{} {questions:?}", self.title).as_bytes())),
            "wording": live_chart::wording(),
            "steps": self.sections.iter().map(Section::data).collect::<Vec<_>>(),
            "charts": charts.iter().zip(&recording.starts).map(chart).collect::<Vec<_>>(),
            "places": recording.places,
        });
        let context = json!({
            "head": parts::head("'none'"),
            "language": self.language.as_deref().unwrap_or("en"),
            "title": in_type(&self.title, None),
            "summary": in_type(&self.summary, None),
            "recap": self.recap.iter().map(|point| in_type(point, None)).collect::<Vec<_>>(),
            "next": self.next,
            "sections": sections,
            "asks": self.sections.iter().any(|section| section.is_written || !section.choices.is_empty()),
            "has_answers": self.sections.iter().any(|section| section.answer.is_some()),
            "has_charts": !charts.is_empty(),
            "script": parts::script(&MODULES),
            "data": parts::data(&data),
        });
        parts::render(TEMPLATE, &context)
    }
}
