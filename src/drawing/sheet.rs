//! Defines `Sheet`, the SVG canvas on which slides and plots are painted. All lengths are in ems of the normal font
//! size.

use super::metrics;

pub const FONT: &str = "font-family=\"'DejaVu Sans', Verdana, sans-serif\"";
/// The number of SVG units in one em.
pub const EM: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Palette {
    Light,
    Dark,
    /// The palette for an HTML page, in which each colour is a CSS variable of the page's style sheet.
    Page,
}

/// The colours that a slide or a page can use. For readers who can't tell hues apart, blue and orange also differ in
/// lightness, and no information is given by colour alone.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Ink {
    Paper,
    Text,
    Dim,
    Faint,
    Blue,
    Orange,
}

impl Palette {
    /// Returns the red, green and blue values of the colour `ink` in this palette. `Palette::Page` gives the same
    /// values as `Palette::Light`.
    pub fn channels(self, ink: Ink) -> [u8; 3] {
        let (light, dark): (u32, u32) = match ink {
            Ink::Paper => (0xffffff, 0x16181d),
            Ink::Text => (0x1c2333, 0xeef0f4),
            Ink::Dim => (0x596273, 0xa9b1c0),
            Ink::Faint => (0xc9ced8, 0x484f5e),
            Ink::Blue => (0x1d4fd0, 0x5b9bff),
            Ink::Orange => (0xc75c00, 0xffb45e),
        };
        let [_, channels @ ..] = if self == Self::Dark { dark } else { light }.to_be_bytes();
        channels
    }

    pub fn colour(self, ink: Ink) -> String {
        let [red, green, blue] = self.channels(ink);
        if self == Self::Page {
            format!("var(--{})", <&str>::from(ink))
        } else {
            format!("#{red:02x}{green:02x}{blue:02x}")
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy)]
pub struct Type {
    pub size: f64,
    pub is_bold: bool,
    pub ink: Ink,
    pub align: Align,
}

impl Type {
    pub const PLAIN: Self = Self { size: 1.0, is_bold: false, ink: Ink::Text, align: Align::Left };
    pub const BOLD: Self = Self { is_bold: true, ..Self::PLAIN };
    pub const SMALL: Self = Self { size: 0.85, ink: Ink::Dim, ..Self::PLAIN };

    pub fn ink(self, ink: Ink) -> Self {
        Self { ink, ..self }
    }

    pub fn aligned(self, align: Align) -> Self {
        Self { align, ..self }
    }

    pub fn width(self, text: &str) -> f64 {
        self.size * metrics::width(text, self.is_bold)
    }

    pub fn head(self, text: &str, room: f64) -> String {
        metrics::head(text, room / self.size, self.is_bold)
    }
}

/// The area in which one part of a slide, such as a chart or a table, is painted. The area has no height, because each
/// part takes as much height as it needs.
#[derive(Clone, Copy)]
pub struct Column {
    pub left: f64,
    pub top: f64,
    pub width: f64,
}

impl Column {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn below(self, height: f64) -> Self {
        Self { top: self.top + height, ..self }
    }

    pub fn indented(self, by: f64) -> Self {
        Self { left: self.left + by, width: self.width - by, ..self }
    }

    /// Returns whether this area is under 30 ems wide, as it is when several charts stand side by side.
    pub fn is_narrow(self) -> bool {
        self.width < 30.0
    }
}

pub struct Sheet {
    pub palette: Palette,
    pub svg: String,
    /// Every string that has been painted on this SVG canvas, in order. The SVG's description for screen readers is
    /// built from these strings, so it never includes a word that was cut off in the picture.
    shown: Vec<String>,
}

pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn units(ems: f64) -> String {
    format!("{:.1}", ems * EM)
}

impl Sheet {
    pub fn new(palette: Palette) -> Self {
        Self { palette, svg: String::new(), shown: Vec::new() }
    }

    /// Returns all the text on this SVG canvas as one string, for a screen reader.
    pub fn in_words(&self) -> String {
        self.shown.join(" ")
    }

    /// Adds `words` to the description for screen readers, without painting them. They must describe something that is
    /// visible, such as the height of a curve.
    pub fn describe(&mut self, words: &str) {
        if !words.trim().is_empty() {
            self.shown.push(words.trim().into());
        }
    }

    /// Paints one line of text. `middle` is the y coordinate of the line's vertical centre.
    pub fn text(&mut self, (x, middle): (f64, f64), text: &str, style: Type) {
        if text.trim().is_empty() {
            return;
        }
        self.describe(text);
        let anchor = match style.align {
            Align::Left => "",
            Align::Middle => " text-anchor=\"middle\"",
            Align::Right => " text-anchor=\"end\"",
        };
        self.svg += &format!(
            "<text x=\"{}\" y=\"{}\" font-size=\"{}\" fill=\"{}\"{}{anchor}>{}</text>\n",
            units(x),
            units(middle + 0.35 * style.size),
            units(style.size),
            self.palette.colour(style.ink),
            if style.is_bold { " font-weight=\"bold\"" } else { "" },
            escaped(text)
        );
    }

    /// Paints several differently styled strings on one line. They form a single SVG element, so that no gaps open
    /// between them if the viewer uses a narrower font.
    pub fn line_of_text(&mut self, (x, middle): (f64, f64), parts: &[(String, Type)]) {
        let Some((_, first)) = parts.first() else { return };
        self.describe(&parts.iter().map(|(text, _)| text.as_str()).collect::<String>());
        let span = |(text, style): &(String, Type)| {
            let weight = if style.is_bold { " font-weight=\"bold\"" } else { "" };
            format!("<tspan fill=\"{}\"{weight}>{}</tspan>", self.palette.colour(style.ink), escaped(text))
        };
        self.svg += &format!(
            "<text x=\"{}\" y=\"{}\" font-size=\"{}\" xml:space=\"preserve\">{}</text>\n",
            units(x),
            units(middle + 0.35 * first.size),
            units(first.size),
            parts.iter().map(span).collect::<String>()
        );
    }

    /// Paints a filled rectangle. `sides` are its left, top, width and height, and `more` is any further SVG
    /// attributes.
    pub fn rectangle(&mut self, sides: [f64; 4], ink: Ink, more: &str) {
        let [x, y, width, height] = sides.map(units);
        let fill = self.palette.colour(ink);
        self.svg += &format!(
            "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"2\" fill=\"{fill}\"{more}/>\n"
        );
    }

    pub fn outline(&mut self, [x, y, width, height]: [f64; 4]) {
        let (right, bottom) = (x + width, y + height);
        self.line(&[(x, y), (right, y), (right, bottom), (x, bottom), (x, y)], Ink::Dim, 0.06, &[0.2, 0.15]);
    }

    pub fn line(&mut self, points: &[(f64, f64)], ink: Ink, thickness: f64, dashes: &[f64]) {
        let points: Vec<String> = points.iter().map(|&(x, y)| format!("{} {}", units(x), units(y))).collect();
        self.path(&format!("M{}", points.join("L")), ink, thickness, dashes);
    }

    /// Paints an S-shaped curve between two points. The curve is horizontal at both ends.
    pub fn curve(&mut self, from: (f64, f64), to: (f64, f64), ink: Ink, thickness: f64, dashes: &[f64]) {
        let [x0, y0, x1, y1, between] = [from.0, from.1, to.0, to.1, from.0.midpoint(to.0)].map(units);
        self.path(&format!("M{x0} {y0}C{between} {y0} {between} {y1} {x1} {y1}"), ink, thickness, dashes);
    }

    fn path(&mut self, path: &str, ink: Ink, thickness: f64, dashes: &[f64]) {
        let dashes: Vec<String> = dashes.iter().copied().map(units).collect();
        let dashes =
            if dashes.is_empty() { String::new() } else { format!(" stroke-dasharray=\"{}\"", dashes.join(" ")) };
        self.svg += &format!(
            "<path d=\"{path}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linejoin=\"round\"{dashes}/>\n",
            self.palette.colour(ink),
            units(thickness)
        );
    }
}
