//! Paints a small table of text on a slide.

use super::sheet::{Align, Column, Ink, Sheet, Type};
use crate::view::grid::Grid;

const ROW: f64 = 1.6;
const GUTTER: f64 = 0.9;

pub fn draw(sheet: &mut Sheet, column: Column, grid: &Grid) -> f64 {
    let style = Type::PLAIN;
    let widest = |(index, (heading, _)): (usize, (&str, bool))| {
        grid.rows.iter().map(|row| style.width(&row[index])).fold(Type::SMALL.width(heading), f64::max)
    };
    let mut widths: Vec<f64> = grid.columns().enumerate().map(widest).collect();
    // If the table is too wide, the widest columns are narrowed until it fits.
    let room = column.width - GUTTER * widths.len().saturating_sub(1) as f64;
    let mut most = room;
    while widths.iter().map(|width| width.min(most)).sum::<f64>() > room && most > 1.0 {
        most -= 0.25;
    }
    widths.iter_mut().for_each(|width| *width = width.min(most));
    let mut x = column.left;
    let mut places = Vec::new();
    for ((heading, is_number), width) in grid.columns().zip(widths) {
        let (at, align) = if is_number { (x + width, Align::Right) } else { (x, Align::Left) };
        sheet.text((at, column.top + ROW / 2.0), &Type::SMALL.head(heading, width), Type::SMALL.aligned(align));
        places.push((at, align, width));
        x += width + GUTTER;
    }
    // The cells are painted row by row, because a screen reader reads them in the order in which they were painted.
    for (line, row) in grid.rows.iter().enumerate() {
        for (cell, &(at, align, width)) in row.iter().zip(&places) {
            sheet.text((at, column.top + (line as f64 + 1.6) * ROW), &style.head(cell, width), style.aligned(align));
        }
    }
    sheet.line(&[(column.left, column.top + ROW), (x - GUTTER, column.top + ROW)], Ink::Faint, 0.06, &[]);
    (grid.rows.len() as f64 + 1.1) * ROW
}
