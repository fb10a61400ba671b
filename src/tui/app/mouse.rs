//! The mouse acts on what the last frame drew.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::actions;
use super::state::App;
use crate::exploration::ScreenId;
use crate::tui::input::action::Action;
use crate::tui::widgets::canvas::Target;

pub fn mouse(app: &mut App, mouse: MouseEvent) {
    let position = Position::new(mouse.column, mouse.row);
    let target = app.targets.iter().rfind(|(area, _)| area.contains(position)).map(|&(_, target)| target);
    if app.is_held_still() && !matches!((mouse.kind, target), (MouseEventKind::Down(_), Some(Target::Choice(_)))) {
        return;
    }
    match (mouse.kind, target) {
        (MouseEventKind::ScrollUp | MouseEventKind::ScrollDown, _) => {
            let up = mouse.kind == MouseEventKind::ScrollUp;
            match target {
                Some(Target::Slider(slider, _)) => actions::act(app, Action::Nudge(slider, up)),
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
        slider.drag_to(&mut app.workspace.controls, along);
    }
}

/// A key may have come between the frame and the click, so a node or a rank may be gone.
fn click(app: &mut App, target: Target, column: u16) {
    let workspace = &mut app.workspace;
    match target {
        Target::Slider(slider, track) => {
            workspace.focus = slider;
            app.dragging = (track.left()..track.right()).contains(&column).then_some((slider, track));
        }
        Target::Screen(ScreenId::Layers) => workspace.screen = ScreenId::Explore,
        Target::Screen(screen) => workspace.screen = screen,
        Target::Rank(rank) => {
            if let Some(chart) = &mut workspace.chart {
                chart.selected = rank.min(chart.scores().len());
            }
        }
        Target::Node(node) if workspace.document.tree().contains(node) => workspace.go(node),
        Target::Node(_) => {}
        Target::Choice(choice) => {
            app.lesson.iter_mut().for_each(|player| player.pick(choice, workspace, &mut app.screens))
        }
        Target::Spot(key) => app.screens.tree.go_to(key, workspace),
        Target::Run(row) => app.screens.get_mut(workspace.screen).select_run(row),
    }
}
