//! The ranks side by side from 0 to 1, with the marker of the random number that picks one.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::theme::BOLD;
use crate::token::Spelling;
use crate::view::chart::{BARS, Chart, Marker};

/// Says where a draw has fallen, without the strip.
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
    let (name, place, verb) = match marker {
        Marker::Hidden => return,
        Marker::Pending => ("next draw", chart.draw, Some(" would hit ")),
        Marker::Running(place) => ("the draw", place, None),
        Marker::Landed => ("the draw", chart.draw, Some(" fell on ")),
    };
    let verdict = row.take_right((row.cells() * 3 / 8).min(32));
    let after = canvas.put(verdict, format!(" {:.2}", place.min(0.99)), BOLD);
    if let Some(verb) = verb {
        canvas.spans(after, [span(verb, theme.dim), span(spelling.label(chart.token_at(chart.pick.0)), theme.drawn)]);
    }
    let among = if chart.distribution.keeps_unseen() {
        format!(" among the top {}", chart.scores().len())
    } else {
        String::new()
    };
    let track = canvas.put(row, format!("{:<12} ", name.to_owned() + &among), theme.dim);
    let stretches: Vec<_> = chart.distribution.stretches().take(BARS).collect();
    for (cell, column) in track.columns().zip(0..) {
        let middle = (f64::from(column) + 0.5) / track.cells() as f64;
        match stretches.iter().find(|(_, stretch)| middle < stretch.end) {
            Some(&(rank, _)) if chart.marked(marker) == Some(rank) => canvas.put(cell, "█", theme.drawn),
            Some(&(rank, _)) => {
                canvas.put(cell, if theme.has_colour || rank % 2 == 1 { "▇" } else { "▃" }, theme.bar[(rank - 1) % 2])
            }
            None => canvas.put(cell, "░", theme.faint),
        };
    }
    let cell = ((place * track.cells() as f64) as usize).min(track.cells().saturating_sub(1));
    canvas.put(track.skip_columns(cell), "▲", Style::reset().patch(BOLD));
}
