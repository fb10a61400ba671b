//! Compares the top tokens at one position of the text under each of four precisions.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::text::format;
use crate::view::precisions::{Outcome, PrecisionsView};

/// Paints one row for each precision, with the token that ranks first under that precision.
pub fn draw_winners(canvas: &mut Canvas, area: Rect, view: &PrecisionsView) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Which token comes first here, as the numbers are rounded");
    for (mut row, precision) in panel.inside.rows().zip(&view.rows) {
        canvas.put(row.take_left(6), precision.name, if precision.is_chosen { REVERSED } else { BOLD });
        canvas.put(row.take_left(18), precision.keeps, theme.dim);
        let Some(here) = &precision.here else { continue };
        let cell = row.take_left(16).skip_columns(if here.flips { 0 } else { 2 });
        canvas.fit(cell, here.winner(), if here.flips { theme.error } else { BOLD });
        if here.is_exact_tie() {
            canvas.fit(row, "in an exact tie", theme.tie);
        } else {
            canvas.fit(row, format!("leads by {}", format::gap(here.gap)), PLAIN);
        }
    }
}

/// Paints one box for each precision, with its top tokens at the cursor, and its counts of flips and ties over the
/// whole text.
pub fn draw_columns(canvas: &mut Canvas, mut area: Rect, view: &PrecisionsView) {
    let theme = canvas.theme;
    let width = area.cells() / view.rows.len();
    for (index, precision) in view.rows.iter().enumerate() {
        let mut panel =
            canvas.panel_in(area.take_left(width), "", if precision.is_chosen { theme.accent } else { theme.faint });
        canvas.label(panel.top, precision.name, if precision.is_chosen { REVERSED } else { BOLD });
        let foot = panel.inside.take_bottom(2);
        if let Some([flips, ties]) = &precision.totals {
            canvas.fit(foot.row(0), flips, if index == 0 { theme.dim } else { PLAIN });
            canvas.fit(foot.row(1), ties, PLAIN);
        }
        if let Some(here) = &precision.here {
            draw_outcome(canvas, panel.inside, here);
        }
    }
}

fn draw_outcome(canvas: &mut Canvas, mut area: Rect, here: &Outcome) {
    let theme = canvas.theme;
    canvas.fit(area.take_top(1), &here.step, theme.dim);
    let (verdict, style) = match (here.flips, here.is_exact_tie()) {
        (true, true) => ("≠ exact tie".into(), theme.error),
        (true, false) => (format!("≠ gap {}", format::gap(here.gap)), theme.error),
        (false, true) => ("= exact tie".into(), theme.tie),
        (false, false) => (format!("gap {}", format::gap(here.gap)), BOLD),
    };
    canvas.fit(area.take_top(1), verdict, style);
    for (mut row, leader) in area.rows().zip(&here.leaders) {
        let logit = if row.cells() >= 20 { format::logit(leader.logit) } else { format!("{:.2}", leader.logit) };
        canvas.put_right(row.take_right(logit.len() + 1), logit, if leader.is_first { BOLD } else { PLAIN });
        // Colour each token by its rank in f32, so that it has the same colour in every precision's box.
        canvas.fit(row, &leader.label, leader.rank_in_f32.map_or(PLAIN, |rank| theme.rank(rank)).patch(BOLD));
    }
}
