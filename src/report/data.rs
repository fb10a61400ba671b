//! JSON and CSV in which users' text stays text.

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

/// How a report's JSON becomes its CSV.
pub struct Table {
    /// Each heading, with the JSON pointer to its cell within a row.
    columns: Vec<(String, String)>,
    rows: RowsOf,
}

type RowsOf = Box<dyn Fn(&Value) -> Vec<Value>>;

impl Table {
    /// Makes a table of the rows that `rows` picks from a report. `columns` are paths within a row, such as
    /// `first/label`.
    pub fn new(columns: &[&str], rows: impl Fn(&Value) -> Vec<Value> + 'static) -> Self {
        let columns = columns.iter().map(|path| (path.replace('/', "_"), format!("/{path}"))).collect();
        Self { columns, rows: Box::new(rows) }
    }

    /// Makes a table with a row for each object in these fields of the report.
    pub fn of_fields(fields: &'static [&'static str], columns: &[&str]) -> Self {
        Self::new(columns, |report| fields.iter().flat_map(|&field| items(&report[field])).cloned().collect())
    }

    /// Adds a column under a heading of its own.
    pub fn and(mut self, heading: &str, path: &[&str]) -> Self {
        let pointer = path.iter().map(|name| format!("/{}", name.replace('~', "~0").replace('/', "~1"))).collect();
        self.columns.push((heading.into(), pointer));
        self
    }

    /// Adds a further row for each object in this field of the report.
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

/// Gives the items of a list. Null has no items, and any other value is its own only item.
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
        // A spreadsheet would run these as formulas; the apostrophe tells it not to.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => format!("'{}", printable(text)),
        Value::String(text) => printable(text),
        other => other.to_string(),
    }
}
