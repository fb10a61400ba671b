//! The view on screen as a picture or as data.

use anyhow::{Context, Result};

use super::app::App;
use super::lanes::{Lane, Status};
use super::theme::Theme;
use super::{chart, svg, views};
use crate::exploration::ScreenId;
use crate::report::{self, Format, Report, Request};
use crate::scorer::{Arithmetic, Prefix, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExportKind {
    DarkSvg,
    LightSvg,
    Csv,
    Json,
}

impl ExportKind {
    pub fn ending(self) -> &'static str {
        ["svg", "svg", "csv", "json"][self as usize]
    }
}

impl App {
    pub fn export(&self, kind: ExportKind) -> Result<String> {
        let picture = |theme: &Theme| Ok(svg::render(&views::picture(self, theme, false), theme));
        match kind {
            ExportKind::DarkSvg => picture(&Theme::DARK),
            ExportKind::LightSvg => picture(&Theme::LIGHT),
            ExportKind::Csv => self.report()?.render(Format::Csv),
            ExportKind::Json => self.report()?.render(Format::Json),
        }
    }

    /// The source of the figures on this screen.
    pub(super) fn request_source(&self) -> Source {
        let source = self.work.source().clone();
        let (lab, quiet) = (self.setup.arithmetic, self.quiet_lab(self.setup.arithmetic.precision));
        let arithmetic = match self.screen {
            ScreenId::Precision => Arithmetic { server_seed: lab.server_seed, ..quiet },
            ScreenId::Noise => Arithmetic { noise: lab.noise, server_seed: lab.server_seed, ..quiet },
            ScreenId::Repeat => lab,
            _ => source.arithmetic,
        };
        Source { arithmetic, ..source }
    }

    fn report(&self) -> Result<Report> {
        const UNFINISHED: &str = "this view has no finished data to export yet";
        let (vocabulary, text) = (self.vocabulary(), self.prefix().context(UNFINISHED)?);
        let ids = match self.screen {
            ScreenId::Explore => text.ids,
            ScreenId::Precision | ScreenId::Noise => self.work.prompt().cut(self.work.reply_start()).ids,
            _ => self.work.prompt().ids,
        };
        let prompt = Prefix { source: self.request_source(), ids };
        let request = Request {
            setup: self.setup.clone(),
            prompt,
            vocabulary: &vocabulary,
            model_hash: &self.work.origin.model_hash,
        };
        let finished = |lane| Some(&self.lanes[lane]).filter(|slot| slot.status == Status::Done).context(UNFINISHED);
        match self.screen {
            ScreenId::Explore => {
                let chart = self.chart.as_ref().context(UNFINISHED)?;
                report::next::report(&request, &chart.distribution, chart.selected.max(chart.scroll + chart::BARS))
            }
            ScreenId::Tree => report::views::tree(&request, &self.work.tree, &self.vocabulary_of(&Source::default())),
            ScreenId::Compare => report::compare::report(
                &request,
                &finished(Lane::Compare)?.runs().context(UNFINISHED)?.runs,
                self.experiments.lineup(),
                self.experiments.compare.length,
            ),
            ScreenId::Precision | ScreenId::Noise => {
                report::views::scan(&request, finished(Lane::Lab)?.scan().context(UNFINISHED)?)
            }
            ScreenId::Repeat => report::repeat::report(
                &request,
                finished(Lane::Repeat)?.runs().context(UNFINISHED)?,
                self.experiments.repeat.length,
                None,
                None,
            ),
        }
    }
}
