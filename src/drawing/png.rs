//! Renders an SVG as a PNG, for presentation programs that can't import SVG.

use anyhow::{Context, Result};
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::{self, fontdb};

/// The minimum width of a PNG, in pixels, so that it stays sharp on a projector.
const LEAST_WIDTH: f32 = 1920.0;

pub fn render(svg: &str) -> Result<Vec<u8>> {
    Ok(pixels(svg, |own| own.max(LEAST_WIDTH))?.encode_png()?)
}

/// Renders an SVG to pixels. The function `width` takes the width that the SVG declares, and returns the width in
/// pixels at which to render it.
pub fn pixels(svg: &str, width: impl Fn(f32) -> f32) -> Result<Pixmap> {
    let fonts = usvg::FontdbResolver::new(|| {
        let mut fonts = fontdb::Database::new();
        for font in
            [dejavu::sans_mono::regular(), dejavu::sans_mono::bold(), dejavu::sans::regular(), dejavu::sans::bold()]
        {
            fonts.load_font_data(font.to_vec());
        }
        // The system's fonts cover the scripts that DejaVu lacks.
        fonts.load_system_fonts();
        fonts
    });
    let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?;
    let size = tree.size();
    let scale = width(size.width()) / size.width();
    let pixmap = Pixmap::new((size.width() * scale).round() as u32, (size.height() * scale).round() as u32);
    let mut pixmap = pixmap.context("the picture is too large")?;
    resvg::render(&tree, Transform::from_scale(scale, scale), &mut pixmap.as_mut());
    Ok(pixmap)
}
