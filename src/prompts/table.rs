//! Reads a table from a CSV file or a spreadsheet. It finds the header, skips any title above the header, and turns the
//! rows below into prompts.

use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::columns::Columns;
use super::read::Collector;
use crate::text::cells;

/// How many non-blank rows at the top of a table are searched for its header.
pub const HEADER_ROWS: usize = 20;

/// One non-blank row of a table, as it was read from the file.
#[derive(Default)]
pub struct Record {
    pub line: usize,
    /// The row's cells, without the blank ones at its end.
    pub cells: Vec<String>,
    /// An error that makes the whole row unusable, such as an unclosed quote. It is `None` if the row was read
    /// properly.
    pub fault: Option<String>,
    /// The columns in which this row has no usable value, for example because of the error `#N/A`, each with the
    /// reason. The row is refused only if the audit reads one of these columns.
    pub broken_cells: Vec<(usize, String)>,
    /// The ranges of columns that are merged into one cell in this row. Each range's value is in its first column.
    pub merged_columns: Vec<RangeInclusive<usize>>,
}

impl Record {
    /// Creates a record without the blank cells at the row's end. Returns `None` if all the cells are blank.
    pub fn new(line: usize, mut cells: Vec<String>, fault: Option<String>) -> Option<Self> {
        while cells.pop_if(|cell| cell.trim().is_empty()).is_some() {}
        (!cells.is_empty()).then_some(Self { line, cells, fault, ..Self::default() })
    }

    fn cell(&self, column: usize) -> Result<String> {
        let merged = self.merged_columns.iter().find(|columns| columns.contains(&column));
        let column = merged.map_or(column, |columns| *columns.start());
        if let Some((_, why)) = self.broken_cells.iter().find(|(broken, _)| *broken == column) {
            bail!("{why}");
        }
        Ok(self.cells.get(column).cloned().unwrap_or_default())
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

/// Returns the index of the table's header: the first row that contains the name of a column that the audit needs, and
/// that has only title rows above it. A row counts as a title if it has fewer filled cells than the header, or if it
/// has one cell and the header is just one name that the user gave. Any other row above would be data, so the row with
/// the name would be data too.
pub fn named_header(first_rows: &[Record], columns: &Columns) -> Option<usize> {
    (0..first_rows.len()).find(|&index| {
        let row = &first_rows[index];
        let is_named_alone = matches!(&row.cells[..], [only] if columns.is_named(only));
        let is_title = |above: &Record| above.filled() < row.filled() || (is_named_alone && above.filled() == 1);
        row.cells.iter().any(|cell| columns.has(cell)) && first_rows[..index].iter().all(is_title)
    })
}

fn is_sentence(cell: &str) -> bool {
    cell.split_whitespace().count() > 3 || cell.trim_end().ends_with(['.', '?', '!', '。', '？', '！'])
}

/// Returns the index of the header among `first_rows`, or `None` if the table has no header and its first row is data.
/// Fails if it can't tell which is the case.
fn find_header(first_rows: &[Record], columns: &Columns, rows: &mut Collector) -> Result<Option<usize>> {
    if columns.no_header() {
        return Ok(None);
    }
    let widest = || first_rows.iter().position(|row| row.filled() > 1);
    if let Some(index) = named_header(first_rows, columns).or_else(widest) {
        if index > 0 {
            let line = first_rows[index].line;
            rows.note(format!("line {line} is the header, and what stands above it is taken as a title"));
        }
        return Ok(Some(index));
    }
    let first = first_rows.first().and_then(|row| row.cells.last()).context("it has no prompts")?;
    if columns.are_named() {
        return Ok(Some(0));
    }
    if !is_sentence(first) {
        let first = cells::head(first, 40);
        bail!("is “{first}” a heading or a prompt? Give --column '{first}' or --no-header");
    }
    rows.note("it has no header, so its first row is a prompt too".into());
    Ok(None)
}

pub fn read(mut records: impl Iterator<Item = Result<Record>>, columns: &Columns, rows: &mut Collector) -> Result<()> {
    let mut first_rows = records.by_ref().take(HEADER_ROWS).collect::<Result<Vec<_>>>()?;
    ensure!(!first_rows.is_empty(), "it has no prompts");
    let header = find_header(&first_rows, columns, rows)?.and_then(|index| first_rows.drain(..=index).next_back());
    let (headings, places) = match &header {
        Some(header) => {
            let places = columns.find(&header.cells.iter().map(|cell| cell.trim()).collect::<Vec<_>>());
            let has_names = header.cells.iter().any(|cell| columns.has(cell));
            let or_data = |error| {
                if has_names { error } else { anyhow!("{error}. If line {} is data, add --no-header", header.line) }
            };
            (header.cells.len(), places.map_err(or_data)?)
        }
        None => {
            let width = first_rows.iter().map(|row| row.cells.len()).max().unwrap_or(1);
            let is_one_column = first_rows.iter().all(|row| row.filled() == 1 && row.cells.len() == width);
            let numbers: Vec<String> = (1..=width).map(|number| number.to_string()).collect();
            (width, columns.find_by_number(&numbers, is_one_column)?)
        }
    };
    places.note.iter().for_each(|note| rows.note(note.clone()));
    for record in first_rows.into_iter().map(Ok).chain(records) {
        let record = record?;
        // Skip a row that repeats the header, as happens when several files were concatenated. In a table with one
        // column the row is kept, because it could be a real prompt.
        if header.as_ref().is_some_and(|header| header.filled() > 1 && header.cells == record.cells) {
            rows.note("a row that repeats the header is passed over".into());
            continue;
        }
        let row = || {
            if let Some(fault) = &record.fault {
                bail!("{fault}");
            }
            ensure!(
                record.cells.len() <= headings,
                "it has more cells than the header; put quotes around a cell that holds the separator"
            );
            places.row(|column| record.cell(column))
        };
        rows.push(record.line, row())?;
    }
    Ok(())
}
