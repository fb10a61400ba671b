//! A page's parts, and the file that they become.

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

/// All its words are safe to show, and masked.
#[derive(Default)]
pub struct Page {
    pub title: String,
    /// The code of its language, if that isn't English.
    pub language: Option<String>,
    pub summary: String,
    pub sections: Vec<Section>,
    pub recap: Vec<String>,
    /// The title of the lesson that follows.
    pub next: Option<String>,
}

pub struct Section {
    pub heading: String,
    pub say: String,
    pub shown: Shown,
    /// Whether the reader is asked to write a short answer.
    pub is_written: bool,
    pub choices: Vec<String>,
    /// What follows once the reader has answered, or has done what was asked.
    pub answer: Option<Answer>,
    /// Whether its chart goes on from the text that the reader has drawn in the section before.
    pub continues: bool,
}

pub struct Answer {
    /// The right one among the choices, if there is one.
    pub right: Option<usize>,
    pub then: Vec<ThenPart>,
    pub shown: Shown,
    pub task: Option<Task>,
}

pub enum ThenPart {
    Words(String),
    /// A figure that depends on the reader's draws. The script knows it by its name, and the rank of its token.
    Figure {
        name: &'static str,
        rank: usize,
        recorded: String,
    },
}

/// What the reader is asked to do on the section's live chart.
pub struct Task {
    /// The sliders that are to be moved.
    pub moved: Vec<Stage>,
    /// Where all the sliders stand once it is done.
    pub sampling: Sampling,
    /// How many tokens must follow the prompt.
    pub length: Option<u8>,
    pub deal: bool,
}

pub enum Shown {
    Live(Box<LiveChart>),
    Recorded(Box<Exhibit>),
}

impl Section {
    /// A section that asks nothing.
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

    /// What the template needs. Its live charts join `charts`.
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
            // A task goes on in the reader's own chart, so the recorded one is only for a page without its script.
            "after": answer.map(|answer| answer.shown.html(charts, answer.task.is_none())),
        })
    }

    /// What the script needs.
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
    /// Records what its live charts need, and writes the file.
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
