//! The screen that is shown, as a picture or as data.

use anyhow::{Context, Result, bail};

use super::draw;
use super::export_kind::{ExportKind, Picture};
use super::state::App;
use crate::drawing::{Drawing, Palette};
use crate::exploration::{ScreenId, Setup};
use crate::model::Kernels;
use crate::report::{Format, Report, Request};
use crate::sampling::{Order, Sampling, Settings, Stage};
use crate::scorer::{Prefix, Source};
use crate::text::mask::Mask;
use crate::tui::drawings;
use crate::tui::input::slider::Slider;
use crate::tui::screens::experts;
use crate::tui::widgets::theme::Theme;
use crate::tui::widgets::{png, svg};

impl App {
    /// A page takes longer, and is made from `page_order`.
    pub fn export(&self, kind: &ExportKind) -> Result<Vec<u8>> {
        match kind {
            ExportKind::Picture(choices) if choices.is_png => png::render(&picture(self, choices)?),
            ExportKind::Picture(choices) => Ok(picture(self, choices)?.into()),
            ExportKind::Csv | ExportKind::Json if self.is_held_still() => {
                bail!("a lesson's data waits for your answer")
            }
            ExportKind::Csv => Ok(report(self)?.render(Format::Csv)?.into()),
            ExportKind::Json => Ok(report(self)?.render(Format::Json)?.into()),
            ExportKind::Page => bail!("a page must be recorded first"),
        }
    }

    /// The screen's main part as a figure, with its settings.
    pub(super) fn drawing(&self) -> Result<Drawing> {
        let workspace = &self.workspace;
        if self.shows_only_text() {
            return Ok(Drawing {
                text: drawings::text::up_to_cursor(&workspace.running_text()),
                notes: self.origin(),
                ..Drawing::default()
            });
        }
        let drawing = workspace.prefix().and_then(|_| self.screen().drawing(workspace));
        let drawing = drawing.context("this view has nothing finished to draw yet")?;
        let Settings { sampling, seed, .. } = &self.screen().settings(workspace);
        let in_force = if self.screen().sliders(workspace).contains(&Slider::Stage(Stage::Temperature)) {
            Some(sampling.clone())
        } else {
            Some(sampling.to_greedy()).filter(Sampling::adjusts)
        };
        let has_draws = matches!(workspace.screen, ScreenId::Compare | ScreenId::Repeat);
        let settings = [
            in_force
                .filter(|_| workspace.document.pins().is_empty() || workspace.screen != ScreenId::Explore)
                .map(|sampling| workspace.mask.apply(&sampling.to_string())),
            (sampling.order != Order::default()).then(|| format!("order {}", sampling.order)),
            has_draws.then(|| format!("seed {seed}")),
        ];
        let notes = self.origin().into_iter().chain(settings.into_iter().flatten()).chain(drawing.notes).collect();
        Ok(Drawing { notes, ..drawing })
    }

    /// Where the screen's figures come from.
    pub(super) fn origin(&self) -> Vec<String> {
        let workspace = &self.workspace;
        if let Some(model) = experts::recorded_model(workspace) {
            return vec![format!("recorded on {model}")];
        }
        let Source { scorer, arithmetic } = self.screen().source(workspace);
        let parts = [
            Some(workspace.provenance(&scorer).public_title()),
            workspace.models.is_recorded(&scorer).then(|| "recorded".into()),
            (workspace.model().kernels == Kernels::Stock).then(|| "stock kernels".into()),
            (!arithmetic.is_default()).then(|| arithmetic.to_string()),
        ];
        parts.into_iter().flatten().collect()
    }
}

fn picture(app: &App, Picture { is_light, is_slide, title, .. }: &Picture) -> Result<String> {
    if *is_slide {
        return Ok(app.drawing()?.slide(title, if *is_light { Palette::Light } else { Palette::Dark }));
    }
    let theme = if *is_light { &Theme::LIGHT } else { &Theme::DARK };
    Ok(svg::render(&draw::picture(app, theme), theme, title))
}

fn report(app: &App) -> Result<Report> {
    let workspace = &app.workspace;
    let request = Request {
        setup: Setup { mask: Mask::Off, ..workspace.setup() },
        prompt: Prefix { source: app.screen().source(workspace), ..workspace.document.prompt() },
        vocabulary: &workspace.vocabulary(),
        provenance: workspace.provenance(&workspace.document.source().scorer),
    };
    let finished = workspace.prefix().and_then(|_| app.screen().report(workspace, request));
    finished.context("this view has no finished data to export yet")?
}
