//! Many prompts from a file: plain text, a table or JSON, each row wrapped in templates.

mod columns;
mod delimited;
mod json;
mod json_row;
mod read;
mod sheet_cell;
mod spreadsheet;
mod table;
#[cfg(test)]
mod tests;
mod wording;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::read::Recipe;
pub use self::wording::Wording;
use crate::limits;
use crate::sampling::{Settings, Stage};
use crate::scorer::Input;
use crate::text::format::{count, counted};
use crate::token::{Chat, ChatMessage, Extras, USER};

/// Short reviews for the lesson, and for a first look at the Audit screen.
pub const REVIEWS: &str = include_str!("../../assets/reviews.txt");

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PromptSet {
    pub name: String,
    pub templates: Vec<Wording>,
    pub frame: Frame,
    /// There is at least one. Either all have an expected answer, or none has.
    rows: Vec<Row>,
    pub bad_rows: Vec<BadRow>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Row {
    line: usize,
    /// The cell of a column named `id`, by which the row is known from one audit to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// `None` where only named columns are used.
    text: Option<String>,
    /// The columns that templates name, each with its cell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cells: Vec<(String, String)>,
    /// If the row is a chat of its own, whose last question is the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<ChatMessage>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<String>,
    /// Of a row that is a whole request.
    #[serde(default, skip_serializing_if = "Extras::is_empty")]
    extras: Extras,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stop: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stages: Vec<(Stage, f64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    length: Option<usize>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct BadRow {
    pub line: usize,
    pub why: String,
}

/// One row in one wording.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// Of its row, among those that could be read.
    pub index: usize,
    pub template: Option<usize>,
    set: &'a PromptSet,
}

/// What goes around the text of a chat.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// Whether a row of plain text is a user's message. A row of messages is a chat anyway.
    pub is_chat: bool,
    pub earlier: Vec<ChatMessage>,
    pub system: Option<String>,
    pub reply_start: Option<String>,
    pub date: Option<jiff::civil::Date>,
    #[serde(default, skip_serializing_if = "Extras::is_empty")]
    pub extras: Extras,
}

impl Frame {
    pub fn around(&self, messages: Vec<ChatMessage>) -> Result<Chat> {
        let chat = self.before(messages);
        ensure!(
            self.reply_start.is_none() || chat.reply_start().is_none(),
            "the messages end with a reply's start; drop --reply-start"
        );
        Ok(self.begin_reply(chat))
    }

    fn before(&self, messages: Vec<ChatMessage>) -> Chat {
        let mut chat = Chat::today([self.earlier.clone(), messages].concat());
        chat.extras = self.extras.clone();
        chat.date = self.date.unwrap_or(chat.date);
        match &self.system {
            Some(system) => chat.with_system(system),
            None => chat,
        }
    }

    fn begin_reply(&self, chat: Chat) -> Chat {
        chat.continued(self.reply_start.as_deref().unwrap_or_default())
    }
}

impl PromptSet {
    /// Without a template, each row is one prompt as it stands.
    pub fn cases_a_row(&self) -> usize {
        self.templates.len().max(1)
    }

    pub fn case_count(&self) -> usize {
        self.rows.len() * self.cases_a_row()
    }

    /// Row by row, and within a row template by template.
    pub fn case(&self, number: usize) -> Case<'_> {
        let template = (!self.templates.is_empty()).then_some(number % self.cases_a_row());
        Case { index: number / self.cases_a_row(), template, set: self }
    }

    pub fn cases(&self) -> impl Iterator<Item = Case<'_>> {
        (0..self.case_count()).map(|number| self.case(number))
    }

    /// Keeps only the first so many rows of the file, good or bad, and notes that.
    pub fn keep_first(&mut self, limit: usize) -> Result<()> {
        let all = self.rows.len() + self.bad_rows.len();
        if limit >= all {
            return Ok(());
        }
        let (mut good, mut bad) = (0, 0);
        for _ in 0..limit {
            let good_comes_first = self
                .rows
                .get(good)
                .is_some_and(|row| self.bad_rows.get(bad).is_none_or(|other| row.line <= other.line));
            if good_comes_first { good += 1 } else { bad += 1 }
        }
        ensure!(good > 0, "none of the first {} is a prompt; raise --limit", counted(limit, "row"));
        self.rows.truncate(good);
        self.bad_rows.truncate(bad);
        self.notes.push(format!(
            "only the first {} of {} were audited, as --limit asks",
            count(limit),
            counted(all, "row")
        ));
        Ok(())
    }

    pub fn has_expected(&self) -> bool {
        self.rows[0].expected.is_some()
    }

    /// A prompt that can stand for them all: a chat if any is, and short enough for any model if one is.
    pub fn sample(&self) -> Input {
        let rank = |case: &Case| (case.row().messages.is_none(), case.gist().len() > 1_000);
        self.cases().min_by_key(rank).map(Case::input).unwrap_or_default()
    }

    /// Of one that a saved file holds.
    pub fn check(&self) -> Result<()> {
        ensure!((1..=limits::AUDIT_PROMPTS).contains(&self.case_count()), "its audit has no prompts, or too many");
        let is_uniform = self.rows.iter().all(|row| row.expected.is_some() == self.has_expected());
        ensure!(is_uniform, "only some of its audit's rows have an expected answer");
        let is_in_range = |row: &Row| {
            row.stages.iter().all(|&(stage, value)| stage.check(value).is_ok())
                && row.length.is_none_or(|length| (1..=limits::TOKENS).contains(&length))
        };
        ensure!(self.rows.iter().all(is_in_range), "one of its audit's rows has a setting that is out of range");
        Ok(())
    }
}

impl<'a> Case<'a> {
    fn row(self) -> &'a Row {
        &self.set.rows[self.index]
    }

    pub fn line(self) -> usize {
        self.row().line
    }

    pub fn id(self) -> Option<&'a str> {
        self.row().id.as_deref()
    }

    pub fn expected(self) -> Option<&'a str> {
        self.row().expected.as_deref()
    }

    /// These settings, with those of the row's own request wherever the user hasn't given one for all rows.
    pub fn settings_under(self, mut settings: Settings) -> Settings {
        let (row, for_all) = (self.row(), settings.sampling.clone());
        let sampling = &mut settings.sampling;
        let mut given = for_all.given.as_deref().unwrap_or_default().to_vec();
        for &(stage, value) in row.stages.iter().filter(|(stage, _)| !for_all.is_given(stage.definition().field)) {
            sampling.set(stage, value);
            given.push(stage.definition().field.into());
        }
        if let Some(seed) = row.seed.filter(|_| !for_all.is_given("seed")) {
            settings.seed = seed;
            given.push("seed".into());
        }
        sampling.given = Some(given.into());
        sampling.window = sampling.window.or(row.window);
        sampling.stop = [&sampling.stop, &row.stop[..]].concat().into();
        settings
    }

    /// The JSON schema of its own request.
    pub fn schema(self) -> Option<serde_json::Value> {
        self.row().extras.schema()
    }

    /// The limit that its own request sets on the reply.
    pub fn length(self) -> Option<usize> {
        self.row().length
    }

    pub fn wording(self) -> Option<&'a Wording> {
        self.template.map(|template| &self.set.templates[template])
    }

    /// The row's own words, for a list.
    pub fn gist(self) -> String {
        let Row { text, cells, .. } = self.row();
        let cells = cells.iter().map(|(_, cell)| &cell[..]);
        text.as_deref().into_iter().chain(cells).collect::<Vec<_>>().join(" · ")
    }

    /// The prompt, or a chat's last question.
    pub fn text(self) -> String {
        match self.wording() {
            Some(wording) => wording.fill(self.row()),
            None => self.row().text.clone().unwrap_or_default(),
        }
    }

    /// It is made afresh each time, as all of them together may be far larger than the file.
    pub fn input(self) -> Input {
        let frame = &self.set.frame;
        let extras = self.row().extras.and(&frame.extras);
        let chat = |messages| Input::Chat(Chat { extras: extras.clone(), ..frame.begin_reply(frame.before(messages)) });
        match &self.row().messages {
            Some(messages) => chat(messages.clone()).with_text(self.text()),
            None if frame.is_chat => chat(vec![ChatMessage::new(USER, self.text())]),
            None => Input::Text(self.text()),
        }
    }
}
