//! The keys and layout of the Diff screen, which shows where two models or precisions disagree about a text.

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
        Action::DiffText,
        Action::Diff,
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    let own = [
        bind([(Char('y'), Action::DiffText)], "text", "type or paste another text"),
        bind([(Char('b'), Action::Diff)], "versus", "compare with another model or precision"),
    ];
    passage_keys("parting", "parting").into_iter().chain(own).collect()
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let Some((view, windows)) = ui.screens.diff.view(ui.workspace, passage::TOKENS_AT_A_TIME) else { return };
    if let Some(windows) = windows {
        Flow::of(windows, canvas.theme.dim).draw(canvas, area.take_bottom(2).skip_columns(2));
    }
    // In an area with few rows, as during a lesson, leave out the bars for the selected token, so that the text and the
    // summary of where the top token flips still fit.
    let has_selected = area.lines() >= 19;
    passage::draw(canvas, &mut area, &view.passage, view.by_gap.bars.len() + 2 + if has_selected { 4 } else { 0 });
    if has_selected && let Some(selected) = &view.selected {
        passage::draw_bars(canvas, &mut area, selected);
    }
    passage::draw_bars(canvas, &mut area, &view.by_gap);
}
