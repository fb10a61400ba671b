//! What each of the model's layers has made of the text.

use std::cell::Cell;

use anyhow::Result;
use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::screen::Screen;
use super::status;
use crate::analysis::layers::Lens;
use crate::drawing::Drawing;
use crate::exploration::{ScreenId, ViewState};
use crate::lesson::Figure;
use crate::report::layers::{CAVEAT, conclusion};
use crate::report::{self, Report, Request};
use crate::sampling::Sampling;
use crate::scorer::Prefix;
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::layers::{self, Layers};
use crate::tui::widgets::plain_bars::MARGIN;
use crate::tui::widgets::theme::Theme;
use crate::tui::widgets::{plot, text};
use crate::tui::workspace::state::Workspace;

const LENS: TaskSlot<Lens> = TaskSlot::new("layers", Priority::Growth);

#[derive(Default)]
pub struct LayersScreen {
    /// How many of the last layers have scrolled out of sight.
    scroll: usize,
    prefers_curves: bool,
    /// How many layers the last frame had no room for.
    hidden: Cell<usize>,
}

impl Screen for LayersScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Layers
    }

    fn bindings(&self) -> Vec<Binding> {
        vec![bind([(KeyCode::Esc, Action::Show(ScreenId::Explore))], "chart", "back to the chart")]
    }

    fn handle(&mut self, action: Action, _workspace: &mut Workspace) {
        self.prefers_curves ^= action == Action::Curves;
    }

    fn footer(&self) -> &'static [Action] {
        &[Action::Show(ScreenId::Explore), Action::Draw, Action::Take, Action::Back]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if !workspace.is_context_full() {
            workspace.tasks.want(LENS, Lens::new(text.clone()));
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let text = workspace.running_text();
        let width = area.cells().saturating_sub(MARGIN + 1);
        let rows = area.take_top(text::rows_needed(canvas, &text, width).clamp(1, (area.lines() / 6).max(1)));
        text::draw(canvas, rows.skip_columns(MARGIN).take_left(width), &text, &|_| None);
        let Some(lens) = workspace.tasks.finished(LENS) else {
            layers::frame(canvas, area);
            return;
        };
        let spelling = &workspace.spelling_next();
        self.hidden.set(
            Layers { lens, spelling, scroll: self.scroll, prefers_curves: self.prefers_curves }.draw(canvas, area),
        );
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        Some(Drawing {
            text: drawings::text::up_to_cursor(&workspace.running_text()),
            bodies: vec![drawings::layers::layers(workspace.tasks.finished(LENS)?, &workspace.spelling_next())],
            notes: vec![CAVEAT.into()],
        })
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let conclusion =
            || conclusion(workspace.tasks.finished(LENS)?, workspace.sampling(), &workspace.spelling_next());
        status::sentence(workspace.tasks.status(LENS.id), theme, |_| "Reading the layers…".into(), conclusion)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let mut request = Request { prompt: workspace.prefix()?, ..request };
        request.setup.settings.sampling = Sampling::default();
        Some(report::layers::report(&request, workspace.tasks.finished(LENS)?, plot::MOST_CURVES))
    }

    fn select(&mut self, _workspace: &mut Workspace, by: isize) {
        self.scroll = self.scroll.saturating_add_signed(-by).min(self.hidden.get());
    }

    /// Its figures are from before any stage.
    fn sliders(&self, _workspace: &Workspace) -> Vec<Slider> {
        Vec::new()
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
