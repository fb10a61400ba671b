//! Encodes SVG slides as the frames of an animated GIF.

use std::collections::HashMap;

use anyhow::Result;
use gif::{Encoder, Frame, Repeat};
use rayon::prelude::*;
use strum::VariantArray;

use super::{Ink, Palette, png};

const WIDTH: u16 = 1280;
const HEIGHT: u16 = 720;
/// The number of shades of each foreground colour in the GIF's palette. The shades blend that colour with the slide's
/// background.
const SHADES: usize = 40;

/// Encodes SVG slides as an animated GIF. Each entry of `order` is one frame: an index into `slides`, and how long that
/// slide is shown, in hundredths of a second.
pub fn encode(slides: &[String], order: &[(usize, u16)], palette: Palette) -> Result<Vec<u8>> {
    let colours = colours(palette);
    let frame = |svg: &String| -> Result<Frame> {
        let pixels = png::pixels(svg, |_| f32::from(WIDTH))?;
        let mut nearest = HashMap::new();
        let mut indices = Vec::with_capacity(pixels.data().len() / 4);
        // Most neighbouring pixels have the same colour, so the palette index is looked up once for each sequence of
        // equal pixels.
        for run in pixels.data().as_chunks::<4>().0.chunk_by(|a, b| a == b) {
            let index = *nearest.entry(run[0]).or_insert_with(|| nearest_colour(&colours, run[0]));
            indices.resize(indices.len() + run.len(), index);
        }
        let mut frame = Frame::from_indexed_pixels(WIDTH, HEIGHT, indices, None);
        frame.make_lzw_pre_encoded();
        Ok(frame)
    };
    let mut frames: Vec<Frame> = slides.par_iter().map(frame).collect::<Result<_>>()?;
    let mut encoder = Encoder::new(Vec::new(), WIDTH, HEIGHT, colours.as_flattened())?;
    encoder.set_repeat(Repeat::Infinite)?;
    for &(index, delay) in order {
        frames[index].delay = delay;
        encoder.write_lzw_pre_encoded_frame(&frames[index])?;
    }
    Ok(encoder.into_inner()?)
}

fn colours(palette: Palette) -> Vec<[u8; 3]> {
    let paper = palette.channels(Ink::Paper);
    let shade = |ink: [u8; 3], shade: usize| {
        std::array::from_fn(|channel| {
            ((usize::from(ink[channel]) * shade + usize::from(paper[channel]) * (SHADES - shade)) / SHADES) as u8
        })
    };
    let inks = Ink::VARIANTS.iter().filter(|&&ink| ink != Ink::Paper).map(|&ink| palette.channels(ink));
    [paper].into_iter().chain(inks.flat_map(|ink| (1..=SHADES).map(move |step| shade(ink, step)))).collect()
}

fn nearest_colour(colours: &[[u8; 3]], pixel: [u8; 4]) -> u8 {
    let distance =
        |colour: &[u8; 3]| colour.iter().zip(pixel).map(|(&a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    (0..=u8::MAX).zip(colours).min_by_key(|(_, colour)| distance(colour)).map_or(0, |(index, _)| index)
}
