//! What an export can be.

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
    /// The view as a drawn figure at 16:9, in place of the screen's cells.
    pub is_slide: bool,
    /// Empty for none.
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

    /// What a file's ending asks for; `picture` has the other choices for a picture, and a GIF needs an animation.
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

    /// The bytes of the file that holds this drawing.
    pub fn encode(&self, svg: String) -> Result<Vec<u8>> {
        if self.is_png { png::render(&svg) } else { Ok(svg.into()) }
    }
}
