//! Handles mouse events, by matching their position against the clickable areas of the last rendered frame.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::state::App;
use super::{actions, field};
use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::way::Way;
use crate::session::workspace::pending;
use crate::tui::widgets::canvas::Target;

pub fn mouse(app: &mut App, mouse: MouseEvent) {
    let position = Position::new(mouse.column, mouse.row);
    let target = app.targets.iter().rfind(|(area, _)| area.contains(position)).map(|&(_, target)| target);
    if app.session.is_held_still()
        && !matches!((mouse.kind, target), (MouseEventKind::Down(_), Some(Target::Choice(_))))
    {
        return;
    }
    let is_on_text = matches!(target, Some(Target::Text | Target::Caret | Target::Node(_)));
    if let Some(editor) = &mut app.session.workspace.draft {
        match (mouse.kind, is_on_text) {
            (MouseEventKind::Down(_), true) => {
                editor.is_example = false;
                return app.field.drop_selection();
            }
            (MouseEventKind::Down(_), false) => field::leave(&mut app.session.workspace),
            _ => return,
        }
    } else if is_on_text && mouse.kind.is_down() && takes_typing(app, target) {
        pending::edit_prompt(&mut app.session.workspace);
        app.keep_in_step();
        return app.field.drop_selection();
    }
    match (mouse.kind, target) {
        (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, _) => {
            let up = mouse.kind == MouseEventKind::ScrollUp;
            match target {
                Some(Target::Slider(slider, _)) => {
                    actions::act(app, Action::Nudge(slider, if up { Way::Forward } else { Way::Back }))
                }
                _ => actions::act(app, Action::Select(if up { -1 } else { 1 })),
            }
        }
        (MouseEventKind::Down(MouseButton::Left), Some(target)) => {
            click(app, target, mouse.column);
            let is_second = app.last_click.replace(target) == Some(target);
            if is_second && matches!(target, Target::Rank(_) | Target::Run(_) | Target::Spot(_)) {
                app.last_click = None;
                actions::act(app, Action::Open);
            }
        }
        (MouseEventKind::Up(_), _) => app.dragging = None,
        _ => {}
    }
    if let (Some((slider, track)), MouseEventKind::Down(_) | MouseEventKind::Drag(_)) = (app.dragging, mouse.kind) {
        let along = (f64::from(mouse.column) - f64::from(track.x)) / f64::from(track.width.max(2) - 1);
        slider.drag_to(&mut app.session.workspace.controls, along);
    }
}

/// Whether a click on the prompt or the reply opens the prompt editor. In the detailed view, a click on a token moves
/// the cursor to that token instead.
fn takes_typing(app: &App, target: Option<Target>) -> bool {
    let workspace = &app.session.workspace;
    let is_on_token = matches!(target, Some(Target::Node(_)));
    workspace.desk.screen == ScreenId::Explore
        && workspace.capabilities().reads_text
        && !(workspace.desk.details && is_on_token)
}

/// Acts on a mouse click on `target`. A key press may have changed the state since the frame was rendered, so the
/// clicked token or chart row may no longer exist.
fn click(app: &mut App, target: Target, column: u16) {
    let workspace = &mut app.session.workspace;
    match target {
        Target::Slider(slider, track) => {
            workspace.desk.focus = slider;
            app.dragging = (track.left()..track.right()).contains(&column).then_some((slider, track));
        }
        Target::Screen(ScreenId::Layers) => workspace.desk.screen = ScreenId::Explore,
        Target::Screen(screen) => workspace.desk.screen = screen,
        Target::Rank(rank) => {
            if let Some(chart) = &mut workspace.charts.live {
                chart.selected = rank.min(chart.scores().len());
            }
        }
        Target::Node(node) if workspace.document.tree().contains(node) => workspace.go(node),
        Target::Node(_) | Target::Text | Target::Caret => {}
        Target::Choice(choice) => {
            if let Some(player) = &mut app.session.lesson {
                player.pick(choice, workspace, &mut app.session.screens);
            }
        }
        Target::Spot(key) => app.session.screens.tree.go_to(key, workspace),
        Target::Run(row) => actions::act(app, Action::SelectRow(row)),
    }
}
