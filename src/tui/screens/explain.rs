//! The keys and layout of the Explain screen, which shows how likely the model found each token of a given reply.

use crossterm::event::KeyCode::Char;
use ratatui::layout::Rect;

use super::keys::passage_keys;
use super::screen::{TerminalScreen, Ui};
use crate::session::action::Action;
use crate::session::way::Way;
use crate::tui::binding::{Binding, bind};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::passage;

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::NextPlace(Way::Forward),
        Action::Across(Way::Forward),
        Action::Open,
        Action::Explain,
        Action::Save,
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    let other = bind([(Char('y'), Action::Explain)], "another reply", "type or paste another reply");
    passage_keys("surprise", "surprise").into_iter().chain([other]).collect()
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let Some((view, notes)) = ui.screens.explain.view(ui.workspace, passage::TOKENS_AT_A_TIME) else { return };
    passage::draw(canvas, &mut area, &view.passage, 4 + notes.len());
    if let Some(selected) = &view.selected {
        passage::draw_bars(canvas, &mut area, selected);
    }
    Flow::of(notes.join(" "), canvas.theme.dim).draw(canvas, area.skip_columns(2));
}
