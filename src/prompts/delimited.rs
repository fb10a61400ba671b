//! Reads CSV files as spreadsheets save them, with commas, semicolons, tabs or vertical bars between the cells.

use anyhow::{Result, ensure};

use super::columns::{Columns, is_usual};
use super::read::Collector;
use super::table::{self, HEADER_ROWS, Record};
use crate::limits;
use crate::text::format::count;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The delimiter that is used for a table with only one column. It is the NUL byte, which text never contains, so no
/// line is split. A spreadsheet may leave commas and semicolons unquoted in such a table.
const NO_DELIMITER: u8 = 0;
/// How many bytes at the start of the file are examined to detect the delimiter.
const START_BYTES: usize = 200_000;

const OPEN_QUOTE: &str = "a quote isn't closed where its cell ends; write \"\" for one within quotes";
const ROWS_IN_QUOTES: &str =
    "its quotes run over lines that look like rows of their own; save the file as CSV or .xlsx";

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    AroundCells,
    PlainText,
}

pub fn read(text: &str, columns: &Columns, rows: &mut Collector) -> Result<()> {
    let delimiter = find_delimiter(text, columns);
    let cells = text.bytes().filter(|&byte| byte == delimiter).count();
    ensure!(cells <= limits::TABLE_CELLS, "it has over {} cells; split it", count(limits::TABLE_CELLS));
    // Many programs write tab-separated files without ever quoting a cell. If the quotes in a tab-separated file don't
    // pair up, assume that it is such a file, and read its quotes as ordinary characters.
    let has_plain_quotes = delimiter == b'\t'
        && records(text, delimiter, Quotes::AroundCells).any(|record| record.fault.as_deref() == Some(OPEN_QUOTE));
    if has_plain_quotes {
        rows.note("its quotes don't pair up around cells, so each is read as a part of the text".into());
    }
    let quotes = if has_plain_quotes { Quotes::PlainText } else { Quotes::AroundCells };
    table::read(records(text, delimiter, quotes).map(Ok), columns, rows)
}

/// Returns whether the text starts like a table: with a row of column names, and with the same number of cells in most
/// rows. This is for files whose extension doesn't tell their format.
pub fn has_header(text: &str) -> bool {
    let is_name = |cell: &str| cell.starts_with(char::is_alphabetic) && cell.split_whitespace().count() <= 3;
    DELIMITERS.into_iter().any(|delimiter| {
        let rows = first_rows(text, delimiter);
        let Some(first) = rows.first().filter(|first| first.cells.len() > 1) else { return false };
        // Split the raw line, without trimming the cells. In a sentence a space follows each comma, so the pieces of a
        // sentence don't pass as column names.
        let line = text.lines().nth(first.line - 1).unwrap_or_default();
        let has_only_names = line.split(char::from(delimiter)).all(|cell| is_name(cell.trim_matches('"')));
        let has_usual_name = first.cells.iter().any(|cell| is_usual(cell));
        (has_only_names || has_usual_name) && rows.len() > 1 && is_regular(&rows)
    })
}

fn first_rows(text: &str, delimiter: u8) -> Vec<Record> {
    records(&text[..text.floor_char_boundary(START_BYTES)], delimiter, Quotes::AroundCells).take(HEADER_ROWS).collect()
}

/// Returns whether more than half of the rows have the same number of cells, and that number is at least two.
fn is_regular(rows: &[Record]) -> bool {
    let as_wide = |row: &Record| rows.iter().filter(|other| other.cells.len() == row.cells.len()).count();
    rows.iter().any(|row| row.cells.len() > 1 && as_wide(row) * 2 > rows.len())
}

/// Detects the file's delimiter. It prefers a delimiter that gives a header row with the name of a column that the
/// audit needs, and then a delimiter that splits most rows into the same number of cells. Returns `NO_DELIMITER` if the
/// file has only one column.
fn find_delimiter(text: &str, columns: &Columns) -> u8 {
    let tables = DELIMITERS.map(|delimiter| (delimiter, first_rows(text, delimiter)));
    let headers =
        tables.iter().filter_map(|(delimiter, rows)| Some((*delimiter, &rows[table::named_header(rows, columns)?])));
    let named = headers
        .filter(|_| !columns.no_header())
        .min_by_key(|(_, header)| (header.line, usize::MAX - header.cells.len()));
    if let Some((delimiter, header)) = named {
        let line = text.lines().nth(header.line - 1).unwrap_or_default();
        let is_one_column = !line.bytes().any(|byte| DELIMITERS.contains(&byte));
        return if is_one_column { NO_DELIMITER } else { delimiter };
    }
    // Try the delimiters in reverse order, so that the comma is tried last. Ordinary sentences contain commas too.
    tables.iter().rfind(|(_, rows)| is_regular(rows)).map_or(NO_DELIMITER, |(delimiter, _)| *delimiter)
}

/// Parses the text into rows of cells. Spaces around a cell are dropped, unless the cell is in quotes. A row with an
/// error, such as an unclosed quote, may have absorbed the lines below it. Each of those lines is also returned as a
/// row with an error, so that no line is lost silently.
fn records(text: &str, delimiter: u8, quotes: Quotes) -> impl Iterator<Item = Record> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .quoting(quotes == Quotes::AroundCells)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut line = 1;
    let mut start = 0;
    let all = std::iter::from_fn(move || {
        reader.read_record(&mut record).ok().filter(|&has_more| has_more)?;
        let read = text.get(start..reader.position().byte() as usize)?;
        let raw = read.trim_start_matches('\n');
        let first_line = line + read.len() - raw.len();
        start += read.len();
        line += read.matches('\n').count();
        let is_separator_hint = first_line == 1 && raw.starts_with("sep=");
        let quoted = match quotes {
            Quotes::AroundCells => quoted_cells(raw, char::from(delimiter)),
            Quotes::PlainText => Some(Vec::new()),
        };
        let is_quoted = |index: usize| quoted.as_ref().is_some_and(|quoted| quoted.get(index) == Some(&true));
        let cell = |(index, cell): (usize, &str)| if is_quoted(index) { cell.into() } else { cell.trim().into() };
        let cells = record.iter().take(limits::TABLE_COLUMNS).enumerate().map(cell).collect();
        let fault = match quoted {
            None => Some(OPEN_QUOTE),
            Some(_) if delimiter == b'\t' && holds_whole_rows(raw) => Some(ROWS_IN_QUOTES),
            Some(_) if record.len() > limits::TABLE_COLUMNS => Some("it has more cells than a spreadsheet's row"),
            Some(_) => None,
        };
        let own = if is_separator_hint { None } else { Record::new(first_line, cells, fault.map(Into::into)) };
        let swallowed = if fault.is_some() { raw } else { "" };
        let swallowed = swallowed.lines().zip(first_line..).skip(1).filter_map(move |(text, line)| {
            Record::new(line, vec![text.into()], Some(format!("it lies within the quote that line {first_line} opens")))
        });
        Some(own.into_iter().chain(swallowed))
    });
    all.flatten()
}

/// Returns whether a record of a tab-separated file that spans several lines, because of quotes, could equally be
/// several separate rows. That is so if each of its lines has the same number of tabs.
fn holds_whole_rows(raw: &str) -> bool {
    let mut tabs = raw.lines().map(|line| line.matches('\t').count()).peekable();
    let first = tabs.next().unwrap_or(0);
    first > 0 && tabs.peek().is_some() && tabs.all(|count| count == first)
}

/// Returns, for each cell of the raw CSV record, whether the cell is in quotes. Returns `None` if a quote is never
/// closed, or is closed before its cell ends. The csv crate accepts those mistakes, and would silently merge rows or
/// drop quotes.
fn quoted_cells(raw: &str, delimiter: char) -> Option<Vec<bool>> {
    let mut cells = Vec::new();
    let mut rest = raw;
    loop {
        cells.push(rest.starts_with('"'));
        if let Some(quoted) = rest.strip_prefix('"') {
            rest = quoted;
            loop {
                let (_, after) = rest.split_once('"')?;
                rest = after.strip_prefix('"').unwrap_or(after);
                if rest.len() == after.len() {
                    break;
                }
            }
            if !rest.split(delimiter).next().unwrap_or_default().trim().is_empty() {
                return None;
            }
        }
        let Some((_, next)) = rest.split_once(delimiter) else { return Some(cells) };
        rest = next;
    }
}
