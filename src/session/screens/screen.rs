//! The `Screen` trait, which every screen implements. A screen owns its own state, and is passed the state that all
//! screens share as a `Workspace`.

use anyhow::Result;

use crate::exploration::{ScreenId, ViewState};
use crate::lesson::Figure;
use crate::report::{Report, Request};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Prefix, Source};
use crate::session::action::Action;
use crate::session::slider::Slider;
use crate::session::tasks::protocol::SlotId;
use crate::session::workspace::pipeline;
use crate::session::workspace::scoring::CHART;
use crate::session::workspace::state::Workspace;
use crate::view::exhibit::{Exhibit, Extent};
use crate::view::remark::Remark;

pub trait Screen {
    /// Carries out an action that is specific to this screen. `Action::Cancel` is sent to every screen, including those
    /// that aren't shown.
    fn act(&mut self, _action: Action, _workspace: &mut Workspace) {}

    /// Moves the selection by this many rows.
    fn select(&mut self, workspace: &mut Workspace, by: isize);

    /// Moves the cursor to the item that is selected on this screen. This is called when the user presses Enter, just
    /// before the session switches to Explore.
    fn open(&mut self, _workspace: &mut Workspace) {}

    /// Requests the background tasks that this screen needs. This is called after every change while the screen is
    /// shown. `text` is the text up to the cursor, or the text in the editor.
    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix);

    /// Collects the results of this screen's tasks, and marks the tasks that should keep running in the background.
    /// This is called after every change, whether or not the screen is shown.
    fn update(&mut self, _workspace: &mut Workspace) {}

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        Conditions::usual(workspace)
    }

    /// Returns the screen's view for a slide or a page, or `None` if the view's results haven't been computed yet.
    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit>;

    /// Gives one plain sentence about what the screen shows.
    fn sentence(&self, workspace: &Workspace) -> Remark;

    /// Returns the screen's data for a CSV or JSON export, or `None` if the screen's tasks haven't finished. `request`
    /// carries the current prompt and settings.
    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>>;

    /// Returns the value that replaces the placeholder `figure` in a lesson's wording, for values that only this screen
    /// computes. Returns `None` if this screen has no such value, or hasn't computed it yet.
    fn figure(&self, _workspace: &Workspace, _figure: Figure) -> Option<String> {
        None
    }

    /// Copies the part of this screen's state that is saved with the exploration into the given `ViewState`.
    fn store(&self, _saved: &mut ViewState) {}

    /// Resets this screen, and loads its state from the given `ViewState`.
    fn restore(&mut self, _saved: &ViewState) {}
}

/// Describes how a screen's numbers are produced: with which model and arithmetic, under which settings, and by which
/// background tasks.
pub struct Conditions {
    pub source: Source,
    pub settings: Settings,
    /// The sliders that affect the numbers on this screen.
    pub sliders: Vec<Slider>,
    /// The background tasks that compute the screen's numbers. Pressing Enter restarts them after a failure or a stop,
    /// and starts them if they are waiting for the user's permission to send requests to a server.
    pub tasks: Vec<SlotId>,
}

impl Conditions {
    /// Describes how most screens produce their numbers: with the current model, settings and sliders, and by the
    /// background task that computes the chart.
    pub fn usual(workspace: &Workspace) -> Self {
        Self::of_task(workspace, CHART.id)
    }

    /// Describes a screen whose numbers are computed by the background task `task`, with the current model, settings
    /// and sliders.
    pub fn of_task(workspace: &Workspace, task: SlotId) -> Self {
        Self {
            source: workspace.document.source().clone(),
            settings: workspace.settings().clone(),
            sliders: pipeline::sliders(workspace),
            tasks: vec![task],
        }
    }

    /// Returns the first of the screen's background tasks, whose progress is reported in the screen's one-sentence
    /// summary.
    pub fn main_task(&self) -> SlotId {
        self.tasks[0]
    }

    pub fn follows_temperature(&self) -> bool {
        self.sliders.contains(&Slider::Stage(Stage::Temperature))
    }

    pub fn shows_pipeline(&self, workspace: &Workspace) -> bool {
        workspace.desk.shows_pipeline && self.follows_temperature()
    }

    /// Returns the sliders to display. The detailed display has all of the screen's sliders. The plain display has only
    /// the screen's main sliders, and those that the user has moved or added.
    pub fn shown_sliders(&self, workspace: &Workspace) -> Vec<Slider> {
        if self.shows_pipeline(workspace) {
            return pipeline::rows(workspace);
        }
        let screen = workspace.desk.screen;
        let is_main = |slider: Slider| match slider {
            Slider::Stage(Stage::Temperature) | Slider::Noise => true,
            Slider::Stage(Stage::TopK | Stage::TopP) => matches!(screen, ScreenId::Explore | ScreenId::Explain),
            _ => slider.keys().is_none(),
        };
        let mut sliders = self.sliders.clone();
        if !workspace.desk.details {
            if screen == ScreenId::Explore {
                sliders.push(Slider::TieGap);
            }
            sliders.retain(|&slider| is_main(slider) || !slider.is_at_default(&workspace.controls));
        }
        sliders
    }
}
