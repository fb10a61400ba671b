//! Defines what each screen needs in the terminal: its key bindings, its footer hints and the function that paints it.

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
    /// Returns the key bindings that work only on this screen. They override any shared bindings for the same keys.
    pub keys: fn() -> Vec<Binding>,
    /// The actions whose keys the footer shows, the most useful first.
    pub footer: &'static [Action],
    pub draw: fn(&mut Canvas, &Ui, Rect),
}

/// All the state that a screen needs in order to paint itself.
pub struct Ui<'a> {
    pub workspace: &'a Workspace,
    pub screens: &'a Screens,
    /// The text field of the prompt editor, which is shown while the user edits the prompt.
    pub field: &'a TextArea<'static>,
    /// Whether ← and → move the focused slider.
    pub has_arrows: bool,
    /// A cell in which the Tree screen, when it is painted, records the size of the terminal window and its own area in
    /// that window. The space available to the map is worked out from these.
    pub map_area: &'a Cell<Option<(Size, Rect)>>,
}

impl<'a> Ui<'a> {
    pub fn text(&self) -> TextOnScreen<'a> {
        self.with_field(self.workspace.running_text())
    }

    /// Bundles the prompt and the reply, which `running` has, with the prompt editor if that is open. An open editor is
    /// painted in place of the prompt and the reply.
    pub fn with_field(&self, running: RunningText<'a>) -> TextOnScreen<'a> {
        let editor =
            self.workspace.draft.as_ref().map(|draft| EditorView { area: self.field, messages: draft.messages() });
        TextOnScreen { running, editor }
    }

    pub fn sliders(&self) -> Sliders<'a> {
        let Workspace { controls, mask, desk, charts, .. } = self.workspace;
        // On the Explain screen, don't pass the chart to the sliders. With the chart, they would show how many next
        // tokens each filter keeps at the cursor, which has nothing to do with the reply that is being explained.
        let chart = if desk.screen == ScreenId::Explain { None } else { charts.live.as_ref() };
        Sliders { controls, mask, has_arrows: self.has_arrows, focus: desk.focus, chart }
    }
}
