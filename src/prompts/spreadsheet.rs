//! Reads the prompts from one sheet of an .xlsx file, cell by cell.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use calamine::{DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx};

use super::columns::{Columns, is_same_name};
use super::read::Collector;
use super::sheet_cell::{SheetCell, number_format};
use super::table::{self, Record};
use crate::limits;
use crate::text::format::{count, size};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// A cell's row and column, counted from 0.
type Position = (u32, u32);

const UNREADABLE: &str = "it isn't an .xlsx file, or is damaged or locked with a password";

pub fn read(bytes: &[u8], sheet: Option<&str>, columns: &Columns, rows: &mut Collector) -> Result<()> {
    check_unpacked_size(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).context(UNREADABLE)?;
    let sheet = choose_sheet(&mut workbook, sheet)?;
    let uncomputed = uncomputed_formulas(&mut workbook, &sheet)?;
    let mut merged = MergedCells::new(workbook.merge_cells_by_sheet_name(&sheet).context(UNREADABLE)?);
    let mut reader = workbook.worksheet_cells_reader(&sheet).context(UNREADABLE)?;
    let formats: Vec<_> = reader.styles().iter().map(number_format).collect();
    let mut cells = std::iter::from_fn(|| reader.next_cell_with_style_id().context(UNREADABLE).transpose()).peekable();
    let mut next_row = || -> Result<Option<(u32, BTreeMap<u32, SheetCell>)>> {
        let mut row = None;
        let mut filled = BTreeMap::new();
        let mut bytes = 0;
        while let Some(cell) = cells
            .next_if(|cell| row.zip(cell.as_ref().ok()).is_none_or(|(row, (cell, _))| cell.get_position().0 == row))
        {
            let (cell, style) = cell?;
            let (number, column) = cell.get_position();
            row = Some(number);
            let cell = match uncomputed.contains(&(number, column)) {
                true => SheetCell::uncomputed_formula(),
                false => SheetCell::of(cell.get_value(), formats.get(style).and_then(Option::as_ref)),
            };
            bytes += cell.text.len();
            check_row_size(number, bytes)?;
            ensure!((column as usize) < limits::TABLE_COLUMNS, UNREADABLE);
            if !cell.text.is_empty() {
                filled.insert(column, cell);
            }
        }
        Ok(row.map(|row| (row, filled)))
    };
    let all = std::iter::from_fn(|| next_row().transpose());
    table::read(all.filter_map(|row| row.and_then(|(row, cells)| merged.record(row, cells)).transpose()), columns, rows)
}

fn check_row_size(row: u32, bytes: usize) -> Result<()> {
    ensure!(bytes <= limits::ROW_BYTES, "row {} is over {}", u64::from(row) + 1, size(limits::ROW_BYTES as u64));
    Ok(())
}

/// Returns the positions of the cells that have a formula but no stored result. These cells would otherwise be read as
/// blank, and their rows would be skipped without a warning.
fn uncomputed_formulas(workbook: &mut Workbook, sheet: &str) -> Result<HashSet<Position>> {
    let mut reader = workbook.worksheet_cells_reader(sheet).context(UNREADABLE)?;
    let mut found = HashSet::new();
    while let Some(cell) = reader.next_cell_with_formula_metadata().context(UNREADABLE)? {
        if cell.formula.is_some() && cell.value == DataRef::Empty {
            found.insert(cell.pos);
        }
    }
    Ok(found)
}

/// Copies the value of a merged cell into each row that the cell covers. An .xlsx file stores that value only once, at
/// the top left of the merged range.
struct MergedCells {
    /// Maps the top left position of each merged range to its bottom right position.
    ends: HashMap<Position, Position>,
    /// The ranges of merged cells that cover the spreadsheet row being read, keyed by their first column. Each has its
    /// bottom right position and its value.
    open: BTreeMap<u32, (Position, SheetCell)>,
    /// How many values have been copied down from merged cells in earlier rows. The count is checked against the limit
    /// on a table's cells.
    copies: usize,
}

impl MergedCells {
    fn new(ranges: Vec<Dimensions>) -> Self {
        Self {
            ends: ranges.into_iter().map(|range| (range.start, range.end)).collect(),
            open: BTreeMap::new(),
            copies: 0,
        }
    }

    /// Builds the record for one row from its own `cells` and the values of the merged cells that cover it. Returns
    /// `None` if the row has no value of its own, because such a row counts as blank.
    fn record(&mut self, row: u32, mut cells: BTreeMap<u32, SheetCell>) -> Result<Option<Record>> {
        if cells.is_empty() {
            return Ok(None);
        }
        self.open.retain(|_, ((last_row, _), _)| *last_row >= row);
        self.copies += self.open.len();
        ensure!(self.copies <= limits::TABLE_CELLS, "it has over {} cells; split it", count(limits::TABLE_CELLS));
        for (&column, cell) in &cells {
            if let Some(&end) = self.ends.get(&(row, column)) {
                self.open.insert(column, (end, cell.clone()));
            }
        }
        check_row_size(row, self.open.values().map(|(_, cell)| cell.text.len()).sum())?;
        let mut merged_columns = Vec::new();
        for (&column, ((_, last_column), cell)) in &self.open {
            cells.insert(column, cell.clone());
            merged_columns.push(column as usize..=*last_column as usize);
        }
        let mut texts = Vec::new();
        let mut broken_cells = Vec::new();
        for (column, SheetCell { text, fault }) in cells {
            texts.resize(column as usize, String::new());
            texts.push(text);
            broken_cells.extend(fault.map(|why| (column as usize, why)));
        }
        Ok(Record::new(row as usize + 1, texts, None).map(|record| Record { broken_cells, merged_columns, ..record }))
    }
}

/// Fails if the .xlsx archive unpacks to more than the size limits. It measures this by really unpacking each part,
/// because the sizes that the archive declares may be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).context(UNREADABLE)?;
    let mut room = limits::AUDIT_BYTES;
    for index in 0..archive.len() {
        let part = archive.by_index(index).context(UNREADABLE)?;
        let name = part.name().context(UNREADABLE)?.to_lowercase();
        // The archive's parts for the styles, theme, workbook and shared strings get lower limits on their unpacked
        // size. These parts are parsed whole into memory, where they take many times their size in the file.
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

/// Returns the name of the sheet to read: the sheet that the user named, or else the only visible sheet that isn't
/// empty. Fails if there is no such sheet, or if there are several.
fn choose_sheet(workbook: &mut Workbook, named: Option<&str>) -> Result<String> {
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.retain(|sheet| {
        sheet.typ == SheetType::WorkSheet && (named.is_some() || sheet.visible == SheetVisible::Visible)
    });
    let mut has_cells = |name: &str| {
        let Ok(mut reader) = workbook.worksheet_cells_reader(name) else { return true };
        std::iter::from_fn(|| reader.next_cell_with_formula_metadata().ok()?)
            .any(|cell| cell.value != DataRef::Empty || cell.formula.is_some())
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
