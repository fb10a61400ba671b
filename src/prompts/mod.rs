//! Reads the prompts for an audit from a file of plain text, a table or JSON. Each row of the file can be put into one
//! or more of the audit's templates.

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

/// A built-in file of short reviews. It is the sample input for the lesson on audits, and for a first look at the Audit
/// screen.
pub const REVIEWS: &str = include_str!("../../assets/reviews.txt");

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PromptSet {
    pub name: String,
    pub templates: Vec<Wording>,
    pub frame: Frame,
    /// The rows of the file that could be read as prompts. There is at least one. Either every row has an expected
    /// answer, or no row has.
    rows: Vec<Row>,
    pub bad_rows: Vec<BadRow>,
    /// Notes for the user about how the file was read, such as which line was taken as the header.
    pub notes: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Row {
    line: usize,
    /// The row's value in the column named `id`, if it has one. It is used to match the row with the same row in an
    /// earlier audit.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// The row's prompt, which an audit's template inserts in place of `{text}`. It is `None` if the templates have no
    /// `{text}`, and only insert other columns by name.
    text: Option<String>,
    /// The name of each column that a template refers to, with this row's value in that column.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cells: Vec<(String, String)>,
    /// The row's messages, if the row is a whole chat. The `text` field is then the chat's last user message.
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<ChatMessage>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<String>,
    /// If the row is a whole API request, these are the request's fields that aren't sampling settings, such as
    /// `tools`. neartie passes them on to the model's server.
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

/// One prompt of an audit: one row of the file, combined with one of the audit's templates if there are any.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// The index of this prompt's row among the file's rows that could be read.
    pub index: usize,
    pub template: Option<usize>,
    set: &'a PromptSet,
}

/// The parts of a chat that are the same for every prompt of an audit, such as the system message, any earlier
/// messages, and text that the reply must start with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// Whether a row of plain text is sent as a user's message in a chat. A row that has its own list of messages is
    /// always sent as a chat.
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
    /// Returns how many prompts each row gives: one for each template, or just one if there are no templates.
    pub fn cases_a_row(&self) -> usize {
        self.templates.len().max(1)
    }

    pub fn case_count(&self) -> usize {
        self.rows.len() * self.cases_a_row()
    }

    /// Returns the prompt with this index. Prompts are numbered row by row, and within a row in the order of the
    /// templates.
    pub fn case(&self, number: usize) -> Case<'_> {
        let template = (!self.templates.is_empty()).then_some(number % self.cases_a_row());
        Case { index: number / self.cases_a_row(), template, set: self }
    }

    pub fn cases(&self) -> impl Iterator<Item = Case<'_>> {
        (0..self.case_count()).map(|number| self.case(number))
    }

    /// Keeps only the first `limit` rows of the file, counting rows that couldn't be read too. If any rows are dropped,
    /// it adds a note for the user.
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

    /// Returns one representative prompt of the audit, which is used to choose the default model and to check that the
    /// model accepts such prompts. It prefers a row that is a chat, and then a row that is short enough for any model.
    pub fn sample(&self) -> Input {
        let rank = |case: &Case| (case.row().messages.is_none(), case.gist().len() > 1_000);
        self.cases().min_by_key(rank).map(Case::input).unwrap_or_default()
    }

    /// Checks that a set of prompts from a saved file is valid: its size and its rows' settings are in range, and
    /// either all rows or none have an expected answer.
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

    /// Returns `settings` with this row's own sampling settings applied, if the row is a whole API request. A setting
    /// that the user gave for the whole audit wins over the row's value, except that the two lists of stop texts
    /// (strings that end a reply) are combined.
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

    /// Returns this row's JSON schema, if the row is a whole API request that sets one.
    pub fn schema(self) -> Option<serde_json::Value> {
        self.row().extras.schema()
    }

    /// Returns the limit on the reply's length, in tokens, if this row is a request that sets one.
    pub fn length(self) -> Option<usize> {
        self.row().length
    }

    pub fn wording(self) -> Option<&'a Wording> {
        self.template.map(|template| &self.set.templates[template])
    }

    /// Returns the row's prompt and the other columns that the audit's templates use, on one line and without a
    /// template around them. This is how the row is shown in a list.
    pub fn gist(self) -> String {
        let Row { text, cells, .. } = self.row();
        let cells = cells.iter().map(|(_, cell)| &cell[..]);
        text.as_deref().into_iter().chain(cells).collect::<Vec<_>>().join(" · ")
    }

    /// Returns the row's text inserted into the audit's template, if there is one. The result is the whole prompt for
    /// plain text, and the last user message for a chat.
    pub fn text(self) -> String {
        match self.wording() {
            Some(wording) => wording.fill(self.row()),
            None => self.row().text.clone().unwrap_or_default(),
        }
    }

    /// Builds the complete prompt or chat that the model gets for this row. The result isn't stored, because all the
    /// complete prompts together may be far larger than the file.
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
