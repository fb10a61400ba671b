//! Defines `Body`, which is one part of the content of a slide or a page, such as a bar chart, a plot or a table.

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
    /// A long text that is shown in full, and in which each token may have its own colour.
    Passage(Vec<Piece>),
    Bars(Bars),
    Strip(StripView),
    Slider(DrawnSlider),
    Plot(Plot),
    Map(Vec<MapLine>),
    Lanes(Lanes),
    Table(Grid),
    /// Several parts of a slide or a page, such as bar charts, that stand side by side, each under its own heading.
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

    /// Gives fixed column widths to every bar chart in this part of a slide or a page, so that the columns don't jump
    /// from one frame of an animation to the next.
    pub fn hold_still(&mut self) {
        match self {
            Self::Bars(bars) => bars.holds_still = true,
            Self::Panels(panels) => panels.iter_mut().for_each(|panel| panel.body.hold_still()),
            _ => {}
        }
    }

    /// Makes a short remark in dimmed text, such as "and 3 more runs".
    pub fn aside(words: impl Into<String>) -> Self {
        Self::Words(vec![Piece::new(words, PieceKind::Dim)])
    }

    /// Paints this part of a slide onto the SVG canvas `sheet`, and returns the height that the part takes.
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
