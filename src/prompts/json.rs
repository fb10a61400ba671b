//! Splits a JSON file into rows. The file may have one value on each line, several values one after another, or a list
//! of values. Only one row's parsed JSON is in memory at a time.

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::columns::{Columns, is_usual};
use super::json_row;
use super::read::Collector;
use crate::limits;
use crate::text::format::size;

/// Returns whether the text starts with a complete JSON list or object that has nothing after it on its last line. This
/// is for files whose extension doesn't tell their format.
pub fn is_json(text: &str) -> bool {
    let is_whole =
        |first: &str| text.trim_start()[first.len()..].lines().next().is_none_or(|rest| rest.trim().is_empty());
    text.trim_start().starts_with(['[', '{']) && values(text).next().is_some_and(is_whole)
}

pub fn read(text: &str, columns: &Columns, rows: &mut Collector) -> Result<()> {
    let mut push = |line: usize, source: &str| {
        let row = parse(source).and_then(|value| json_row::read(value, columns, rows));
        rows.push(line, row)
    };
    let is_on_one_line = !text.trim().contains('\n');
    if is_valid(text)
        && let Some(list) = list_of_rows(text.trim())
    {
        let mut lines = LineCounter::new(text);
        let mut entries = (1..).zip(values(&list[1..]));
        return entries
            .try_for_each(|(number, entry)| push(if is_on_one_line { number } else { lines.of(entry) }, entry));
    }
    let mut filled_lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let spans_lines =
        !filled_lines.clone().take(3).any(|(_, line)| line.starts_with(['{', '[', '"']) && is_valid(line));
    if !spans_lines {
        return filled_lines.try_for_each(|(number, line)| push(number, line));
    }
    let mut lines = LineCounter::new(text);
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    if let Some(error) = stream.find_map(Result::err) {
        bail!("it isn't JSON, from line {}, column {}", error.line(), error.column());
    }
    values(text).try_for_each(|value| push(lines.of(value), value))
}

fn is_valid(source: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(source).is_ok()
}

fn parse(source: &str) -> Result<Value> {
    ensure!(source.len() <= limits::ROW_BYTES, "it is over the limit of {} for a row", size(limits::ROW_BYTES as u64));
    serde_json::from_str(source).map_err(|error| anyhow!("it isn't JSON, from column {}", error.column()))
}

/// Returns the source text of each JSON value in `rest`, up to the end of the enclosing list or object. An object's
/// keys are returned as values too.
fn values(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches([',', ':', ' ', '\t', '\n']);
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        stream.next()?.ok()?;
        let (value, after) = rest.split_at(stream.byte_offset());
        rest = after;
        Some(value)
    })
}

/// Returns the source text of the JSON list whose entries are the file's rows. That is the whole `document` if it is a
/// list, or the only list in `document` if it is an object that merely wraps that list. Returns `None` if the document
/// is a single row. A list of chat messages counts as a single row.
fn list_of_rows(document: &str) -> Option<&str> {
    let holds_rows = |list: &str| {
        let is_message = |first: &str| parse(first).is_ok_and(|first| json_row::is_message(&first));
        list.strip_prefix('[').is_some_and(|entries| !values(entries).next().is_some_and(is_message))
    };
    let Some(fields) = document.strip_prefix('{') else { return Some(document).filter(|list| holds_rows(list)) };
    let mut fields = values(fields);
    let mut lists = Vec::new();
    while let Some((key, value)) = fields.next().zip(fields.next()) {
        match holds_rows(value) {
            true if lists.len() < 2 => lists.push(value),
            false if is_usual(key.trim_matches('"')) || value.starts_with('[') => return None,
            _ => {}
        }
    }
    (lists.len() == 1).then(|| lists[0])
}

/// Finds the line number on which a slice of a text starts. The slices must be looked up in the order in which they
/// occur in the text.
struct LineCounter<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> LineCounter<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    fn of(&mut self, piece: &str) -> usize {
        let (passed, rest) = self.rest.split_at(piece.as_ptr().addr() - self.rest.as_ptr().addr());
        self.line += passed.matches('\n').count();
        self.rest = rest;
        self.line
    }
}
