//! Reads a file into a set of prompts. This module detects the file's format, and enforces the size limits that apply
//! to every format.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::columns::Columns;
use super::{BadRow, Frame, PromptSet, Row, Wording, delimited, json, spreadsheet};
use crate::limits;
use crate::text::format::{count, size};
use crate::text::{cells, files};
use crate::token::Chat;

/// The user's options for turning a file's rows into prompts, such as which columns to read and which templates to
/// apply.
#[derive(Clone, Default)]
pub struct Recipe {
    pub column: Option<String>,
    /// The name of the column with the expected answers, from `--expect`.
    pub expect: Option<String>,
    /// Whether the file has no header. Its first row is then data, and its columns are named 1, 2 and so on.
    pub no_header: bool,
    pub sheet: Option<String>,
    pub templates: Vec<Wording>,
    pub frame: Frame,
}

/// Collects a file's rows as they are read, so that the file is refused as soon as it passes a size limit.
pub(super) struct Collector {
    set: PromptSet,
    bytes: usize,
    /// The names of the fields, in JSON rows that are chats, that the audit neither uses nor sends to the model. A note
    /// lists them for the user, so at most `MOST_UNUSED` names are kept.
    unused: Vec<String>,
}

const MOST_UNUSED: usize = 20;
const MOST_NOTES: usize = 20;

impl PromptSet {
    /// Reads the prompts from the file at `path`, or from standard input if the path is `-`.
    pub fn open(path: &Path, recipe: &Recipe) -> Result<Self> {
        Self::parse(path, files::read_bytes(path, limits::AUDIT_BYTES)?, recipe)
    }

    /// Parses a file's bytes into prompts. The format is chosen by the extension of `name`, or by the content if the
    /// extension doesn't tell.
    pub(super) fn parse(name: &Path, bytes: Vec<u8>, recipe: &Recipe) -> Result<Self> {
        let mut rows = Collector::new(&name.file_name().unwrap_or_default().to_string_lossy(), recipe);
        let ending = name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        read(&ending, bytes, recipe, &mut rows)
            .and_then(|()| rows.finish())
            .with_context(|| format!("can't read {}", name.display()))
    }

    pub fn of_texts<'a>(name: &str, texts: impl Iterator<Item = &'a str>, recipe: &Recipe) -> Result<Self> {
        let named = Columns::of(recipe).in_templates().first().copied();
        ensure!(named.is_none(), "there is no column “{}”", named.unwrap_or_default());
        let mut rows = Collector::new(name, recipe);
        rows.push_texts((1..).zip(texts))?;
        rows.finish()
    }
}

fn read(ending: &str, bytes: Vec<u8>, recipe: &Recipe, rows: &mut Collector) -> Result<()> {
    let columns = Columns::of(recipe);
    ensure!(!matches!(ending, "xls" | "xlsb" | "ods" | "numbers" | "parquet"), "save it as .xlsx, CSV or JSONL");
    if matches!(ending, "xlsx" | "xlsm") || bytes.starts_with(b"PK\x03\x04") {
        return spreadsheet::read(&bytes, recipe.sheet.as_deref(), &columns, rows);
    }
    ensure!(recipe.sheet.is_none(), "only an .xlsx file has sheets; drop --sheet");
    let text = files::decode(bytes)?;
    match ending {
        "csv" | "tsv" => delimited::read(&text, &columns, rows),
        "jsonl" | "ndjson" | "json" => json::read(&text, &columns, rows),
        _ if ending != "txt" && json::is_json(&text) => json::read(&text, &columns, rows),
        _ if columns.are_named() || (!recipe.no_header && delimited::has_header(&text)) => {
            delimited::read(&text, &columns, rows)
        }
        _ => rows.push_texts((1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())),
    }
}

impl Collector {
    fn new(name: &str, recipe: &Recipe) -> Self {
        // Store today's date with the prompts, because a chat template may write the date into a prompt. A saved audit
        // then has the same prompts when it is opened on another day.
        let date = recipe.frame.date.or(Some(Chat::today(Vec::new()).date));
        let frame = Frame { date, ..recipe.frame.clone() };
        Self {
            set: PromptSet { name: name.into(), templates: recipe.templates.clone(), frame, ..PromptSet::default() },
            bytes: 0,
            unused: Vec::new(),
        }
    }

    pub fn push(&mut self, line: usize, row: Result<Row>) -> Result<()> {
        match row {
            Ok(row) => {
                let cells = row.cells.iter().map(|(_, cell)| cell);
                self.bytes +=
                    row.text.iter().chain(&row.expected).chain(&row.id).chain(cells).map(String::len).sum::<usize>();
                self.set.rows.push(Row { line, ..row });
            }
            Err(error) => self.set.bad_rows.push(BadRow { line, why: format!("{error:#}") }),
        }
        let prompts = (self.set.rows.len() + self.set.bad_rows.len()) * self.set.cases_a_row();
        ensure!(prompts <= limits::AUDIT_PROMPTS, "it makes over {} prompts; split it", count(limits::AUDIT_PROMPTS));
        // Limit the total size of the rows' texts too. A small spreadsheet can expand enormously, because it stores a
        // text only once, however many rows use it.
        ensure!(
            self.bytes as u64 <= limits::AUDIT_BYTES,
            "its prompts are over {}; split it",
            size(limits::AUDIT_BYTES)
        );
        Ok(())
    }

    fn push_texts<'a>(&mut self, mut lines: impl Iterator<Item = (usize, &'a str)>) -> Result<()> {
        lines.try_for_each(|(line, text)| self.push(line, Ok(Row { text: Some(text.into()), ..Row::default() })))
    }

    /// Adds a note for the user about how the file was read. A repeated note is ignored, and at most `MOST_NOTES` are
    /// kept.
    pub fn note(&mut self, note: String) {
        if self.set.notes.len() < MOST_NOTES && !self.set.notes.contains(&note) {
            self.set.notes.push(note);
        }
    }

    pub fn note_unused(&mut self, field: &str) {
        let name = format!("“{}”", cells::head(field, 30));
        if self.unused.len() < MOST_UNUSED && !self.unused.contains(&name) {
            self.unused.push(name);
        }
    }

    fn finish(self) -> Result<PromptSet> {
        let mut set = self.set;
        if !self.unused.is_empty() {
            let names = self.unused.join(", ");
            set.notes.push(format!("taken as data, and not sent: {names}; a request's own fields go under “body”"));
        }
        if set.rows.iter().any(|row| row.messages.is_some())
            && let Some(plain) = set.rows.iter().find(|row| row.messages.is_none())
        {
            let line = plain.line;
            set.notes.push(format!("some rows are chats, and others, such as line {line}, are only a text"));
        }
        if set.rows.iter().any(|row| row.expected.is_some()) {
            let without = set.rows.extract_if(.., |row| row.expected.is_none());
            let why = "it doesn't end with the assistant's expected answer, as other rows do";
            set.bad_rows.extend(without.map(|row| BadRow { line: row.line, why: why.into() }));
            set.bad_rows.sort_by_key(|row| row.line);
        }
        match (set.rows.is_empty(), set.bad_rows.first()) {
            (true, Some(BadRow { line, why })) => bail!("no row is a prompt; line {line}: {why}"),
            (true, None) => bail!("it has no prompts"),
            (false, _) => Ok(set),
        }
    }
}
