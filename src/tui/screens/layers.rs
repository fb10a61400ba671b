//! The keys and layout of the Layers screen, which shows the likeliest next tokens after each layer of the model.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::screen::{TerminalScreen, Ui};
use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::screens::layers::LayersScreen;
use crate::tui::binding::{Binding, bind};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::layers::{self, Layers};
use crate::tui::widgets::plain_bars::MARGIN;
use crate::tui::widgets::{plot, text};

pub const SCREEN: TerminalScreen =
    TerminalScreen { keys, footer: &[Action::Show(ScreenId::Explore), Action::Draw, Action::Take, Action::Back], draw };

fn keys() -> Vec<Binding> {
    vec![bind([(KeyCode::Esc, Action::Show(ScreenId::Explore))], "chart", "back to the chart")]
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let workspace = ui.workspace;
    let text = ui.text();
    let width = area.cells().saturating_sub(MARGIN + 1);
    let rows = area.take_top(text::rows_needed(canvas, &text, width).clamp(1, (area.lines() / 6).max(1)));
    text::draw(canvas, rows.skip_columns(MARGIN).take_left(width), &text, &|_| None);
    let screen = &ui.screens.layers;
    let Some(view) = LayersScreen::view(workspace, plot::curve_count(canvas)) else {
        layers::frame(canvas, area);
        return;
    };
    screen
        .hidden
        .set(Layers { view: &view, scroll: screen.scroll, prefers_curves: screen.prefers_curves }.draw(canvas, area));
}
