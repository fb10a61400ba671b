//! Paints two things on slides: a slider, and the strip, which lays the tokens' chances end to end from 0 to 1 and
//! shows where a draw's random number falls.

use super::Ink;
use super::sheet::{Align, Column, Sheet, Type};
use crate::text::in_type;
use crate::view::strip::{StripPart, StripView};

const THICKNESS: f64 = 0.9;

#[derive(Clone, Debug)]
pub struct DrawnSlider {
    /// The slider's name and value.
    pub words: String,
    /// The position of the slider's knob, from 0 at the left end to 1 at the right end.
    pub position: f64,
}

/// Paints the tokens' chances end to end as one strip, with a marker at the draw's random number and a description
/// beside it. Returns the height used.
pub fn draw_strip(sheet: &mut Sheet, column: Column, strip: &StripView) -> f64 {
    let width = column.width * 0.58;
    let part = |sheet: &mut Sheet, from: f64, to: f64, ink, more| {
        sheet.rectangle(
            [column.left + from * width, column.top, ((to - from) * width - 0.06).max(0.04), THICKNESS],
            ink,
            more,
        );
    };
    let mut start = 0.0;
    for &StripPart { end, is_hit, .. } in &strip.parts {
        part(sheet, start, end, if is_hit { Ink::Orange } else { Ink::Blue }, "");
        start = end;
    }
    if start < 1.0 - 1e-9 {
        part(sheet, start, 1.0, Ink::Faint, "");
    }
    if let Some(place) = strip.marker {
        sheet.text(
            (column.left + place * width, column.top + THICKNESS + 0.4),
            "▲",
            Type::PLAIN.aligned(Align::Middle),
        );
    }
    let words = Type::PLAIN.head(&in_type(&strip.in_words(), None), column.width - width - 0.8);
    sheet.text((column.left + width + 0.8, column.top + THICKNESS / 2.0), &words, Type::PLAIN);
    THICKNESS + 1.0
}

impl DrawnSlider {
    /// Paints the slider, and returns its height.
    pub fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        let middle = column.top + 0.8;
        let (left, right) = (column.left + 11.5, column.right());
        let knob = left + self.position * (right - left);
        sheet.text((column.left, middle), &self.words, Type::BOLD.ink(Ink::Orange));
        sheet.line(&[(left, middle), (right, middle)], Ink::Faint, 0.25, &[]);
        sheet.line(&[(left, middle), (knob, middle)], Ink::Orange, 0.25, &[]);
        sheet.rectangle([knob - 0.3, middle - 0.6, 0.6, 1.2], Ink::Orange, "");
        1.6
    }
}
