//! Paints the strip that illustrates a random draw. The tokens' chances lie end to end from 0 to 1, in order of rank,
//! and a marker shows the random number that picks one of the tokens.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::theme::BOLD;
use crate::token::Spelling;
use crate::view::chart::{Chart, Marker};
use crate::view::strip::{StripPart, StripView};

/// Writes one line with the last draw's random number and the token that it picked.
pub fn draw_outcome(canvas: &mut Canvas, row: Rect, chart: &Chart, spelling: &Spelling) {
    let theme = canvas.theme;
    let outcome = [
        span("the last draw: ", theme.dim),
        span(format!("{:.2}", chart.draw.min(0.99)), BOLD),
        span(" fell on ", theme.dim),
        span(spelling.label(chart.token_at(chart.pick.0)), theme.drawn),
    ];
    canvas.spans(row, outcome);
}

pub fn draw(canvas: &mut Canvas, mut row: Rect, chart: &Chart, spelling: &Spelling, marker: Marker) {
    let theme = canvas.theme;
    let strip = StripView::of(chart, spelling, marker);
    let Some(place) = strip.marker else { return };
    let verdict = row.take_right((row.cells() * 3 / 8).min(32));
    let after = canvas.put(verdict, format!(" {}", strip.number()), BOLD);
    if let Some((verb, label)) = &strip.outcome {
        canvas.spans(after, [span(*verb, theme.dim), span(label, theme.drawn)]);
    }
    let track = canvas.put(row, format!("{:<12} ", strip.name), theme.dim);
    for (cell, column) in track.columns().zip(0..) {
        let middle = (f64::from(column) + 0.5) / track.cells() as f64;
        match strip.parts.iter().find(|part| middle < part.end) {
            Some(part) if part.is_hit => canvas.put(cell, "█", theme.drawn),
            Some(&StripPart { rank, .. }) => {
                canvas.put(cell, if theme.has_colour || rank % 2 == 1 { "▇" } else { "▃" }, theme.bar[(rank - 1) % 2])
            }
            None => canvas.put(cell, "░", theme.faint),
        };
    }
    let cell = ((place * track.cells() as f64) as usize).min(track.cells().saturating_sub(1));
    canvas.put(track.skip_columns(cell), "▲", Style::reset().patch(BOLD));
}
