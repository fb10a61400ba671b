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
    /// Where the Tree screen records the frame's size and its own area when it is painted. The space available to the
    /// map is worked out from these.
    pub map_area: &'a Cell<Option<(Size, Rect)>>,
}

impl<'a> Ui<'a> {
    pub fn text(&self) -> TextOnScreen<'a> {
        self.with_field(self.workspace.running_text())
    }

    /// Bundles the prompt and the reply in `running` with the prompt editor, if that is open. An open editor is painted
    /// in their place.
    pub fn with_field(&self, running: RunningText<'a>) -> TextOnScreen<'a> {
        let editor =
            self.workspace.draft.as_ref().map(|draft| EditorView { area: self.field, messages: draft.messages() });
        TextOnScreen { running, editor }
    }

    pub fn sliders(&self) -> Sliders<'a> {
        let Workspace { controls, mask, desk, charts, .. } = self.workspace;
        // Give the sliders no chart on the Explain screen. They would show how many next tokens each filter keeps at
        // the cursor, which has nothing to do with the reply that is being explained.
        let chart = if desk.screen == ScreenId::Explain { None } else { charts.live.as_ref() };
        Sliders { controls, mask, has_arrows: self.has_arrows, focus: desk.focus, chart }
    }
}
