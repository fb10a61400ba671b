//! Writes JSON and CSV with escaping, so that a user's text can't act as a terminal control code or a spreadsheet
//! formula.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use crate::text::{is_control, printable};

/// Writes a value as JSON, and escapes the control characters that JSON allows but a terminal would obey.
pub fn json(value: &Value) -> Result<String> {
    let mut text = String::new();
    for c in serde_json::to_string(value)?.chars() {
        if is_control(c) {
            c.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(text, "\\u{unit:04x}"))?;
        } else {
            text.push(c);
        }
    }
    Ok(text + "\n")
}

/// Describes how a report's JSON is turned into CSV: which JSON values are the rows, and which of their fields are the
/// columns.
pub struct Table {
    /// For each CSV column, its heading and the JSON pointer that finds its value within a row.
    columns: Vec<(String, String)>,
    rows: RowsOf,
}

type RowsOf = Box<dyn Fn(&Value) -> Vec<Value>>;

impl Table {
    /// Describes a CSV table. The function `rows` extracts the rows from a report's JSON. Each of `columns` is the path
    /// to a value within a row, such as `first/label`.
    pub fn new(columns: &[&str], rows: impl Fn(&Value) -> Vec<Value> + 'static) -> Self {
        let columns = columns.iter().map(|path| (path.replace('/', "_"), format!("/{path}"))).collect();
        Self { columns, rows: Box::new(rows) }
    }

    /// Describes a CSV table that has a row for each object found under the keys `fields` of a report's JSON.
    pub fn of_fields(fields: &'static [&'static str], columns: &[&str]) -> Self {
        Self::new(columns, |report| fields.iter().flat_map(|&field| items(&report[field])).cloned().collect())
    }

    /// Adds a CSV column named `heading`, whose value is found by following the keys in `path` within each row.
    pub fn and(mut self, heading: &str, path: &[&str]) -> Self {
        let pointer = path.iter().map(|name| format!("/{}", name.replace('~', "~0").replace('/', "~1"))).collect();
        self.columns.push((heading.into(), pointer));
        self
    }

    /// Appends a CSV row for each object found under the key `field` of the report's JSON.
    pub fn followed_by(self, field: &'static str) -> Self {
        let rows = move |report: &Value| [(self.rows)(report), items(&report[field]).into()].concat();
        Self { columns: self.columns, rows: Box::new(rows) }
    }

    pub fn csv(&self, report: &Value) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(self.columns.iter().map(|(heading, _)| cell(&heading[..].into())))?;
        for row in (self.rows)(report) {
            writer
                .write_record(self.columns.iter().map(|(_, path)| row.pointer(path).map(cell).unwrap_or_default()))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

/// Returns a JSON value as a slice: the elements of an array, nothing for null, and otherwise the value itself as the
/// only element.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        // A spreadsheet would run a cell that starts with one of these characters as a formula. A leading apostrophe
        // makes it plain text.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{}", printable(text)),
        Value::String(text) => printable(text),
        other => other.to_string(),
    }
}
