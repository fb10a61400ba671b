//! Lessons: TOML scripts that set the scene for the real views. docs/lessons.md describes the format.

mod figure;
mod scene;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;

pub use self::figure::{Figure, Part, Script, TokenFigure, Which};
pub use self::scene::{Scene, Subject, prompt_set};
use crate::limits;
use crate::model::ModelSpec;
use crate::text::{fields, files};

const BUILT_IN: [(&str, &str); 9] = [
    ("temperature", include_str!("../../assets/lessons/temperature.toml")),
    ("filters", include_str!("../../assets/lessons/filters.toml")),
    ("greedy", include_str!("../../assets/lessons/greedy.toml")),
    ("ties", include_str!("../../assets/lessons/ties.toml")),
    ("determinism", include_str!("../../assets/lessons/determinism.toml")),
    ("chat", include_str!("../../assets/lessons/chat.toml")),
    ("fragile", include_str!("../../assets/lessons/fragile.toml")),
    ("loop", include_str!("../../assets/lessons/loop.toml")),
    ("layers", include_str!("../../assets/lessons/layers.toml")),
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    pub title: String,
    #[serde(default)]
    pub summary: String,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    #[serde(default)]
    pub set: Scene,
    pub say: Script,
    /// What the learner is asked to bring about.
    #[serde(rename = "try")]
    pub goal: Option<Scene>,
    /// Replaces `say` once the goal is met, or on Enter if there is none.
    pub then: Option<Script>,
}

impl Lesson {
    pub fn built_in() -> Vec<Self> {
        BUILT_IN.iter().map(|(_, text)| Self::parse(text).expect("a test reads every built-in lesson")).collect()
    }

    /// A built-in lesson by its name, or a file.
    pub fn find(name: &Path) -> Result<Self> {
        if let Some((_, text)) = BUILT_IN.iter().find(|(built_in, _)| Path::new(built_in) == name) {
            return Self::parse(text);
        }
        if !name.exists() && name.extension().is_none() && name != Path::new("-") {
            bail!(
                "there is no lesson {}; give a TOML file or one of: {}",
                name.display(),
                BUILT_IN.map(|(name, _)| name).join(", ")
            );
        }
        Self::parse(&files::read_text(name, limits::LESSON_BYTES)?)
            .map_err(|error| anyhow!("{}, {error}", name.display()))
    }

    /// Those that it names.
    pub fn models(&self) -> impl Iterator<Item = &ModelSpec> {
        let scenes = self.steps.iter().flat_map(|step| [&step.set].into_iter().chain(&step.goal));
        scenes
            .flat_map(|scene| [scene].into_iter().chain(scene.pin.as_deref()))
            .filter_map(|scene| scene.model.as_ref())
    }

    pub fn parse(text: &str) -> Result<Self> {
        let lesson: Self = fields::from_toml(text)?;
        anyhow::ensure!(!lesson.steps.is_empty(), "line 1: a lesson needs at least one [[step]]");
        Ok(lesson)
    }
}

/// A prompt for the picker, with what it shows.
#[derive(Clone, Debug, Deserialize)]
pub struct Example {
    pub prompt: String,
    pub shows: String,
}

pub fn examples() -> Vec<Example> {
    #[derive(Deserialize)]
    struct File {
        example: Vec<Example>,
    }
    toml::from_str::<File>(include_str!("../../assets/examples.toml")).expect("a test reads the examples").example
}
