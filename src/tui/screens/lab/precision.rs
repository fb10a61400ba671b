//! The keys and layout of the Precision screen, which shows where another number format would change the top token.

use crossterm::event::KeyCode::Char;
use ratatui::layout::Rect;

use super::shared;
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::session::action::Action;
use crate::session::screens::lab::experts;
use crate::session::screens::lab::precision::{PrecisionPanel, any_flips};
use crate::session::screens::lab::shared::LAB_SCAN;
use crate::session::workspace::state::Workspace;
use crate::tui::binding::{Binding, bind};
use crate::tui::screens::screen::{TerminalScreen, Ui};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::theme::BOLD;
use crate::tui::widgets::{precisions, routers, text};

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::Lab,
        Action::NextFlip,
        Action::Back,
        Action::Take,
        Action::Open,
        Action::NextPrecision,
        Action::NextSplit,
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    let jump = bind([(Char('j'), Action::NextFlip)], "next flip", "jump to the next flip");
    shared::keys().into_iter().chain([jump]).collect()
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let workspace = ui.workspace;
    let theme = canvas.theme;
    let scan = workspace.tasks.latest(LAB_SCAN);
    if workspace.look.shows_routers {
        return draw_experts(canvas, workspace, area);
    }
    if experts::are_live(workspace) {
        let height = routers::HEIGHT + usize::from(workspace.controls.lab.split > 1);
        draw_experts(canvas, workspace, area.take_bottom(height.max(area.lines().saturating_sub(20))));
    }
    let height = if canvas.is_plain() { Precision::ALL.len() + 2 } else { 12 };
    // The plain view uses at most 20 rows, so that in a tall window the table of precisions stays near the text that it
    // describes.
    area = area.take_top(if canvas.is_plain() { 20 } else { area.lines() });
    let columns = area.take_bottom(height.min(area.lines().saturating_sub(4)));
    let panel = shared::panel(canvas, area, ScreenId::Precision);
    // In the plain view, mark only the flips that the chosen precision causes, so that the user can count them.
    // Otherwise, or if f32 is chosen, mark the flips of every precision.
    let chosen = Some(workspace.controls.lab.precision).filter(|&chosen| canvas.is_plain() && chosen != Precision::F32);
    let who = chosen.map_or("rounding", Precision::name);
    canvas.label_right(panel.top, &format!("≠ {who} picks another token here"), theme.error);
    let flips = |position| {
        scan.is_some_and(|scan| chosen.map_or(any_flips(scan, position), |chosen| scan.flips(chosen.place(), position)))
    };
    text::draw(canvas, panel.inside, &ui.text(), &|position| flips(position).then_some(("≠", theme.error)));
    let view = PrecisionPanel::view(workspace);
    if canvas.is_plain() {
        precisions::draw_winners(canvas, columns, &view)
    } else {
        precisions::draw_columns(canvas, columns, &view)
    }
}

fn draw_experts(canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
    let recorded = experts::recorded_model(workspace);
    let title = if recorded.is_some() {
        "Does rounding swap an expert?"
    } else {
        "Does rounding swap an expert for the last token?"
    };
    let mut panel = canvas.panel(area, title);
    if let Some(model) = recorded {
        canvas.label_right(panel.bottom, &format!("recorded on {model}"), canvas.theme.tie);
        canvas.fit(panel.inside.take_top(1), format!("{}▌", experts::recorded_prompt()), BOLD);
    }
    match experts::view(workspace) {
        Some(view) => routers::draw(canvas, panel.inside, &view),
        None => _ = canvas.put(panel.inside, "Reading the routers…", canvas.theme.dim),
    }
}
