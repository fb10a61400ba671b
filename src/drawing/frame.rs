//! Defines `Drawing`, the whole content of one slide or of one illustration on a page, and lays it out as an SVG slide.

use super::body::Body;
use super::prose::{self, Keep};
use super::sheet::{Column, EM, FONT, Ink, Palette, Sheet, escaped};
use super::{Piece, PieceKind};
use crate::text::{mask, one_line};

/// The range of widths, in ems, that a slide may have. The smallest width at which everything fits is used, because it
/// gives the largest letters.
const SLIDE_WIDTHS: std::ops::RangeInclusive<u32> = 40..=160;

#[derive(Clone, Debug, Default)]
pub struct Drawing {
    /// The wording of a lesson's step, which is shown at the top, above the rest of the slide or illustration.
    pub preface: Vec<Body>,
    /// The prompt or reply that this slide or illustration is about. It is shown above the charts and tables in
    /// `bodies`.
    pub text: Vec<Piece>,
    pub bodies: Vec<Body>,
    /// The notes for the caption: where the numbers come from, and how to read this slide or illustration.
    pub notes: Vec<String>,
}

impl Drawing {
    /// Joins the notes of this slide or illustration into a caption. `shown` is the text that the reader sees. If that
    /// text contains the symbol that replaces obscene words, the caption also explains the symbol.
    pub fn caption(&self, shown: &str) -> String {
        let masked = shown.contains(mask::GLYPH).then(|| format!("{} masked", mask::GLYPH));
        self.notes.iter().cloned().chain(masked).collect::<Vec<_>>().join(" · ")
    }

    /// Paints the slide's content, except for the caption, and returns the height used.
    fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        let is_alone = self.bodies.iter().all(|body| matches!(body, Body::Words(_)));
        // If the prompt's tokens are boxed or coloured, the reader is meant to study the prompt itself, so allow the
        // prompt more lines on the slide.
        let lines_above_a_body = if self.text.iter().any(Piece::has_ground) { 4 } else { 2 };
        let lines = if is_alone { 8 } else { lines_above_a_body };
        let mut height = self.preface.iter().fold(0.0, |height, body| height + body.draw(sheet, column.below(height)));
        if height > 0.0 {
            sheet.line(
                &[(column.left, column.top + height + 0.4), (column.right(), column.top + height + 0.4)],
                Ink::Faint,
                0.06,
                &[],
            );
            height += 0.8;
        }
        height += prose::draw(sheet, column.below(height), &self.text, 1.25, Keep::Last(lines));
        self.bodies.iter().fold(height, |height, body| {
            let top = if height > 0.0 { height + 0.6 } else { 0.0 };
            top + body.draw(sheet, column.below(top))
        })
    }

    /// Renders the drawing as an SVG slide of 1920 × 1080, at the largest font size that fits. `title` may be empty.
    pub fn slide(&self, title: &str, palette: Palette) -> String {
        Self::slides(std::slice::from_ref(self), title, palette).concat()
    }

    /// Renders each drawing as an SVG slide. All the slides use one font size, and their content ends at the same
    /// height, so that the last chart stays in place from slide to slide.
    pub fn slides(drawings: &[Self], title: &str, palette: Palette) -> Vec<String> {
        let title = one_line(title);
        let fits =
            |&width: &f64| drawings.iter().all(|drawing| SlideLayout::of(drawing, &title, palette, width).spare >= 0.0);
        let width = SLIDE_WIDTHS.step_by(2).map(f64::from).find(fits).unwrap_or(f64::from(*SLIDE_WIDTHS.end()));
        let layouts: Vec<SlideLayout> =
            drawings.iter().map(|drawing| SlideLayout::of(drawing, &title, palette, width)).collect();
        let least_spare = layouts.iter().map(|layout| layout.spare).fold(f64::INFINITY, f64::min).max(0.0);
        let slide = |(drawing, SlideLayout { mut sheet, column, spare, caption, caption_top }): (
            &Self,
            SlideLayout,
        )| {
            drawing.draw(&mut sheet, column.below(spare.max(0.0) - least_spare * 2.0 / 3.0));
            draw_caption(&mut sheet, Column { top: caption_top, ..column }, &caption, width);
            let (width, height) = (width * EM, width * EM * 9.0 / 16.0);
            format!(
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1920\" height=\"1080\" viewBox=\"0 0 {width} {height}\" {FONT} role=\"img\">\n\
             <desc>{}</desc>\n<rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n{}</svg>\n",
                escaped(&sheet.in_words()),
                palette.colour(Ink::Paper),
                sheet.svg
            )
        };
        drawings.iter().zip(layouts).map(slide).collect()
    }
}

/// One attempt at laying a slide out at a given width: the resulting measurements, and the slide's SVG, on which only
/// the title has been painted so far.
struct SlideLayout {
    sheet: Sheet,
    /// The area of the slide below the title.
    column: Column,
    /// The height that is left over once the content is on the slide. It is negative if the content doesn't fit.
    spare: f64,
    caption: String,
    caption_top: f64,
}

/// The unit of length for a slide's title, caption and margins, as a fraction of the slide's width. They therefore keep
/// their size when the rest of the slide is scaled to fit.
const UNIT: f64 = 1.0 / 48.0;

impl SlideLayout {
    fn of(drawing: &Drawing, title: &str, palette: Palette, width: f64) -> Self {
        let unit = width * UNIT;
        let column = Column { left: 2.4 * unit, top: 1.4 * unit, width: width - 4.8 * unit };
        let mut sheet = Sheet::new(palette);
        // On a slide that has a lesson's words, the title only says where in the lesson the reader is, so it is small
        // and dim.
        let (kind, size) =
            if drawing.preface.is_empty() { (PieceKind::Strong(Ink::Text), 1.7) } else { (PieceKind::Dim, 0.9) };
        let column = column.below(
            prose::draw(&mut sheet, column, &[Piece::new(title, kind)], size * unit, Keep::First(2)) + 0.4 * unit,
        );
        let mut trial = Sheet::new(palette);
        let height = drawing.draw(&mut trial, column);
        let caption = drawing.caption(&trial.in_words());
        let caption_top = width * 9.0 / 16.0 - unit - draw_caption(&mut trial, column, &caption, width);
        Self { sheet, column, spare: caption_top - 0.4 * unit - column.top - height, caption, caption_top }
    }
}

fn draw_caption(sheet: &mut Sheet, column: Column, caption: &str, slide_width: f64) -> f64 {
    prose::draw(sheet, column, &[Piece::new(caption, PieceKind::Dim)], 0.8 * slide_width * UNIT, Keep::First(3))
}
