//! The keys and layout of the Noise screen, which shows how often random noise in the logits would change the top token
//! and the reply.

use crossterm::event::KeyCode::Char;
use ratatui::layout::Rect;

use super::shared;
use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::screens::lab::noise::{NOISE_TRIALS, NoisePanel};
use crate::session::screens::lab::shared::LAB_SCAN;
use crate::session::slider::Slider;
use crate::session::tasks::slots::Status;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::text::cells;
use crate::text::format::{self, percent};
use crate::tui::binding::{Binding, bind};
use crate::tui::screens::screen::{TerminalScreen, Ui};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::theme::{BOLD, PLAIN};
use crate::tui::widgets::timeline::{Columns, column};
use crate::tui::widgets::{sliders, text};
use crate::view::noise::{ChangeSoFar, NoiseView};

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::Lab,
        Action::Nudge(Slider::Noise, Way::Forward),
        Action::Back,
        Action::Take,
        Action::NextTie,
        Action::NewServerSeed,
        Action::NextPrecision,
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    let follow = bind([(Char('G'), Action::FollowGreedy)], "greedy text", "follow the greedy text");
    shared::keys().into_iter().chain(shared::server_keys()).chain([follow]).collect()
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let workspace = ui.workspace;
    let view = NoisePanel::view(workspace);
    let rows = area.lines();
    if workspace.document.source().scorer.reads_text() {
        adding_up(canvas, workspace, &view, area.take_bottom(if rows >= 30 { 14 } else { (rows * 2 / 5).min(9) }));
    }
    winners(
        canvas,
        workspace,
        &view,
        area.take_bottom(area.lines().saturating_sub(4).min(if canvas.is_plain() { 6 } else { 8 })),
    );
    let mut panel = shared::panel(canvas, area, ScreenId::Noise);
    sliders::draw_on_border(canvas, panel.top.take_right(42), &ui.sliders(), Slider::Noise);
    text::draw(canvas, panel.inside, &ui.text(), &|_| None);
}

fn winners(canvas: &mut Canvas, workspace: &Workspace, view: &NoiseView, area: Rect) {
    let theme = canvas.theme;

    let panel = canvas.panel(area, "How often each token comes first here");
    let is_plain = canvas.is_plain();
    if !is_plain {
        canvas.label_right(panel.top, "gap  predicted  measured", theme.dim);
    }
    if let Some(Status::Running(share)) = workspace.tasks.status(NOISE_TRIALS.id)
        && *share > 0.0
    {
        canvas.put(panel.inside, format!("Running the trials: {}%", (share * 100.0).floor()), theme.accent);
    }
    if !is_plain && let Some(losses) = &view.losses {
        canvas.label(panel.bottom, losses, theme.tie);
    }
    for ((mut row, (label, contender)), rank) in panel.inside.rows().zip(&view.contenders).zip(1..) {
        let detail = |cells| if is_plain { 0 } else { cells };
        canvas.put_right(row.take_right(detail(10)), percent(contender.measured), PLAIN);
        canvas.put_right(row.take_right(11), percent(contender.predicted), BOLD);
        canvas.put_right(row.take_right(detail(8)), format::gap(Some(contender.gap)), PLAIN);
        canvas.fit(row.take_left(13), label, BOLD);
        canvas.put(
            row,
            cells::bar((contender.predicted * row.cells() as f64 * 8.0).round() / 8.0, '█'),
            theme.rank(rank),
        );
    }
}

fn adding_up(canvas: &mut Canvas, workspace: &Workspace, view: &NoiseView, area: Rect) {
    let theme = canvas.theme;
    let panel = canvas.panel(area, "Chance that the reply has changed, token by token");
    if workspace.tasks.latest(LAB_SCAN).is_none() {
        return;
    }
    let (start, changes) = (view.reply_start, &view.changes);
    let mut plot = panel.inside;
    let side = plot.take_left(5);
    canvas.put_right(side.row(side.lines().saturating_sub(1)), "0% ", theme.dim);
    canvas.put_right(side.row(0), "100% ", theme.dim);
    let columns = Columns::new(start..start + changes.len(), workspace.document.position(), plot.cells());
    for position in columns.positions.clone() {
        let ChangeSoFar { chance, is_jump } = changes[position - start];
        column(canvas, columns.cut(plot, position), chance, if is_jump { theme.tie } else { theme.rank(1) });
    }
    let below = Rect { y: panel.bottom.y, height: panel.bottom.height, ..plot };
    canvas.put(
        columns.cut(below, workspace.document.position()).take_left(1),
        "▲",
        ratatui::style::Style::reset().patch(BOLD),
    );
}
