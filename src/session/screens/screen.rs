//! What a screen is. It holds its own state, and gets the shared state as a `Workspace`.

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
    /// Carries out an action that is this screen's own. Every screen also hears `Cancel`, whether it is shown or not.
    fn act(&mut self, _action: Action, _workspace: &mut Workspace) {}

    /// Moves the selection by this many rows.
    fn select(&mut self, workspace: &mut Workspace, by: isize);

    /// Puts the cursor on what is selected, before Explore comes up.
    fn open(&mut self, _workspace: &mut Workspace) {}

    /// Asks for the tasks that the screen needs. This is called after every change while the screen is shown, with the
    /// text on screen.
    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix);

    /// Takes in results, and keeps work that goes on in the background. This is called after every change, shown or not.
    fn update(&mut self, _workspace: &mut Workspace) {}

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        Conditions::usual(workspace)
    }

    /// Gives the screen's view for a slide or a page, or `None` while that hasn't been computed.
    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit>;

    /// Gives one plain sentence about what the screen shows.
    fn sentence(&self, workspace: &Workspace) -> Remark;

    /// Gives the screen's data for CSV and JSON, or `None` while its work isn't finished. `request` has the document's
    /// prompt.
    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>>;

    /// Gives a lesson's figure that only this screen has, or `None` while it hasn't been computed.
    fn figure(&self, _workspace: &Workspace, _figure: Figure) -> Option<String> {
        None
    }

    /// Writes the part of the screen's state that is saved.
    fn store(&self, _saved: &mut ViewState) {}

    /// Starts afresh from a saved state.
    fn restore(&mut self, _saved: &ViewState) {}
}

/// What a screen's figures come from, and hold for.
pub struct Conditions {
    pub source: Source,
    pub settings: Settings,
    /// The sliders that change the screen's figures.
    pub sliders: Vec<Slider>,
    /// The tasks that make the screen's figures. Enter starts them after a failure or a stop, and where they cost
    /// requests.
    pub tasks: Vec<SlotId>,
}

impl Conditions {
    /// The conditions of the chart, which most screens share.
    pub fn usual(workspace: &Workspace) -> Self {
        Self::of_task(workspace, CHART.id)
    }

    /// The usual conditions, for figures that this task makes.
    pub fn of_task(workspace: &Workspace, task: SlotId) -> Self {
        Self {
            source: workspace.document.source().clone(),
            settings: workspace.settings().clone(),
            sliders: pipeline::sliders(workspace),
            tasks: vec![task],
        }
    }

    /// The task whose progress the screen's sentence reports.
    pub fn main_task(&self) -> SlotId {
        self.tasks[0]
    }

    pub fn follows_temperature(&self) -> bool {
        self.sliders.contains(&Slider::Stage(Stage::Temperature))
    }

    pub fn shows_pipeline(&self, workspace: &Workspace) -> bool {
        workspace.desk.shows_pipeline && self.follows_temperature()
    }

    /// Gives the sliders that are on screen. Without the details, a slider shows only if the screen is about it, or it
    /// has been moved or added.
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
