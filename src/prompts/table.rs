//! CSV as spreadsheets save it: with commas, semicolons or tabs, and perhaps a title above the header.

use anyhow::{Context, Result, ensure};

use super::row::{Columns, Rows};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// For a table of one column, in which a spreadsheet leaves the others unquoted. Text never holds it.
const NO_DELIMITER: u8 = 0;
/// The header is among the first so many rows.
const HEADER_ROWS: usize = 20;

struct Record<'a> {
    line: usize,
    cells: Vec<String>,
    /// As the file has it.
    raw: &'a str,
}

/// Without the blank ones, and without blank cells at the end.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record<'_>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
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
        let mut cells: Vec<String> = record.iter().map(|cell| cell.trim().into()).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        Some(Record { line: first_line, cells, raw })
    });
    all.filter(|record| !record.cells.is_empty() && !record.raw.starts_with("sep="))
}

/// The delimiter, and the header under it. That is the first row with a wanted name, or else the first.
fn find_header<'a>(text: &'a str, columns: &Columns) -> Option<(u8, Record<'a>)> {
    let candidates = DELIMITERS
        .into_iter()
        .flat_map(|delimiter| records(text, delimiter).take(HEADER_ROWS).map(move |record| (delimiter, record)));
    let (named, others): (Vec<_>, Vec<_>) =
        candidates.partition(|(_, record)| record.cells.iter().any(|cell| columns.has(cell)));
    let first_line = others.iter().map(|(_, record)| record.line).min();
    let (delimiter, header) =
        match named.into_iter().min_by_key(|(_, record)| (record.line, usize::MAX - record.cells.len())) {
            Some(found) => found,
            None => others
                .into_iter()
                .filter(|(_, record)| Some(record.line) == first_line)
                .max_by_key(|(_, record)| record.cells.len())?,
        };
    let is_one_column = !header.raw.bytes().any(|byte| DELIMITERS.contains(&byte));
    Some((if is_one_column { NO_DELIMITER } else { delimiter }, header))
}

pub fn read(text: &str, columns: &Columns) -> Result<Rows> {
    let (delimiter, header) = find_header(text, columns).context("it has no prompts")?;
    let places = columns.find(&header.cells.iter().map(String::as_str).collect::<Vec<_>>())?;
    let row = |record: &Record| {
        ensure!(
            has_sound_quotes(record.raw, delimiter),
            "a quote isn't closed where its cell ends; write \"\" for one within quotes"
        );
        ensure!(
            record.cells.len() <= header.cells.len(),
            "it has more cells than the header; put quotes around a cell that holds “{}”",
            char::from(delimiter)
        );
        places.row(|index| Ok(record.cells.get(index).cloned().unwrap_or_default()))
    };
    let body = records(text, delimiter).filter(|record| record.line > header.line && record.cells != header.cells);
    Ok(body.map(|record| (record.line, row(&record))).collect())
}

/// The csv crate reads past a quote that is open or closed too soon, which would merge rows or drop quotes unseen.
fn has_sound_quotes(raw: &str, delimiter: u8) -> bool {
    let delimiter = char::from(delimiter);
    let mut rest = raw;
    loop {
        if let Some(quoted) = rest.strip_prefix('"') {
            rest = quoted;
            loop {
                let Some((_, after)) = rest.split_once('"') else { return false };
                rest = after.strip_prefix('"').unwrap_or(after);
                if rest.len() == after.len() {
                    break;
                }
            }
            if !rest.split(delimiter).next().unwrap_or_default().trim().is_empty() {
                return false;
            }
        }
        let Some((_, next)) = rest.split_once(delimiter) else { return true };
        rest = next;
    }
}
