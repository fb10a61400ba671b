//! Many prompts from a file: plain text, CSV or JSONL, each row wrapped in templates.

mod jsonl;
mod row;
mod table;
#[cfg(test)]
mod tests;
mod wording;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use self::row::{Columns, Row, Rows};
pub use self::wording::Wording;
use crate::limits;
use crate::scorer::Input;
use crate::text::format::count;
use crate::token::{Chat, ChatMessage, USER};

/// Short reviews for the lesson, and for a first look at the Audit screen.
pub const REVIEWS: &str = include_str!("../../assets/reviews.txt");

/// One row in one wording.
#[derive(Debug, PartialEq)]
pub struct Case {
    /// Of its row, among those that could be read.
    pub index: usize,
    pub line: usize,
    pub template: Option<usize>,
    /// The row's own words, for a list.
    pub gist: String,
    pub input: Input,
}

#[derive(Debug, PartialEq)]
pub struct PromptSet {
    pub name: String,
    pub templates: Vec<Wording>,
    /// There is at least one.
    pub cases: Vec<Case>,
    /// By their lines, with what is wrong.
    pub bad_rows: Vec<(usize, String)>,
}

/// How rows become prompts.
#[derive(Clone, Default)]
pub struct Recipe {
    pub column: Option<String>,
    pub templates: Vec<Wording>,
    pub frame: Frame,
}

/// What goes around the text of a chat.
#[derive(Clone, Default)]
pub struct Frame {
    /// Whether a row of plain text is a user's message. A row of messages is a chat anyway.
    pub is_chat: bool,
    pub earlier: Vec<ChatMessage>,
    pub system: Option<String>,
    pub reply_start: Option<String>,
    pub date: Option<jiff::civil::Date>,
}

impl Frame {
    pub fn around(&self, messages: Vec<ChatMessage>) -> Result<Chat> {
        let mut chat = Chat::today([self.earlier.clone(), messages].concat());
        chat.date = self.date.unwrap_or(chat.date);
        if let Some(system) = &self.system {
            chat = chat.with_system(system);
        }
        let Some(start) = &self.reply_start else { return Ok(chat) };
        ensure!(chat.reply_start().is_none(), "the messages end with a reply's start; drop --reply-start");
        Ok(chat.continued(start))
    }
}

impl PromptSet {
    /// The name's ending tells the format.
    pub fn parse(name: &Path, text: &str, recipe: &Recipe) -> Result<Self> {
        let columns = Columns::of(recipe);
        let ending = name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let rows = match &ending[..] {
            "csv" | "tsv" => table::read(text, &columns),
            "jsonl" | "ndjson" | "json" => jsonl::read(text, &columns),
            _ if columns.are_named() => table::read(text, &columns),
            _ => Ok(row::from_lines(text)),
        };
        let shown = name.file_name().unwrap_or_default().to_string_lossy();
        rows.and_then(|rows| Self::from_rows(&shown, rows, recipe))
            .with_context(|| format!("can't read {}", name.display()))
    }

    pub fn of_texts<'a>(name: &str, texts: impl Iterator<Item = &'a str>, recipe: &Recipe) -> Result<Self> {
        Self::from_rows(name, (1..).zip(texts.map(|text| Ok(Row::of_text(text)))).collect(), recipe)
    }

    fn from_rows(name: &str, rows: Rows, recipe: &Recipe) -> Result<Self> {
        let wordings: Vec<Option<usize>> = match recipe.templates.len() {
            0 => vec![None],
            templates => (0..templates).map(Some).collect(),
        };
        let most = limits::AUDIT_PROMPTS;
        ensure!(rows.len() * wordings.len() <= most, "it makes over {} prompts; split it", count(most));
        let mut set =
            Self { name: name.into(), templates: recipe.templates.clone(), cases: Vec::new(), bad_rows: Vec::new() };
        for (line, row) in rows {
            let index = set.cases.len() / wordings.len();
            let cases = row.and_then(|row| {
                let case = |&template| {
                    Ok(Case { index, line, template, gist: row.gist(), input: input(&row, template, recipe)? })
                };
                wordings.iter().map(case).collect::<Result<Vec<_>>>()
            });
            match cases {
                Ok(cases) => set.cases.extend(cases),
                Err(error) => set.bad_rows.push((line, format!("{error:#}"))),
            }
        }
        match (set.cases.is_empty(), set.bad_rows.first()) {
            (true, Some((line, why))) => bail!("no row is a prompt; line {line}: {why}"),
            (true, None) => bail!("it has no prompts"),
            (false, _) => Ok(set),
        }
    }
}

fn input(row: &Row, template: Option<usize>, recipe: &Recipe) -> Result<Input> {
    let text = match template {
        Some(template) => recipe.templates[template].fill(row)?,
        None => row.text.clone().unwrap_or_default(),
    };
    match &row.messages {
        Some(messages) => Ok(Input::Chat(recipe.frame.around(messages.clone())?).with_text(text)),
        None if recipe.frame.is_chat => recipe.frame.around(vec![ChatMessage::new(USER, text)]).map(Input::Chat),
        None => Ok(Input::Text(text)),
    }
}
