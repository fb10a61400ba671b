//! Defines tables of strings, which printed reports, slides and pages all use.

use crate::text::cells;

/// What stands between two columns of a printed table.
const GAP: &str = "  ";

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

    /// Narrows the table until its printed text is at most `width` cells wide. It first removes the columns that are named
    /// in `expendable`, in that order, and then shortens the cells of the widest column.
    pub fn fitted(mut self, width: usize, expendable: &[&str]) -> Self {
        /// No column is shortened to fewer cells than this.
        const NARROWEST: usize = 11;
        let excess = |widths: &[usize]| {
            (widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1)).saturating_sub(width)
        };
        let mut widths = self.widths();
        for name in expendable {
            let column = self.columns().position(|(heading, _)| heading == *name);
            if let Some(column) = column.filter(|_| excess(&widths) > 0) {
                widths.remove(column);
                self.headings.remove(column);
                self.rows.iter_mut().for_each(|row| _ = row.remove(column));
            }
        }
        for _ in 0..excess(&widths) {
            if let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > NARROWEST) {
                *widest -= 1;
            }
        }
        for row in &mut self.rows {
            row.iter_mut().zip(&widths).for_each(|(cell, &width)| *cell = cells::head(cell, width));
        }
        self
    }

    /// Returns the width of each column in terminal cells, including its heading.
    fn widths(&self) -> Vec<usize> {
        let width = |(column, (heading, _)): (usize, (&str, bool))| {
            self.rows.iter().map(|row| cells::width(&row[column])).fold(cells::width(heading), usize::max)
        };
        self.columns().enumerate().map(width).collect()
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
        columns.clone().map(pad).collect::<Vec<_>>().join(GAP).trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_loses_its_expendable_columns_before_any_cell_is_shortened() {
        let row = ["0.25", "What a long prompt this is", "Yes"].map(String::from);
        let fitted = |width| Grid::new([">gap", "prompt", "reply"], [row.clone()]).fitted(width, &["gap"]).text();
        assert!(fitted(39).ends_with("0.25  What a long prompt this is  Yes\n"));
        assert!(fitted(38).ends_with("\nWhat a long prompt this is  Yes\n"));
        assert!(fitted(20).ends_with("\nWhat a long …  Yes\n"), "{}", fitted(20));
    }
}
