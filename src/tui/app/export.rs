//! The screen that is shown, as a picture or as data.

use anyhow::{Context, Result};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::draw;
use super::export_kind::{ExportKind, Picture};
use super::state::App;
use crate::exploration::{ScreenId, Setup};
use crate::model::Kernels;
use crate::report::{Format, Report, Request};
use crate::sampling::{Order, Sampling, Settings, Stage};
use crate::scorer::{Prefix, Source};
use crate::text::mask::Mask;
use crate::tui::input::slider::Slider;
use crate::tui::widgets::canvas::{Canvas, Cut, Detail};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::Theme;
use crate::tui::widgets::{chrome, png, svg};

impl App {
    pub fn export(&self, kind: &ExportKind) -> Result<Vec<u8>> {
        match kind {
            ExportKind::Picture(choices) if choices.is_png => png::render(&picture(self, choices)),
            ExportKind::Picture(choices) => Ok(picture(self, choices).into()),
            ExportKind::Csv => Ok(report(self)?.render(Format::Csv)?.into()),
            ExportKind::Json => Ok(report(self)?.render(Format::Json)?.into()),
        }
    }
}

fn picture(app: &App, Picture { is_light, is_slide, title, .. }: &Picture) -> String {
    let theme = if *is_light { &Theme::LIGHT } else { &Theme::DARK };
    if *is_slide {
        svg::render_slide(&slide(app, theme, svg::slide_size(title)), theme, title)
    } else {
        svg::render(&draw::picture(app, theme), theme, title)
    }
}

/// The screen's main part, over a line with the settings.
fn slide(app: &App, theme: &Theme, (columns, rows): (u16, u16)) -> Buffer {
    let workspace = &app.workspace;
    let mut buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
    let mut area = buffer.area;
    let canvas = &mut Canvas::new(&mut buffer, theme, Detail::Slide);
    let Source { scorer, arithmetic } = app.screen().source(workspace);
    let Settings { sampling, seed, .. } = &app.screen().settings(workspace);
    let in_force = if app.screen().sliders(workspace).contains(&Slider::Stage(Stage::Temperature)) {
        Some(sampling.clone())
    } else {
        Some(sampling.to_greedy()).filter(Sampling::adjusts)
    };
    let parts = [
        Some(workspace.models.name(&scorer)),
        workspace.models.is_recorded(&scorer).then(|| "recorded".into()),
        (workspace.model().kernels == Kernels::Stock).then(|| "stock kernels".into()),
        (!arithmetic.is_default()).then(|| arithmetic.to_string()),
        in_force.map(|sampling| workspace.mask.apply(&sampling.to_string())),
        (sampling.order != Order::default()).then(|| format!("order {}", sampling.order)),
        (!matches!(workspace.screen, ScreenId::Explore | ScreenId::Layers | ScreenId::Audit))
            .then(|| format!("seed {seed}")),
    ];
    let settings = Flow::of(parts.into_iter().flatten().collect::<Vec<_>>().join(" · "), theme.dim);
    let mut bottom = area.take_bottom(settings.wrap(area.cells() - 10, false).len()).skip_columns(1);
    let corner = bottom.take_right(9);
    settings.draw(canvas, bottom);
    app.screen().draw(canvas, workspace, area);
    chrome::mask_note(canvas, corner);
    buffer
}

fn report(app: &App) -> Result<Report> {
    let workspace = &app.workspace;
    let request = Request {
        setup: Setup { mask: Mask::Off, ..workspace.setup() },
        prompt: Prefix { source: app.screen().source(workspace), ..workspace.document.prompt() },
        vocabulary: &workspace.vocabulary(),
        model_hash: &workspace.model_hash(workspace.document.source()),
        server: workspace.models.server(&workspace.document.source().scorer),
    };
    let finished = workspace.prefix().and_then(|_| app.screen().report(workspace, request));
    finished.context("this view has no finished data to export yet")?
}
