//! The experts that rounding swaps, and the routers' gaps that explain them.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::theme::{BOLD, PLAIN};
use super::timeline::column;
use crate::analysis::swaps::{Swap, Swaps, Trial};
use crate::text::format::{self, percent};

/// The heading, a row for each precision, and the borders.
pub const HEIGHT: usize = 6;

/// `label` is that of the token whose chance is followed. With room, the gaps stand above the swaps.
pub fn draw(canvas: &mut Canvas, mut area: Rect, found: &Swaps, label: &str) {
    let theme = canvas.theme;
    let mut table = area.take_bottom(found.trials.len().max(3) + 1);
    if area.lines() >= 4 {
        gaps(canvas, area.take_top(area.lines() - 1), found);
    }
    let columns = |mut row: Rect| {
        let alone = row.take_right(if row.cells() >= 70 { 17 } else { 0 });
        [row.take_left(6), row.take_right(19), row, alone]
    };
    let [_, chance, swaps, alone] = columns(table.take_top(1));
    canvas.put(swaps, "swapped, against f32", theme.dim);
    canvas.put_right(chance, format!("{label}, from {}", percent(found.probability)), theme.dim);
    canvas.put_right(alone, "│ by swaps alone", theme.dim);
    for (row, trial) in table.rows().zip(&found.trials) {
        let [name, chance, swaps, alone] = columns(row);
        canvas.put(name, trial.precision.name(), BOLD);
        canvas.fit(swaps, in_words(trial), if trial.swaps.is_empty() { PLAIN } else { theme.error });
        canvas.put_right(chance, percent(trial.probability), BOLD);
        if !trial.swaps.is_empty() {
            canvas.put_right(alone, percent(trial.by_swaps_alone), PLAIN);
        }
    }
}

fn in_words(trial: &Trial) -> String {
    let one = |Swap { layer, dropped, taken }: &Swap| format!("{dropped} → {taken} in layer {layer}");
    match &trial.swaps[..] {
        [] => "none".into(),
        [only] => one(only),
        [first, more @ ..] => format!("{}, and {} more", one(first), more.len()),
    }
}

/// One column a layer, on a log scale: the closer the choice, the taller.
fn gaps(canvas: &mut Canvas, mut area: Rect, found: &Swaps) {
    let theme = canvas.theme;
    let closest = found.gaps.iter().copied().reduce(f64::min);
    let words = format!("Each layer's choice: the closer, the taller. Closest: {}", format::gap(closest));
    canvas.fit(area.take_top(1), words, theme.dim);
    let mut numbers = area.take_bottom(1);
    let width = (area.cells() / found.gaps.len().max(1)).clamp(1, 5);
    for (gap, layer) in found.gaps.iter().zip(1..) {
        let is_swapped = found.trials.iter().flat_map(|trial| &trial.swaps).any(|swap| swap.layer == layer);
        let style = if is_swapped { theme.error } else { theme.rank(1) };
        column(canvas, area.take_left(width).take_left(width.max(2) - 1), (-gap.log10() / 3.0).clamp(0.03, 1.0), style);
        let place = numbers.take_left(width);
        if width >= 3 {
            canvas.put(place, format!("{layer:>2}"), if is_swapped { theme.error } else { theme.dim });
        }
    }
}
