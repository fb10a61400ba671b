//! What the terminal adds to a session's screen: its keys, and its layout in cells.

use std::cell::Cell;

use ratatui::layout::{Rect, Size};
use ratatui_textarea::TextArea;

use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::screens::all::Screens;
use crate::session::workspace::state::Workspace;
use crate::tui::binding::Binding;
use crate::tui::widgets::canvas::Canvas;
use crate::tui::widgets::editor::EditorView;
use crate::tui::widgets::sliders::Sliders;
use crate::tui::widgets::text::TextOnScreen;
use crate::view::text::RunningText;

pub struct TerminalScreen {
    /// The keys that work on this screen alone. They come before any other meaning.
    pub keys: fn() -> Vec<Binding>,
    /// The actions whose keys the footer shows, the most useful first.
    pub footer: &'static [Action],
    pub draw: fn(&mut Canvas, &Ui, Rect),
}

/// All that a frame is drawn from.
pub struct Ui<'a> {
    pub workspace: &'a Workspace,
    pub screens: &'a Screens,
    /// The field in which any draft is typed.
    pub field: &'a TextArea<'static>,
    /// Whether the arrows move the slider in focus.
    pub has_arrows: bool,
    /// Here the Tree notes the frame's size and its own area, from which the map's room follows.
    pub map_area: &'a Cell<Option<(Size, Rect)>>,
}

impl<'a> Ui<'a> {
    pub fn text(&self) -> TextOnScreen<'a> {
        self.with_field(self.workspace.running_text())
    }

    /// Pairs a text with the field, which takes the text's place while there is a draft.
    pub fn with_field(&self, running: RunningText<'a>) -> TextOnScreen<'a> {
        let editor =
            self.workspace.draft.as_ref().map(|draft| EditorView { area: self.field, messages: draft.messages() });
        TextOnScreen { running, editor }
    }

    pub fn sliders(&self) -> Sliders<'a> {
        let Workspace { controls, mask, desk, charts, .. } = self.workspace;
        // What a filter keeps at the cursor says nothing about a reply that is being explained.
        let chart = if desk.screen == ScreenId::Explain { None } else { charts.live.as_ref() };
        Sliders { controls, mask, has_arrows: self.has_arrows, focus: desk.focus, chart }
    }
}
