//! Texts, each over a bar for each of its tokens.

use super::prose::{self, Keep, Piece};
use super::sheet::{Align, Column, Ink, Sheet, Type};
use crate::text::format::percent;

const NAME: f64 = 6.2;
const TRACE: f64 = 2.8;

#[derive(Clone, Debug)]
pub struct Lanes {
    pub lanes: Vec<Trace>,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub name: String,
    pub text: Vec<Piece>,
    /// Where and why it parts from another. Only a page has room for this.
    pub detail: String,
    /// `None` for one that isn't known. Without any, the lane is only its text.
    pub chances: Vec<Option<f64>>,
    pub ink: Ink,
}

impl Lanes {
    pub(super) fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        let longest = self.lanes.iter().map(|lane| lane.chances.len()).max().unwrap_or(0).max(1);
        let mut height = 0.0;
        for lane in &self.lanes {
            sheet.text(
                (column.left, column.top + height + 0.7),
                &Type::BOLD.head(&lane.name, NAME - 0.4),
                Type::BOLD.ink(lane.ink),
            );
            let (indent, lines) = if column.is_narrow() { (0.0, 5) } else { (NAME, 2) };
            height += if column.is_narrow() { 1.4 } else { 0.0 };
            height += prose::draw(sheet, column.below(height).indented(indent), &lane.text, 0.95, Keep::First(lines))
                .max(1.4);
            if !lane.chances.is_empty() {
                lane.draw_trace(sheet, column.below(height + 0.4).indented(indent.max(2.8)), longest);
                height += TRACE + 0.8;
            }
            height += 0.5;
        }
        height
    }
}

impl Trace {
    fn draw_trace(&self, sheet: &mut Sheet, column: Column, longest: usize) {
        if let Some(sum) = self.chances.iter().copied().sum::<Option<f64>>() {
            sheet.describe(&format!("(a mean chance of {})", percent(sum / self.chances.len() as f64)));
        }
        let bottom = column.top + TRACE;
        for (y, label) in [(column.top, "100%"), (bottom, "0")] {
            sheet.line(&[(column.left, y), (column.right(), y)], Ink::Faint, 0.05, &[]);
            sheet.text((column.left - 0.3, y), label, Type { size: 0.75, ..Type::SMALL }.aligned(Align::Right));
        }
        let pitch = column.width / longest as f64;
        for (index, chance) in self.chances.iter().enumerate() {
            let x = column.left + index as f64 * pitch;
            match chance.map(|chance| (chance * TRACE).max(0.05)) {
                Some(height) => sheet.rectangle([x, bottom - height, 0.8 * pitch, height], self.ink, ""),
                None => sheet.text((x, bottom - 0.5), "?", Type::SMALL),
            }
        }
    }
}
