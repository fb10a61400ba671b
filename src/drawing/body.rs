//! The kinds of body that a drawing is made of.

use super::bars::Bars;
use super::map::{self, MapLine};
use super::plot::Plot;
use super::prose::{self, Keep};
use super::race::Lanes;
use super::sheet::{Column, Ink, Sheet};
use super::{DrawnSlider, Piece, PieceKind, controls, table};
use crate::view::grid::Grid;
use crate::view::strip::StripView;

const GUTTER: f64 = 1.5;

#[derive(Clone, Debug)]
pub enum Body {
    Words(Vec<Piece>),
    /// A longer text, coloured token by token.
    Passage(Vec<Piece>),
    Bars(Bars),
    Strip(StripView),
    Slider(DrawnSlider),
    Plot(Plot),
    Map(Vec<MapLine>),
    Lanes(Lanes),
    Table(Grid),
    /// Several bodies that stand side by side.
    Panels(Vec<Panel>),
}

#[derive(Clone, Debug)]
pub struct Panel {
    pub heading: String,
    pub body: Body,
}

impl Body {
    pub fn sentence(words: impl Into<String>) -> Self {
        Self::Words(vec![Piece::new(words, PieceKind::Plain)])
    }

    /// Gives the body's bars columns of fixed widths, so that they don't jump from one picture to the next.
    pub fn hold_still(&mut self) {
        match self {
            Self::Bars(bars) => bars.holds_still = true,
            Self::Panels(panels) => panels.iter_mut().for_each(|panel| panel.body.hold_still()),
            _ => {}
        }
    }

    /// Makes a body of a few dimmed words.
    pub fn aside(words: impl Into<String>) -> Self {
        Self::Words(vec![Piece::new(words, PieceKind::Dim)])
    }

    /// Draws the body, and gives its height.
    pub(super) fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        match self {
            Self::Words(pieces) => prose::draw(sheet, column, pieces, 1.0, Keep::First(8)),
            Self::Passage(pieces) => prose::draw(sheet, column, pieces, 1.15, Keep::First(usize::MAX)),
            Self::Bars(bars) => bars.draw(sheet, column, &bars.rows),
            Self::Strip(strip) => controls::draw_strip(sheet, column, strip),
            Self::Slider(slider) => slider.draw(sheet, column),
            Self::Plot(plot) => plot.draw(sheet, column),
            Self::Map(branches) => map::draw(sheet, column, branches),
            Self::Lanes(race) => race.draw(sheet, column),
            Self::Table(grid) => table::draw(sheet, column, grid),
            Self::Panels(panels) => draw_panels(sheet, column, panels),
        }
    }
}

fn draw_panels(sheet: &mut Sheet, column: Column, panels: &[Panel]) -> f64 {
    let heading = |sheet: &mut Sheet, column, panel: &Panel| {
        prose::draw(sheet, column, &[Piece::new(&panel.heading, PieceKind::Strong(Ink::Text))], 1.0, Keep::First(3))
    };

    let pitch = (column.width + GUTTER) / panels.len().max(1) as f64;
    let own = |index: usize| Column { left: column.left + index as f64 * pitch, width: pitch - GUTTER, ..column };
    let top = panels.iter().enumerate().map(|(index, panel)| heading(sheet, own(index), panel)).fold(0.0, f64::max);
    let on_scale = |axis: f64| {
        let rows = panels.iter().filter_map(|panel| match &panel.body {
            Body::Bars(bars) if bars.axis == axis => Some(&bars.rows),
            _ => None,
        });
        rows.flatten().cloned().collect::<Vec<_>>()
    };
    let draw = |(index, panel): (usize, &Panel)| match &panel.body {
        Body::Bars(bars) => bars.draw(sheet, own(index).below(top), &on_scale(bars.axis)),
        body => body.draw(sheet, own(index).below(top)),
    };
    top + panels.iter().enumerate().map(draw).fold(0.0, f64::max)
}
