//! JSON and CSV in which users' text stays text.

use std::fmt::Write;

use anyhow::Result;
use serde_json::Value;

use crate::text::{is_control, printable};

/// JSON allows some controls unescaped, which a terminal would still obey.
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

/// Which part of a report's JSON makes its CSV.
pub struct Rows {
    /// The fields whose objects, or lists of objects, are the rows.
    pub fields: &'static [&'static str],
    /// Paths within a row, such as `first/label`.
    pub columns: &'static [&'static str],
}

impl Rows {
    pub fn csv(&self, report: &Value) -> Result<String> {
        let fields = self.fields.iter().map(|&field| &report[field]);
        let rows = fields.flat_map(|field| field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice));
        let cells = |row: &Value| {
            self.columns.iter().map(|column| row.pointer(&format!("/{column}")).cloned().unwrap_or_default()).collect()
        };
        csv(self.columns.iter().map(|column| column.replace('/', "_")), rows.map(cells))
    }
}

pub fn csv(headings: impl Iterator<Item = String>, rows: impl Iterator<Item = Vec<Value>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(headings.map(|heading| cell(&heading.into())))?;
    for row in rows {
        writer.write_record(row.iter().map(cell))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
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
