//! The screens. One layout serves both drawing and the mouse: drawing notes what can be hit.

mod compare;
mod explore;
mod noise;
mod precision;
mod repeat;
mod tree;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::app::App;
use super::canvas::{Canvas, Cut, Panel, Target};
use super::slider::Slider;
use super::theme::{BOLD, REVERSED, Theme};
use super::widgets::flow::Flow;
use super::widgets::{chrome, overlay, sentence, sliders};
use crate::exploration::ScreenId;
use crate::sampling::Stage;

const SMALLEST: (u16, u16) = (50, 16);

/// A picture that isn't `live` leaves out the keys, the notices and the dialogs.
pub fn draw(app: &App, buffer: &mut Buffer, theme: &Theme, live: bool) -> Vec<(Rect, Target)> {
    let mut area = buffer.area;
    let canvas = &mut Canvas { buffer, theme, targets: Vec::new() };
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        Flow::of(
            format!(
                "The window is too small: neartie needs {}×{}, and is best from 80×24. q quits.",
                SMALLEST.0, SMALLEST.1
            ),
            BOLD,
        )
        .draw(canvas, area);
        return Vec::new();
    }
    let footer = area.take_bottom(usize::from(live));
    let above_footer = area;
    chrome::header(canvas, app, &mut area);
    if let Some(tour) = &app.tour {
        chrome::lesson(canvas, app, tour, &mut area);
    }
    let urgent = sentence::urgent(app, theme).filter(|_| live);
    if let Some(flow) = urgent.or_else(|| app.tour.is_none().then(|| sentence::about_screen(app, theme))) {
        let rows = flow.wrap(area.cells() - 1, false).len().clamp(1, 4);
        flow.draw(canvas, area.take_bottom(rows).skip_columns(1));
    }
    if app.sliders().contains(&Slider::Stage(Stage::Temperature)) {
        sliders::draw(canvas, app, area.take_bottom(sliders::HEIGHT));
    }
    match app.screen {
        ScreenId::Explore => explore::draw(canvas, app, area),
        ScreenId::Tree => tree::draw(canvas, app, area),
        ScreenId::Compare => compare::draw(canvas, app, area),
        ScreenId::Precision => precision::draw(canvas, app, area),
        ScreenId::Noise => noise::draw(canvas, app, area),
        ScreenId::Repeat => repeat::draw(canvas, app, area),
    }
    if live {
        overlay::draw(canvas, app, above_footer);
        chrome::footer(canvas, app, footer);
    }
    std::mem::take(&mut canvas.targets)
}

fn blank(app: &App) -> Buffer {
    Buffer::empty(Rect::new(0, 0, app.size.0, app.size.1))
}

pub fn picture(app: &App, theme: &Theme, live: bool) -> Buffer {
    let mut buffer = blank(app);
    draw(app, &mut buffer, theme, live);
    buffer
}

pub fn target_at(app: &App, position: Position) -> Option<Target> {
    draw(app, &mut blank(app), &Theme::MONO, true)
        .into_iter()
        .rfind(|(area, _)| area.contains(position))
        .map(|(_, target)| target)
}

/// What a finished experiment shows, in one sentence.
pub fn conclusion(app: &App) -> Option<String> {
    match app.screen {
        ScreenId::Explore | ScreenId::Tree => None,
        ScreenId::Compare => compare::conclusion(app),
        ScreenId::Precision => precision::conclusion(app),
        ScreenId::Noise => noise::conclusion(app),
        ScreenId::Repeat => repeat::conclusion(app),
    }
}

/// A box whose title is the Lab's three panels.
fn lab_panel(canvas: &mut Canvas, app: &App, area: Rect) -> Panel {
    let mut panel = canvas.panel(area, "");
    for (name, screen) in ["Precision", "Noise", "Repeat"].into_iter().zip(ScreenId::LAB) {
        let tab = panel.top.take_left(name.len() + 2);
        canvas.label(tab, name, if screen == app.screen { REVERSED } else { canvas.theme.dim });
        canvas.target(tab, Target::ScreenId(screen));
    }
    panel
}
