//! Paints a table of the likeliest next tokens after each layer of the model, beside a plot of how the final top
//! tokens' chances change from layer to layer.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut};
use super::plot;
use super::theme::{BOLD, PLAIN};
use crate::text::format::percent;
use crate::view::layers::{CAVEAT, LayerRow, LayersView};

const NUMBER_CELLS: usize = 6;
const TOKEN_CELLS: usize = 21;
const GAP_CELLS: usize = 8;
const LEAST_PLOT_CELLS: usize = 34;

pub struct Layers<'a> {
    pub view: &'a LayersView,
    /// How far the table is scrolled up, as the number of the model's last layers that are hidden below it.
    pub scroll: usize,
    /// Whether to show the plot of chances by layer, and not the table of layers, when the area is too narrow for both.
    pub prefers_curves: bool,
}

/// Paints the box for the table of layers, and returns the area inside it.
pub fn frame(canvas: &mut Canvas, area: Rect) -> Rect {
    let panel = canvas.panel(area, "The best tokens after each layer");
    canvas.label_right(panel.bottom, CAVEAT, canvas.theme.tie);
    panel.inside
}

impl Layers<'_> {
    /// Paints the table of layers and the plot, and returns the number of layers that didn't fit in the table.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect) -> usize {
        let mut inside = frame(canvas, area);
        let routers = self.view.layers.iter().filter_map(|layer| layer.router.as_ref());
        let router_cells = routers.map(|router| router.experts.len().max(8) + 1 + GAP_CELLS).max().unwrap_or(0);
        let least = NUMBER_CELLS + router_cells + TOKEN_CELLS;
        let plot_cells = match inside.cells().saturating_sub(least) {
            spare if spare >= LEAST_PLOT_CELLS + TOKEN_CELLS => {
                (spare - TOKEN_CELLS).min(spare / 2).max(LEAST_PLOT_CELLS)
            }
            spare if spare >= LEAST_PLOT_CELLS => spare,
            _ if self.prefers_curves => inside.cells(),
            _ => 0,
        };
        if plot_cells == 0 || plot_cells == inside.cells() {
            canvas.label_right(
                area.row(0).take_left(area.cells().saturating_sub(1)),
                "v curves or table",
                canvas.theme.dim,
            );
        }
        self.curves(canvas, inside.take_right(plot_cells));
        self.table(canvas, inside, router_cells)
    }

    fn table(&self, canvas: &mut Canvas, mut area: Rect, router_cells: usize) -> usize {
        let theme = canvas.theme;
        let layers = &self.view.layers;
        let fits_only_without_heading = area.lines() == layers.len();
        let mut heading = area.take_top(if fits_only_without_heading { 0 } else { 1 });
        let pitch = if area.lines() >= 2 * layers.len() { 2 } else { 1 };
        let end = layers.len().saturating_sub(self.scroll).max(area.lines()).min(layers.len());
        let start = end.saturating_sub(area.lines());
        let is_whole = end - start == layers.len();
        canvas.put(heading.take_left(NUMBER_CELLS), "layer", theme.dim);
        let mut over_router = heading.take_right(router_cells);
        canvas.put_right(over_router.take_right(GAP_CELLS), "gap ", theme.dim);
        canvas.put(over_router, "experts", theme.dim);
        canvas.put(heading, if is_whole { "best, at T = 1" } else { "best (↑ ↓ scroll)" }, theme.dim);

        for (layer, number) in layers[start..end].iter().zip(start + 1..) {
            let mut row = area.take_top(pitch).row(0);
            canvas.put(row.take_left(NUMBER_CELLS), format!("{number:>3}"), theme.dim);
            let mut of_router = row.take_right(router_cells);
            if let Some(router) = &layer.router {
                let style = if router.is_closest { theme.tie } else { PLAIN };
                canvas.put_right(of_router.take_right(GAP_CELLS), format!("{} ", router.gap), style);
                canvas.put(of_router, &router.experts, style);
            }
            self.tokens(canvas, row, layer);
        }
        layers.len() - (end - start)
    }

    /// Paints one layer's likeliest tokens on a row. A token that has a curve in the plot gets the colour of that
    /// curve.
    fn tokens(&self, canvas: &mut Canvas, mut row: Rect, layer: &LayerRow) {
        let theme = canvas.theme;
        for (index, token) in layer.tokens.iter().take((row.cells() / TOKEN_CELLS).max(1)).enumerate() {
            let mut cell = row.take_left(TOKEN_CELLS).take_left(TOKEN_CELLS - 2);
            let colour = token.contender.map_or(PLAIN, |place| theme.rank(place + 1));
            let (label, figure) = if index == 0 { (colour.patch(BOLD), PLAIN) } else { (colour, theme.dim) };
            canvas.put_right(cell.take_right(7), percent(token.chance), figure);
            canvas.fit(cell, &token.label, label);
        }
    }

    fn curves(&self, canvas: &mut Canvas, mut area: Rect) {
        let dim = canvas.theme.dim;
        plot::key(canvas, area.take_top(1), &self.view.contenders);
        let side = area.take_left(7);
        let below = area.take_bottom(1);
        if area.lines() < 2 || area.cells() < 2 {
            return;
        }

        let points: Vec<Vec<f64>> = self.view.layers.iter().map(|layer| layer.chances.clone()).collect();
        let top = self.view.top;
        let last = points.len() - 1;
        let heights = |column: usize| {
            let place = (column * last) as f64 / (area.cells() - 1) as f64;
            let [left, right] = [place.floor(), place.ceil()].map(|layer| &points[layer as usize]);
            left.iter().zip(right).map(|(left, right)| (left + (right - left) * place.fract()) / top).collect()
        };
        plot::draw(canvas, area, &(0..area.cells()).map(heights).collect::<Vec<_>>(), None);
        canvas.put_right(side.row(0), format!("{:.0}%┤", top * 100.0), dim);
        canvas.put_right(side.row(area.lines() - 1), "0%┤", dim);
        canvas.put_right(Rect { y: below.y, height: below.height, ..side }, "layer ", dim);
        let every = (3 * last).div_ceil(area.cells() - 1).max(1);
        for layer in (0..=last).rev().step_by(every) {
            let number = (layer + 1).to_string();
            let column = (layer * (area.cells() - 1) / last.max(1) + 1).saturating_sub(number.len());
            canvas.put(below.skip_columns(column), number, dim);
        }
    }
}
