//! A whole figure, on a slide or for a page.

use super::body::Body;
use super::prose::{self, Keep, Piece, PieceKind};
use super::sheet::{Column, EM, Ink, Palette, Sheet, escaped};
use crate::text::{mask, one_line};

const FONT: &str = "font-family=\"'DejaVu Sans', Verdana, sans-serif\"";
/// A slide's width in ems: the first at which all fits.
const SLIDE_WIDTHS: std::ops::RangeInclusive<u32> = 40..=160;

#[derive(Clone, Debug, Default)]
pub struct Drawing {
    /// The text that it is about, above it.
    pub text: Vec<Piece>,
    pub bodies: Vec<Body>,
    /// What its figures come from, and how to read it.
    pub notes: Vec<String>,
}

/// A drawing as a page holds it.
pub struct PageFigure {
    /// One picture for each width of window.
    pub svg: String,
    /// What the first picture shows, for a screen reader.
    pub words: String,
    pub caption: String,
}

impl Drawing {
    /// The notes, with the key to the mask if the words that are shown have any masked.
    fn caption(&self, shown: &str) -> String {
        let masked = shown.contains(mask::GLYPH).then(|| format!("{} masked", mask::GLYPH));
        self.notes.iter().cloned().chain(masked).collect::<Vec<_>>().join(" · ")
    }

    fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        let is_alone = self.bodies.iter().all(|body| matches!(body, Body::Words(_)));
        // Boxes and colours are themselves what the figure shows.
        let lines_above_a_body = if self.text.iter().any(Piece::has_ground) { 4 } else { 2 };
        let lines = if is_alone { 8 } else { lines_above_a_body } * if column.is_narrow() { 2 } else { 1 };
        let text =
            prose::draw(sheet, column, &self.text, if column.is_narrow() { 1.05 } else { 1.25 }, Keep::Last(lines));
        self.bodies.iter().fold(text, |height, body| {
            let top = if height > 0.0 { height + 0.6 } else { 0.0 };
            top + body.draw(sheet, column.below(top))
        })
    }

    /// Lays the drawing out in the page's colours, once for each width in ems, under the class that goes with it.
    pub fn for_page(&self, widths: &[(f64, &str)]) -> PageFigure {
        let mut svg = String::new();
        let mut words = Vec::new();
        for &(width, class) in widths {
            let mut sheet = Sheet::new(Palette::Page);
            let height = self.draw(&mut sheet, Column { left: 0.0, top: 0.0, width }) + 0.3;
            let (width, height) = (width * EM, height * EM);
            svg += &format!(
                "<svg class=\"{class}\" viewBox=\"0 0 {width:.0} {height:.0}\" {FONT} aria-hidden=\"true\">\n{}</svg>",
                sheet.svg
            );
            words.push(sheet.in_words());
        }
        PageFigure { svg, caption: self.caption(&words.concat()), words: words.into_iter().next().unwrap_or_default() }
    }

    /// 1920 × 1080, in the largest type that fits. The title may be empty.
    pub fn slide(&self, title: &str, palette: Palette) -> String {
        let title = one_line(title);
        let mut laid_out = (0.0, Sheet::new(palette));
        for width in SLIDE_WIDTHS.step_by(2).map(f64::from) {
            let (sheet, fits) = self.slide_of_width(&title, palette, width);
            laid_out = (width * EM, sheet);
            if fits {
                break;
            }
        }
        let (width, sheet) = laid_out;
        let content = &sheet.svg;
        let height = width * 9.0 / 16.0;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"1920\" height=\"1080\" viewBox=\"0 0 {width} {height}\" {FONT} role=\"img\">\n\
             <desc>{}</desc>\n<rect width=\"{width}\" height=\"{height}\" fill=\"{}\"/>\n{content}</svg>\n",
            escaped(&sheet.in_words()),
            palette.colour(Ink::Paper)
        )
    }

    /// Gives the slide, and whether all of it fits. The title and the caption keep their size on the slide.
    fn slide_of_width(&self, title: &str, palette: Palette, width: f64) -> (Sheet, bool) {
        let unit = width / 48.0;
        let column = Column { left: 2.4 * unit, top: 1.4 * unit, width: width - 4.8 * unit };
        let mut sheet = Sheet::new(palette);
        let heading = [Piece::new(title, PieceKind::Strong(Ink::Text))];
        let top = column.top + prose::draw(&mut sheet, column, &heading, 1.7 * unit, Keep::First(2)) + 0.4 * unit;
        let mut trial = Sheet::new(palette);
        let height = self.draw(&mut trial, column);
        let caption = [Piece::new(self.caption(&trial.in_words()), PieceKind::Dim)];
        let draw_caption =
            |sheet: &mut Sheet, top| prose::draw(sheet, Column { top, ..column }, &caption, 0.8 * unit, Keep::First(3));
        let bottom = width * 9.0 / 16.0 - unit - draw_caption(&mut Sheet::new(palette), 0.0);
        let spare = bottom - 0.4 * unit - top - height;
        self.draw(&mut sheet, Column { top: top + spare.max(0.0) / 3.0, ..column });
        draw_caption(&mut sheet, bottom);
        (sheet, spare >= 0.0)
    }
}
