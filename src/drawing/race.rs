//! Paints several runs one below the other. Under each run's text is a row of bars, one for the chance of each token.

use super::Piece;
use super::prose::{self, Keep};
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
    /// A sentence on where and why this run differs from the run that it is compared with. Pages show it, but slides
    /// have no space for it.
    pub detail: String,
    /// The chance of each of the run's tokens, or `None` where it isn't known. If the vector is empty, the run's text
    /// is shown without bars.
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

            height +=
                prose::draw(sheet, column.below(height).indented(NAME), &lane.text, 0.95, Keep::First(2)).max(1.4);
            if !lane.chances.is_empty() {
                lane.draw_trace(sheet, column.below(height + 0.4).indented(NAME), longest);
                height += TRACE + 0.8;
            }
            height += 0.5;
        }
        height
    }
}

impl Trace {
    /// Describes the mean chance of the run's tokens. A screen reader gets this in place of the bars.
    pub fn mean_in_words(&self) -> String {
        let sum: Option<f64> = self.chances.iter().copied().sum();
        format!("(a mean chance of {})", percent(sum.map(|sum| sum / self.chances.len() as f64)))
    }

    fn draw_trace(&self, sheet: &mut Sheet, column: Column, longest: usize) {
        sheet.describe(&self.mean_in_words());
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
