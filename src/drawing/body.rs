//! The kinds of figure.

use super::bars::{Bar, Bars};
use super::map::{self, Branch};
use super::plot::Plot;
use super::prose::{self, Keep, Piece, PieceKind};
use super::race::Race;
use super::sheet::{Column, Ink, Sheet};
use super::table;
use crate::report::{self, Grid};
use crate::view::watched::{self, WordTable};

const GUTTER: f64 = 1.5;
const MOST_PANELS: usize = 3;

#[derive(Clone, Debug)]
pub enum Body {
    Words(Vec<Piece>),
    /// A longer text, coloured token by token.
    Passage(Vec<Piece>),
    Bars(Bars),
    Plot(Plot),
    Map(Vec<Branch>),
    Race(Race),
    Table(Grid),
    /// Side by side, where there is room.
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

    /// A panel of bars for each word, all on one scale. Too many words for that make a table of figures.
    pub fn of_word_table(table: &WordTable) -> Self {
        if table.words.len() > MOST_PANELS {
            return Self::Table(report::watch::grid(table));
        }
        let panel = |(index, word): (usize, &String)| {
            let bar = |(value, chances): &(String, Vec<f64>)| Bar {
                label: value.clone(),
                value: chances[index],
                figure: watched::figure(chances[index]),
                ..Bar::default()
            };
            let bars = Bars { rows: table.rows.iter().map(bar).collect(), axis: table.axis, is_live: false };
            Panel { heading: word.clone(), body: Self::Bars(bars) }
        };
        Self::Panels(table.words.iter().enumerate().map(panel).collect())
    }

    /// Gives its height.
    pub(super) fn draw(&self, sheet: &mut Sheet, column: Column) -> f64 {
        match self {
            Self::Words(pieces) => prose::draw(sheet, column, pieces, 1.0, Keep::First(8)),
            Self::Passage(pieces) => prose::draw(sheet, column, pieces, 1.15, Keep::First(usize::MAX)),
            Self::Bars(bars) => bars.draw(sheet, column),
            Self::Plot(plot) => plot.draw(sheet, column),
            Self::Map(branches) => map::draw(sheet, column, branches),
            Self::Race(race) => race.draw(sheet, column),
            Self::Table(grid) => table::draw(sheet, column, grid),
            Self::Panels(panels) => draw_panels(sheet, column, panels),
        }
    }
}

fn draw_panels(sheet: &mut Sheet, column: Column, panels: &[Panel]) -> f64 {
    let heading = |sheet: &mut Sheet, column, panel: &Panel| {
        prose::draw(sheet, column, &[Piece::new(&panel.heading, PieceKind::Strong(Ink::Text))], 1.0, Keep::First(3))
    };
    if column.is_narrow() {
        return panels.iter().fold(0.0, |height, panel| {
            let height = height + heading(sheet, column.below(height), panel);
            height + panel.body.draw(sheet, column.below(height)) + 0.5
        });
    }
    let pitch = (column.width + GUTTER) / panels.len().max(1) as f64;
    let own = |index: usize| Column { left: column.left + index as f64 * pitch, width: pitch - GUTTER, ..column };
    let top = panels.iter().enumerate().map(|(index, panel)| heading(sheet, own(index), panel)).fold(0.0, f64::max);
    top + panels
        .iter()
        .enumerate()
        .map(|(index, panel)| panel.body.draw(sheet, own(index).below(top)))
        .fold(0.0, f64::max)
}
