//! The screen that is shown, as a picture or as data.

use anyhow::{Context, Result};

use super::dialog::ExportKind;
use super::draw;
use super::state::App;
use crate::report::{Format, Report, Request};
use crate::scorer::Prefix;
use crate::tui::widgets::svg;
use crate::tui::widgets::theme::Theme;

impl App {
    pub fn export(&self, kind: ExportKind) -> Result<String> {
        let picture = |theme: &Theme| Ok(svg::render(&draw::picture(self, theme), theme));
        match kind {
            ExportKind::DarkSvg => picture(&Theme::DARK),
            ExportKind::LightSvg => picture(&Theme::LIGHT),
            ExportKind::Csv => report(self)?.render(Format::Csv),
            ExportKind::Json => report(self)?.render(Format::Json),
        }
    }
}

fn report(app: &App) -> Result<Report> {
    let workspace = &app.workspace;
    let request = Request {
        setup: workspace.setup.clone(),
        prompt: Prefix { source: app.screen().source(workspace), ids: workspace.document.prompt().ids },
        vocabulary: &workspace.vocabulary(),
        model_hash: &workspace.document.origin.model_hash,
    };
    let finished = workspace.prefix().and_then(|_| app.screen().report(workspace, request));
    finished.context("this view has no finished data to export yet")?
}
