//! The ranks side by side from 0 to 1, with the needle of the random number that picks one.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, span};
use super::chart::{BARS, Chart};
use super::theme::BOLD;
use crate::token::Spelling;

pub fn draw(canvas: &mut Canvas, mut row: Rect, chart: &Chart, spelling: &Spelling) {
    let theme = canvas.theme;
    let is_plain = canvas.is_plain();
    let picked = spelling.label(chart.token_at(chart.pick.0));
    let verdict = row.take_right((row.cells() / 3).min(30));
    canvas.spans(
        verdict,
        [
            span(if is_plain { " " } else { " u " }, theme.dim),
            span(format!("{:.2}", chart.draw.min(0.99)), BOLD),
            span(if is_plain { " hits " } else { " ◄ " }, theme.accent),
            span(picked, theme.accent),
        ],
    );
    let name = match chart.distribution.keeps_unseen() {
        true => format!("draw among the top {}  ", chart.scores().len()),
        false => if is_plain { "random draw  " } else { "draw " }.into(),
    };
    let track = canvas.put(row, name, theme.dim);
    let stretches: Vec<_> = chart.distribution.stretches().take(BARS).collect();
    for (cell, column) in track.columns().zip(0..) {
        let middle = (f64::from(column) + 0.5) / track.cells() as f64;
        match stretches.iter().find(|(_, stretch)| middle < stretch.end) {
            Some(&(rank, _)) => {
                canvas.put(cell, if theme.has_colour || rank % 2 == 1 { "▇" } else { "▃" }, theme.rank(rank))
            }
            None => canvas.put(cell, "▒", theme.faint),
        };
    }
    canvas.put(track.skip_columns((chart.draw * track.cells() as f64) as usize), "▲", Style::reset().patch(BOLD));
}
