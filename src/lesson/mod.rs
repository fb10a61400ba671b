//! Reads lessons. A lesson is a TOML file of steps, each of which sets up one of the program's ordinary views and says
//! something about it. docs/lessons.md describes the format.

mod figure;
mod scene;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use toml::Spanned;

use crate::backend::ModelSpec;
use crate::limits;
use crate::text::{fields, files};

pub use self::figure::{Figure, Part, Script, TokenFigure, Which};
pub use self::scene::{Scene, Topic, prompt_set};

const BUILT_IN: [(&str, &str); 14] = [
    ("basics", include_str!("../../assets/lessons/basics.toml")),
    ("temperature", include_str!("../../assets/lessons/temperature.toml")),
    ("filters", include_str!("../../assets/lessons/filters.toml")),
    ("greedy", include_str!("../../assets/lessons/greedy.toml")),
    ("ties", include_str!("../../assets/lessons/ties.toml")),
    ("bias", include_str!("../../assets/lessons/bias.toml")),
    ("facts", include_str!("../../assets/lessons/facts.toml")),
    ("determinism", include_str!("../../assets/lessons/determinism.toml")),
    ("chat", include_str!("../../assets/lessons/chat.toml")),
    ("fragile", include_str!("../../assets/lessons/fragile.toml")),
    ("loop", include_str!("../../assets/lessons/loop.toml")),
    ("beams", include_str!("../../assets/lessons/beams.toml")),
    ("layers", include_str!("../../assets/lessons/layers.toml")),
    ("bits", include_str!("../../assets/lessons/bits.toml")),
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lesson {
    pub title: String,
    #[serde(default)]
    pub summary: String,
    /// The language in which the lesson is written. An exported HTML page declares it to the browser.
    pub language: Option<Language>,
    #[serde(rename = "step")]
    pub steps: Vec<LessonStep>,
    /// The lesson's main points, which are shown as a summary at its end.
    #[serde(default)]
    pub recap: Vec<String>,
    /// The lesson to offer after this one: the name of a built-in lesson, or a file path relative to this lesson's
    /// folder.
    next: Option<Spanned<String>>,
    /// The folder that holds the lesson's file.
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LessonStep {
    #[serde(default)]
    pub set: Scene,
    pub say: Script,
    /// The settings that this step asks the learner to reach, such as a certain temperature. It is `None` if the step
    /// sets no task.
    #[serde(rename = "try")]
    pub goal: Option<Scene>,
    /// The text that replaces the step's opening text (`say`) once the learner has reached the settings that the step
    /// asks for, or has picked an option of its multiple-choice question. If the step asks for neither, the text
    /// appears when the learner presses Enter.
    pub then: Option<Script>,
    /// Whether the learner is asked to type their own text in place of the prompt that the lesson has set.
    #[serde(default)]
    pub own_text: bool,
    /// The text that replaces the step's opening text (`say`) on an exported page or slide. It is for a step whose
    /// usual text only makes sense in the terminal, for example because it names a key to press.
    pub on_page: Option<String>,
    /// Whether the learner is asked to write a short answer.
    #[serde(default)]
    pub write: bool,
    /// The options of a multiple-choice question. A step that has them waits until the learner picks one.
    choices: Option<Spanned<Vec<String>>>,
    /// The text of the right option of the step's multiple-choice question. If it is `None`, the question asks for a
    /// guess, and no option is marked as right.
    answer: Option<Spanned<String>>,
}

/// A language's code, such as `he` or `pt-BR`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Language(pub String);

impl TryFrom<String> for Language {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        let is_part = |part: &str| (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric());
        let is_code = code.split('-').all(is_part) && code.split('-').next().is_some_and(|first| first.len() <= 3);
        if is_code { Ok(Self(code)) } else { Err("language takes a code, such as \"en\", \"he\" or \"pt-BR\"") }
    }
}

const MOST_CHOICES: usize = 6;
const LONGEST_CHOICE: usize = 80;
const LONGEST_RECAP: usize = 600;

impl LessonStep {
    pub fn choices(&self) -> &[String] {
        self.choices.as_ref().map_or(&[], |choices| choices.get_ref())
    }

    /// Returns the index of the right option of this step's multiple-choice question, or `None` if no option is marked
    /// as right.
    pub fn answer(&self) -> Option<usize> {
        self.choices().iter().position(|choice| self.answer.as_ref().is_some_and(|answer| answer.get_ref() == choice))
    }

    /// Whether this lesson step has a second phase. That phase is shown after the learner picks an option of a
    /// question, reaches the settings that the step asks for, writes an answer or presses Enter.
    pub fn has_reveal(&self) -> bool {
        self.goal.is_some() || self.then.is_some() || self.choices.is_some() || self.write
    }

    /// Checks the step's multiple-choice question. If it has a mistake, returns the mistake's byte offset in the lesson
    /// file, and a message.
    fn mistake(&self) -> Option<(usize, String)> {
        let all = self.choices();
        if let Some(choices) = &self.choices {
            let is_fine = |(index, choice): (usize, &String)| {
                !choice.trim().is_empty() && choice.chars().count() <= LONGEST_CHOICE && !all[..index].contains(choice)
            };
            if !(2..=MOST_CHOICES).contains(&all.len()) || !all.iter().enumerate().all(is_fine) {
                let why =
                    format!("choices takes 2 to {MOST_CHOICES} different texts of up to {LONGEST_CHOICE} characters");
                return Some((choices.span().start, why));
            }
            if self.own_text || self.write {
                return Some((choices.span().start, "a step with choices can't have own_text or write too".into()));
            }
            if self.answer.is_none() && self.then.is_none() {
                return Some((
                    choices.span().start,
                    "a question needs an answer, or a then that discusses the guess".into(),
                ));
            }
        }
        if self.answer().is_some() {
            return None;
        }
        let answer = self.answer.as_ref()?;
        Some((answer.span().start, format!("the answer “{}” isn't one of this step's choices", answer.get_ref())))
    }
}

impl Lesson {
    pub fn built_in() -> Vec<Self> {
        BUILT_IN.iter().map(|(_, text)| Self::parse(text).expect("a test reads every built-in lesson")).collect()
    }

    /// Returns the names of the built-in lessons, in the order of `built_in`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// Reads a built-in lesson by its name, or else a lesson's file.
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
        let text = files::read_text(name, limits::LESSON_BYTES)?;
        Self::parse_in(name.parent().unwrap_or(name), &text).map_err(|error| anyhow!("{}, {error}", name.display()))
    }

    /// Returns the lesson that comes after this one, if there is one: a name or path to pass to `Lesson::find`, and a
    /// title to show to the user.
    pub fn next(&self) -> Option<(PathBuf, String)> {
        let name = self.next.as_ref()?.get_ref();
        match BUILT_IN.iter().find(|(built_in, _)| built_in == name) {
            Some((_, text)) => Some((name.into(), Self::parse(text).ok()?.title)),
            None => Some((self.folder.join(name), name.clone())),
        }
    }

    /// Returns every model that the lesson's steps name. That includes models that a step asks the learner to switch
    /// to, and those of pinned charts.
    pub fn models(&self) -> impl Iterator<Item = &ModelSpec> {
        let scenes = self.steps.iter().flat_map(|step| [&step.set].into_iter().chain(&step.goal));
        scenes
            .flat_map(|scene| [scene].into_iter().chain(scene.pin.as_deref()))
            .filter_map(|scene| scene.model.as_ref())
    }

    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_in(Path::new(""), text)
    }

    fn parse_in(folder: &Path, text: &str) -> Result<Self> {
        let lesson = Self { folder: folder.into(), ..fields::from_toml(text)? };
        ensure!(!lesson.steps.is_empty(), "line 1: a lesson needs at least one [[step]]");
        let is_missing = |name: &&Spanned<String>| {
            BUILT_IN.iter().all(|(built_in, _)| built_in != name.get_ref()) && !folder.join(name.get_ref()).is_file()
        };
        let missing = lesson.next.as_ref().filter(is_missing).map(|name| {
            (name.span().start, format!("next names “{}”, which is no built-in lesson and no file", name.get_ref()))
        });
        let is_long = lesson.recap.iter().map(|point| point.chars().count()).sum::<usize>() > LONGEST_RECAP;
        let long =
            is_long.then(|| (text.find("recap").unwrap_or(0), format!("the recap is over {LONGEST_RECAP} characters")));
        match missing.or(long).or_else(|| lesson.steps.iter().find_map(LessonStep::mistake)) {
            Some((byte, why)) => bail!("line {}: {why}", fields::line_at(text, byte)),
            None => Ok(lesson),
        }
    }
}

/// An example prompt that the user can pick from a menu. `shows` describes what it demonstrates, such as a near-tie.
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
