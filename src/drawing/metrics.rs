//! Measures the width of a text in ems. The measurements are for DejaVu Sans, and the usual fallback fonts are no
//! wider.

use std::sync::LazyLock;

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};
use unicode_width::UnicodeWidthChar;

const UNITS_AN_EM: f64 = 2048.0;

static FONTS: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
    [dejavu::sans::regular(), dejavu::sans::bold()].map(|data| FontRef::new(data).expect("the font is built in"))
});

pub fn width(text: &str, is_bold: bool) -> f64 {
    let font = &FONTS[usize::from(is_bold)];
    let glyphs = font.charmap();
    let metrics = font.glyph_metrics(Size::unscaled(), LocationRef::default());
    let advance = |c: char| match glyphs.map(c).and_then(|glyph| metrics.advance_width(glyph)) {
        Some(units) => f64::from(units) / UNITS_AN_EM,
        None => 0.6 * c.width().unwrap_or(0) as f64,
    };
    text.chars().map(advance).sum()
}

/// Shortens `text` to a width of at most `room` ems. If anything is cut off its end, an ellipsis is added.
pub fn head(text: &str, room: f64, is_bold: bool) -> String {
    let text = &text[..text.floor_char_boundary(2000)];
    if width(text, is_bold) <= room + 1e-9 {
        return text.into();
    }
    let ends: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    let fitting = ends.partition_point(|&end| width(&text[..end], is_bold) + 1.0 <= room);
    format!("{}…", text[..ends.get(fitting.saturating_sub(1)).copied().unwrap_or(0)].trim_end())
}
