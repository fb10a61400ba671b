//! What a screen is. It holds its own state, and gets the shared state as a `Workspace`.

use anyhow::Result;
use ratatui::layout::Rect;

use crate::drawing::Drawing;
use crate::exploration::{ScreenId, ViewState};
use crate::lesson::Figure;
use crate::report::{Block, Report, Request};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Prefix, Source};
use crate::tui::input::action::Action;
use crate::tui::input::binding::Binding;
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::SlotId;
use crate::tui::widgets::canvas::Canvas;
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::Theme;
use crate::tui::workspace::pipeline;
use crate::tui::workspace::scoring::CHART;
use crate::tui::workspace::state::Workspace;

pub trait Screen {
    fn id(&self) -> ScreenId;

    /// The keys that work on this screen alone. They come before any other meaning.
    fn bindings(&self) -> Vec<Binding> {
        Vec::new()
    }

    /// Carries out one of those keys' actions.
    fn handle(&mut self, _action: Action, _workspace: &mut Workspace) {}

    /// The actions whose keys the footer shows, most useful first.
    fn footer(&self) -> &'static [Action];

    /// While it is shown, after every message: asks for the work that it needs. `text` is the text on screen.
    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix);

    /// Shown or not, after every message: takes in results, and keeps work that goes on in the background.
    fn update(&mut self, _workspace: &mut Workspace) {}

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect);

    /// Its main part as a figure; `None` while that isn't computed.
    fn drawing(&self, workspace: &Workspace) -> Option<Drawing>;

    /// What a page has beside the figure.
    fn blocks(&self, _workspace: &Workspace) -> Option<Vec<Block>> {
        None
    }

    /// One plain sentence about what it shows.
    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow;

    /// Its data, for CSV and JSON; `None` while that isn't finished. `request` has the document's prompt.
    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>>;

    /// The arrow keys and the wheel.
    fn select(&mut self, workspace: &mut Workspace, by: isize);

    /// A click on a `Target::Run`.
    fn select_run(&mut self, _row: usize) {}

    /// Enter, before Explore comes up: puts the cursor on what is selected.
    fn open(&mut self, _workspace: &mut Workspace) {}

    /// Esc.
    fn stop(&mut self) {}

    /// The task that Enter starts again after a failure or a stop.
    fn main_task(&self) -> SlotId {
        CHART.id
    }

    /// Whether it shows the text with its cursor. If not, the cursor can't be moved there.
    fn shows_cursor(&self) -> bool {
        true
    }

    fn sliders(&self, workspace: &Workspace) -> Vec<Slider> {
        pipeline::sliders(workspace)
    }

    /// Without the details, a slider shows only if the screen is about it, or it has been moved or added.
    fn shown_sliders(&self, workspace: &Workspace) -> Vec<Slider> {
        if self.shows_pipeline(workspace) {
            return pipeline::rows(workspace);
        }
        let is_main = |slider: Slider| match slider {
            Slider::Stage(Stage::Temperature) | Slider::Noise => true,
            Slider::Stage(Stage::TopK | Stage::TopP) => matches!(self.id(), ScreenId::Explore | ScreenId::Explain),
            _ => slider.keys().is_none(),
        };
        let mut sliders = self.sliders(workspace);
        if !workspace.details {
            sliders.extend(
                (!sliders.contains(&Slider::TieGap) && self.id() == ScreenId::Explore).then_some(Slider::TieGap),
            );
            sliders.retain(|&slider| is_main(slider) || !slider.is_at_default(&workspace.controls));
        }
        sliders
    }

    fn shows_pipeline(&self, workspace: &Workspace) -> bool {
        workspace.shows_pipeline && self.sliders(workspace).contains(&Slider::Stage(Stage::Temperature))
    }

    /// Those that its figures hold for.
    fn settings(&self, workspace: &Workspace) -> Settings {
        workspace.settings().clone()
    }

    /// Where its figures come from.
    fn source(&self, workspace: &Workspace) -> Source {
        workspace.document.source().clone()
    }

    /// A lesson's figure that only this screen has; `None` while it isn't computed.
    fn figure(&self, _workspace: &Workspace, _figure: Figure) -> Option<String> {
        None
    }

    /// Writes what is saved of its state.
    fn store(&self, _saved: &mut ViewState) {}

    /// Starts afresh from a saved state.
    fn restore(&mut self, _saved: &ViewState) {}
}
