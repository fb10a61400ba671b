//! Defines tables of strings, which printed reports, slides and pages all use.

use crate::text::cells;

/// A table of strings. A heading that starts with `>` marks a column of numbers, which is aligned to the right.
#[derive(Clone, Debug)]
pub struct Grid {
    headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    pub fn new<'a>(headings: impl AsRef<[&'a str]>, rows: impl IntoIterator<Item = impl Into<Vec<String>>>) -> Self {
        let headings = headings.as_ref().iter().map(|&heading| heading.into()).collect();
        Self { headings, rows: rows.into_iter().map(Into::into).collect() }
    }

    /// Returns each column's heading, without any leading `>`, and whether the column contains numbers.
    pub fn columns(&self) -> impl Iterator<Item = (&str, bool)> {
        self.headings.iter().map(|heading| heading.strip_prefix('>').map_or((&heading[..], false), |name| (name, true)))
    }

    /// Removes the table's columns in which every cell is empty.
    pub fn filled(self) -> Self {
        let is_filled: Vec<bool> =
            (0..self.headings.len()).map(|column| self.rows.iter().any(|row| !row[column].is_empty())).collect();
        let filled =
            |row: Vec<String>| row.into_iter().zip(&is_filled).filter(|(_, is)| **is).map(|(cell, _)| cell).collect();
        Self { headings: filled(self.headings), rows: self.rows.into_iter().map(filled).collect() }
    }

    pub fn map_cells(self, change: impl Fn(&str) -> String) -> Self {
        let row = |row: Vec<String>| row.iter().map(|cell| change(cell)).collect();
        Self { headings: row(self.headings), rows: self.rows.into_iter().map(row).collect() }
    }

    pub fn text(&self) -> String {
        table(self.headings.iter().map(String::as_str).collect::<Vec<_>>(), self.rows.iter().cloned())
    }
}

/// One heading, paragraph or table of a report, which can be printed or put on a page.
#[derive(Clone, Debug)]
pub enum Block {
    Heading(String),
    Words(String),
    Table(Grid),
}

impl Block {
    pub fn text(blocks: &[Self]) -> String {
        let text = |(index, block): (usize, &Self)| match (&blocks[..index], block) {
            (_, Self::Heading(words)) | ([.., Self::Table(_)], Self::Words(words)) => format!("\n{words}\n"),
            (_, Self::Words(words)) => format!("{words}\n"),
            ([.., Self::Heading(_)], Self::Table(grid)) => grid.text(),
            (_, Self::Table(grid)) => format!("\n{}", grid.text()),
        };
        blocks.iter().enumerate().map(text).collect()
    }
}

/// Formats a table as plain text, with its columns padded to equal width in terminal cells. A heading that starts with
/// `>` aligns its column to the right.
pub fn table<'a>(headings: impl AsRef<[&'a str]>, rows: impl IntoIterator<Item = impl Into<Vec<String>>>) -> String {
    let headings = headings.as_ref();
    let top = headings.iter().map(|heading| heading.strip_prefix('>').unwrap_or(heading).to_owned()).collect();
    let rows: Vec<Vec<String>> = [top].into_iter().chain(rows.into_iter().map(Into::into)).collect();
    let columns = 0..headings.len();
    let width = |column: usize| rows.iter().map(|row| cells::width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = columns.clone().map(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |column: usize| {
            let align = if headings[column].starts_with('>') { cells::right } else { cells::left };
            align(&row[column], widths[column])
        };
        columns.clone().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
