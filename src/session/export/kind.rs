//! The file formats that can be exported, and their options.

use std::path::Path;

use anyhow::Result;

use crate::drawing::{Palette, png};

#[derive(Clone, Debug, PartialEq)]
pub enum ExportKind {
    Picture(Picture),
    Csv,
    Json,
    Page,
    Gif(Animation, Picture),
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Animation {
    /// Sweep the temperature on a fixed scale
    Temperature,
    /// Write a sentence, draw by draw
    Draws,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Picture {
    pub is_png: bool,
    pub is_light: bool,
    /// Whether the picture shows the view laid out as a 16:9 slide. Otherwise the picture is a screenshot of the
    /// terminal.
    pub is_slide: bool,
    /// The title to show on the picture. An empty string means that there is no title.
    pub title: String,
}

impl ExportKind {
    pub fn ending(&self) -> &'static str {
        match self {
            Self::Picture(Picture { is_png: true, .. }) => "png",
            Self::Picture(_) => "svg",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::Page => "html",
            Self::Gif(..) => "gif",
        }
    }

    /// Chooses the kind of export from the file extension of `path`. `picture` supplies the other options for an image.
    /// Returns `None` for an unknown extension, or for a GIF when `animation` is `None`.
    pub fn by_ending(path: &Path, picture: Picture, animation: Option<Animation>) -> Option<Self> {
        match path.extension()?.to_string_lossy().to_lowercase().as_str() {
            ending @ ("svg" | "png") => Some(Self::Picture(Picture { is_png: ending == "png", ..picture })),
            "gif" => Some(Self::Gif(animation?, picture)),
            "csv" => Some(Self::Csv),
            "json" => Some(Self::Json),
            "html" | "htm" => Some(Self::Page),
            _ => None,
        }
    }
}

impl Picture {
    pub fn palette(&self) -> Palette {
        if self.is_light { Palette::Light } else { Palette::Dark }
    }

    /// Returns the bytes of the image file for this SVG source: a rendered PNG if `is_png` is set, and otherwise the
    /// SVG itself.
    pub fn encode(&self, svg: String) -> Result<Vec<u8>> {
        if self.is_png { png::render(&svg) } else { Ok(svg.into()) }
    }
}
