//! The key bindings and the surrounding box that the Precision, Noise and Repeat screens share.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::slider::Slider;
use crate::tui::binding::{Binding, bind, nudge};
use crate::tui::widgets::canvas::{Canvas, Cut, Panel, Target};
use crate::tui::widgets::theme::REVERSED;

pub fn keys() -> [Binding; 2] {
    [
        bind([(KeyCode::Char('l'), Action::Lab)], "next panel", "next Lab panel"),
        bind([(KeyCode::Char('i'), Action::NextSplit)], "split", "next split of the sums"),
    ]
}

pub fn server_keys() -> [Binding; 2] {
    [
        bind(nudge(Slider::Noise), "noise", "less, more noise").named(["less noise", "more noise"]),
        bind([(KeyCode::Char('S'), Action::NewServerSeed)], "server seed", "new server seed"),
    ]
}

/// Paints a box with clickable tabs for the Precision, Noise and Repeat screens on its top border. The tab of `shown`
/// is highlighted.
pub fn panel(canvas: &mut Canvas, area: Rect, shown: ScreenId) -> Panel {
    let mut panel = canvas.panel(area, "");
    for screen in ScreenId::LAB {
        let name = format!("{screen:?}");
        let tab = panel.top.take_left(name.len() + 2);
        canvas.label(tab, &name, if screen == shown { REVERSED } else { canvas.theme.dim });
        canvas.target(tab, Target::Screen(screen));
    }
    panel
}
