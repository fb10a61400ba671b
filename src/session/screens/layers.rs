//! The Layers screen, which shows which next token the model would predict after each of its layers.

use std::cell::Cell;

use anyhow::Result;

use super::screen::{Conditions, Screen};
use super::status;
use crate::analysis::layers::Lens;
use crate::exploration::ViewState;
use crate::lesson::Figure;
use crate::report::{self, Report, Request};
use crate::sampling::Sampling;
use crate::scorer::Prefix;
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::state::Workspace;
use crate::view::curves::MOST_CURVES;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::layers::{CAVEAT, LayersView, conclusion};
use crate::view::remark::Remark;
use crate::view::text::Lead;

const LENS: TaskSlot<Lens> = TaskSlot::new("layers", Priority::Growth);

#[derive(Default)]
pub struct LayersScreen {
    /// The scroll position of the list of layers, as the number of final layers that are scrolled out of view.
    pub scroll: usize,
    pub prefers_curves: bool,
    /// How many layers didn't fit on the screen when it was last rendered. This is the limit for `scroll`.
    pub hidden: Cell<usize>,
}

impl LayersScreen {
    /// Returns the view of the best tokens after each layer. `contenders` is how many of the model's final top tokens
    /// to follow from layer to layer. Returns `None` until every layer's prediction has been computed.
    pub fn view(workspace: &Workspace, contenders: usize) -> Option<LayersView> {
        Some(LayersView::of(workspace.tasks.finished(LENS)?, &workspace.spelling_next(), contenders))
    }
}

impl Screen for LayersScreen {
    fn act(&mut self, action: Action, _workspace: &mut Workspace) {
        self.prefers_curves ^= action == Action::Curves;
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if !workspace.is_context_full() {
            workspace.tasks.want(LENS, Lens::new(text.clone()));
        }
    }

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        // Show no sliders, because each layer's chances are computed before any stage is applied.
        Conditions { sliders: Vec::new(), ..Conditions::usual(workspace) }
    }

    fn exhibit(&self, workspace: &Workspace, _extent: Extent) -> Option<Exhibit> {
        Some(Exhibit::of(
            Lead::up_to_cursor(&workspace.running_text(), true),
            View::Layers(Self::view(workspace, 3)?),
            [CAVEAT],
        ))
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let conclusion =
            || conclusion(workspace.tasks.finished(LENS)?, workspace.sampling(), &workspace.spelling_next());
        status::sentence(workspace.tasks.status(LENS.id), |_| "Reading the layers…".into(), conclusion)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let mut request = Request { prompt: workspace.prefix()?, ..request };
        request.setup.settings.sampling = Sampling::default();
        Some(report::layers::report(&request, workspace.tasks.finished(LENS)?, MOST_CURVES))
    }

    fn select(&mut self, _workspace: &mut Workspace, by: isize) {
        self.scroll = self.scroll.saturating_add_signed(-by).min(self.hidden.get());
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let lens = workspace.tasks.finished(LENS)?;
        match figure {
            Figure::Layers => Some(lens.layers.len().to_string()),
            Figure::SettlesAt => Some(lens.settles_at().to_string()),
            Figure::FirstLayerBest => Some(workspace.spelling_next().mention(lens.layers.first()?.scores.at_rank(1))),
            _ => None,
        }
    }

    fn restore(&mut self, _saved: &ViewState) {
        *self = Self::default();
    }
}
