//! The keys and layout of the Compare screen, which shows greedy and sampled runs together, or how runs change across
//! the values of one setting.

use crossterm::event::KeyCode::Char;
use ratatui::layout::Rect;

use super::keys::size_keys;
use super::screen::{TerminalScreen, Ui};
use crate::session::action::Action;
use crate::session::way::Way;
use crate::tui::binding::{Binding, bind};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::{race, runs, sweep};

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::Select(1),
        Action::Open,
        Action::Yours,
        Action::Reseed,
        Action::Runs(Way::Forward),
        Action::Ladder,
        Action::Length(Way::Forward),
        Action::Greedy,
        Action::Edit,
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    let yours = bind([(Char('y'), Action::Yours)], "yours", "yours: type how you would go on");
    let ladder = bind([(Char('l'), Action::Ladder)], "ladder", "ladder of temperatures");
    [yours, ladder].into_iter().chain(size_keys()).collect()
}

fn draw(canvas: &mut Canvas, ui: &Ui, area: Rect) {
    let workspace = ui.workspace;
    let screen = &ui.screens.compare;
    if let Some(view) = screen.sweep_view(workspace) {
        let mut area = canvas.panel(area, &view.title).inside;
        runs::prompt(canvas, area.take_top(2), &workspace.shown_prompt(), &workspace.spelling());
        return sweep::draw(canvas, area.skip_columns(1), &view);
    }
    let title = if screen.ladder { "One seed at a ladder of rising temperatures" } else { "Greedy against sampled" };
    let mut panel = canvas.panel(area, title);
    if !screen.ladder {
        let sampling = workspace.mask.apply(&screen.settings(workspace).sampling.to_string());
        canvas.label_right(panel.top, &format!("sampled at {sampling}"), canvas.theme.dim);
    }
    let top = panel.inside.take_top(if area.lines() > 28 { 2 } else { 1 });
    runs::prompt(canvas, top, &workspace.shown_prompt(), &workspace.spelling());
    if let Some(view) = screen.race_view(workspace, workspace.desk.details) {
        race::draw(canvas, panel, &view, screen.selected(), workspace.look.big_text);
    }
}
