//! One sheet of an .xlsx file, read cell by cell.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx};
use ssfmt::{FormatOptions, NumberFormat};

use super::columns::{Columns, is_same_name};
use super::read::Collector;
use super::table::{self, Record};
use crate::limits;
use crate::text::files;
use crate::text::format::size;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// Excel's own limit for a number format's code.
const LONGEST_FORMAT: usize = 255;
const UNREADABLE: &str = "it isn't an .xlsx file, or is damaged or locked with a password";

pub fn read(bytes: &[u8], sheet: Option<&str>, columns: &Columns, rows: &mut Collector) -> Result<()> {
    check_unpacked_size(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).context(UNREADABLE)?;
    let sheet = choose_sheet(&mut workbook, sheet)?;
    let mut reader = workbook.worksheet_cells_reader(&sheet).context(UNREADABLE)?;
    let formats: Vec<Option<NumberFormat>> = reader.styles().iter().map(number_format).collect();
    let mut cells = std::iter::from_fn(|| reader.next_cell_with_style_id().context(UNREADABLE).transpose()).peekable();
    let mut next_row = || -> Result<Option<(usize, Vec<String>)>> {
        let mut row = None;
        let mut texts = Vec::new();
        let mut bytes = 0;
        while let Some(cell) = cells
            .next_if(|cell| row.zip(cell.as_ref().ok()).is_none_or(|(row, (cell, _))| cell.get_position().0 == row))
        {
            let (cell, style) = cell?;
            let (number, column) = cell.get_position();
            row = Some(number);
            let text = text_of(cell.get_value(), formats.get(style).and_then(Option::as_ref));
            bytes += text.len();
            ensure!(
                bytes <= limits::ROW_BYTES,
                "row {} is over {}",
                u64::from(number) + 1,
                size(limits::ROW_BYTES as u64)
            );
            ensure!((column as usize) < limits::TABLE_COLUMNS, UNREADABLE);
            if !text.is_empty() {
                texts.resize(texts.len().max(column as usize + 1), String::new());
                texts[column as usize] = text;
            }
        }
        Ok(row.map(|row| (row as usize + 1, texts)))
    };
    let all = std::iter::from_fn(|| next_row().transpose());
    table::read(
        all.filter_map(|row| row.map(|(line, cells)| Record::new(line, cells, None)).transpose()),
        columns,
        rows,
    )
}

/// By unpacking it, as the sizes that it states may be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).context(UNREADABLE)?;
    let mut room = limits::AUDIT_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).context(UNREADABLE)?;
        let name = part.name().context(UNREADABLE)?.to_lowercase();
        // These are held in memory, where they take many times their size.
        let own_limit = match ["styles", "theme", "workbook"].iter().any(|held| name.contains(held)) {
            true => limits::ROW_BYTES as u64,
            false if name.contains("sharedstrings") => limits::AUDIT_BYTES / 2,
            false => limits::AUDIT_BYTES,
        };
        let unpacked = io::copy(&mut part.take(room.min(own_limit) + 1), &mut io::sink()).context(UNREADABLE)?;
        ensure!(unpacked <= room, "it unpacks to over the limit of {}; split it", size(limits::AUDIT_BYTES));
        ensure!(unpacked <= own_limit, "its {name} unpacks to over the limit of {}; save it as CSV", size(own_limit));
        room -= unpacked;
    }
    Ok(())
}

/// The one that is named, or the only one that shows anything.
fn choose_sheet(workbook: &mut Workbook, named: Option<&str>) -> Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| {
        sheet.typ == SheetType::WorkSheet && (named.is_some() || sheet.visible == SheetVisible::Visible)
    });
    let mut has_cells = |name: &str| {
        let Ok(mut reader) = workbook.worksheet_cells_reader(name) else { return true };
        std::iter::from_fn(|| reader.next_cell().ok()?).any(|cell| *cell.get_value() != DataRef::Empty)
    };
    let names: Vec<String> = sheets.into_iter().map(|sheet| sheet.name).filter(|name| has_cells(name)).collect();
    let listed = names.iter().take(30).map(|name| format!("“{name}”")).collect::<Vec<_>>().join(", ");
    match (named, &names[..]) {
        (_, []) => bail!("it has no prompts"),
        (None, [only]) => Ok(only.clone()),
        (None, _) => bail!("which sheet holds the prompts? Name one with --sheet: {listed}"),
        (Some(named), _) => {
            let found =
                names.iter().find(|name| *name == named).or(names.iter().find(|name| is_same_name(name, named)));
            found.cloned().with_context(|| format!("there is no sheet “{named}”, only {listed}"))
        }
    }
}

/// `None` for one that shows a number as it is stored.
fn number_format(style: &Style) -> Option<NumberFormat> {
    let code = &style.number_format.as_ref()?.format_code;
    let is_own = code.len() <= LONGEST_FORMAT && !code.eq_ignore_ascii_case("general") && code != "@";
    is_own.then(|| NumberFormat::parse(code).ok())?
}

/// As a spreadsheet writes it into a CSV file, but with a date as in ISO 8601.
fn text_of(value: &DataRef, format: Option<&NumberFormat>) -> String {
    let shown = |number: f64| match format {
        Some(format) => format.format(number, &FormatOptions::default()).trim().into(),
        None => number.to_string(),
    };
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => files::unix_line_ends(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => files::unix_line_ends(text),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => shown(*number),
        DataRef::Bool(is_true) => is_true.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => shown(time.as_f64()),
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
    }
}
