//! The keys and layout of the Repeat screen, which runs the same prompt many times and lists the different replies.

use crossterm::event::KeyCode::Char;
use ratatui::layout::Rect;

use super::shared;
use crate::analysis::repeat::RepeatCheck;
use crate::exploration::ScreenId;
use crate::model::Kernels;
use crate::session::action::Action;
use crate::session::screens::lab::repeat::{CHECK, RepeatPanel};
use crate::session::way::Way;
use crate::text::format::count;
use crate::tui::binding::{Binding, bind};
use crate::tui::screens::keys::size_keys;
use crate::tui::screens::screen::{TerminalScreen, Ui};
use crate::tui::widgets::canvas::{Canvas, Cut, span};
use crate::tui::widgets::runs;
use crate::tui::widgets::theme::{BOLD, PLAIN, REVERSED};
use crate::view::outputs::OutputsView;

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::Lab,
        Action::Busy,
        Action::Greedy,
        Action::Select(1),
        Action::Open,
        Action::NextPrecision,
        Action::NewServerSeed,
        Action::Coin,
        Action::Runs(Way::Forward),
        Action::Length(Way::Forward),
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    let own_keys = [
        bind([(Char('b'), Action::Busy)], "busy", "busy or steady server"),
        bind([(Char('y'), Action::Coin)], "coin", "exact ties: first or coin"),
    ];
    [size_keys(), shared::keys(), shared::server_keys(), own_keys].into_iter().flatten().collect()
}

fn draw(canvas: &mut Canvas, ui: &Ui, area: Rect) {
    let workspace = ui.workspace;
    let theme = canvas.theme;
    let mut panel = shared::panel(canvas, area, ScreenId::Repeat);
    let lab = workspace.controls.lab;
    canvas.label_right(
        panel.top,
        match workspace.models.first.kernels {
            _ if !workspace.capabilities().takes_arithmetic => "real server",
            Kernels::Stock => "stock kernels",
            Kernels::Exact if lab.busy => "busy server",
            Kernels::Exact => "steady server",
        },
        if lab.busy { theme.tie } else { theme.accent },
    );
    let prompt = workspace.shown_prompt();

    runs::prompt(canvas, panel.inside.take_top(1), &prompt, &workspace.spelling());
    let Some(RepeatCheck { runs: all, .. }) = workspace.tasks.latest(CHECK) else { return };
    let fingerprint = RepeatPanel::source(workspace).fingerprint(&workspace.provenance(&prompt.source.scorer).hash);
    let is_plain = canvas.is_plain();
    if is_plain || !workspace.capabilities().takes_arithmetic {
        canvas.label_right(panel.bottom, "◆ parts from an output above", theme.dim);
    } else {
        canvas.label_right(
            panel.bottom,
            &format!("{} rows computed · fingerprint {fingerprint}", count(all.rows_computed)),
            theme.dim,
        );
    }
    let view = OutputsView::of(all, &workspace.spelling().after(&prompt.ids), !is_plain);
    let (headline, detail) = (format!(" {} ", view.headline), format!(" {}", view.subline));
    let style = if view.rows.len() > 1 { theme.tie } else { theme.accent };
    let row = panel.inside.take_top(if area.lines() > 16 { 2 } else { 1 });
    canvas.spans(
        row.skip_columns(10),
        [span(headline, style.patch(REVERSED)), span(detail, if view.rows.len() > 1 { BOLD } else { PLAIN })],
    );
    runs::draw(canvas, panel, &view.rows, ui.screens.repeat.selected(), workspace.look.big_text);
}
