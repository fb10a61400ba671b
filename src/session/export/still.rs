//! Exports the current screen as a slide, or as CSV or JSON data.

use anyhow::{Context, Result, bail};

use super::{ExportKind, Picture};
use crate::drawing::Drawing;
use crate::exploration::{ScreenId, Setup};
use crate::model::Kernels;
use crate::report::{Format, Report, Request};
use crate::sampling::{Order, Settings};
use crate::scorer::{Prefix, Source};
use crate::session::Session;
use crate::session::screens::lab::experts;
use crate::text::mask::Mask;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::text::Lead;

impl Session {
    /// Returns the bytes of a slide, a CSV file or a JSON file for the current screen. Any other kind is an error.
    /// Pages and GIFs take longer, and are made by `SlowExport`.
    pub fn export(&self, kind: &ExportKind) -> Result<Vec<u8>> {
        match kind {
            ExportKind::Picture(picture) if picture.is_slide => picture.encode(self.slide(picture)?),
            ExportKind::Picture(_) => bail!("a picture of the screen is drawn by the terminal"),
            ExportKind::Csv | ExportKind::Json if self.is_held_still() => {
                bail!("a lesson's data waits for your answer")
            }
            ExportKind::Csv => Ok(report(self)?.render(Format::Csv)?.into()),
            ExportKind::Json => Ok(report(self)?.render(Format::Json)?.into()),
            ExportKind::Page | ExportKind::Gif(..) => bail!("this export must be recorded first"),
        }
    }

    fn slide(&self, picture: &Picture) -> Result<String> {
        Ok(Drawing::of(&self.exhibit(Extent::Slide)?, Extent::Slide).slide(&picture.title, picture.palette()))
    }

    /// Returns the current screen's view, ready for a slide or a page. The view gets notes that name the model and the
    /// settings with which its numbers were computed.
    pub fn exhibit(&self, extent: Extent) -> Result<Exhibit> {
        let workspace = &self.workspace;
        if let Some((question, votes)) = self.shown_votes() {
            return Ok(Exhibit::of(Lead::Words(question.into()), View::Votes(votes), [""]));
        }
        if self.shows_only_text() {
            return Ok(Exhibit::of(
                Lead::up_to_cursor(&workspace.running_text(), true),
                View::Text(None),
                self.origin(),
            ));
        }
        let exhibit = workspace.prefix().and_then(|_| self.screen().exhibit(workspace, extent));
        let exhibit = exhibit.context("this view has nothing finished to draw yet")?;
        let conditions = self.conditions();
        let Settings { sampling, seed, .. } = &conditions.settings;
        let mut notes = self.origin();
        match &exhibit.view {
            // A view of pinned charts needs no note on the settings, because each chart's heading names its own
            // settings.
            View::Pins(_) => {}
            _ if conditions.follows_temperature() => notes.push(workspace.mask.apply(&sampling.to_string())),
            _ if sampling.to_greedy().adjusts() => notes.push(workspace.mask.apply(&sampling.to_greedy().to_string())),
            _ => {}
        }
        if sampling.order != Order::default() {
            notes.push(format!("order {}", sampling.order));
        }
        if matches!(workspace.desk.screen, ScreenId::Compare | ScreenId::Repeat) {
            notes.push(format!("seed {seed}"));
        }
        notes.extend(exhibit.notes);
        Ok(Exhibit { notes, ..exhibit })
    }

    /// Returns short notes on where the screen's numbers come from: the model, whether they were recorded earlier, and
    /// any kernels or arithmetic that aren't the default.
    pub(super) fn origin(&self) -> Vec<String> {
        let workspace = &self.workspace;
        if let Some(model) = experts::recorded_model(workspace) {
            return vec![format!("recorded on {model}")];
        }
        let Source { scorer, arithmetic } = self.conditions().source;
        let parts = [
            Some(workspace.provenance(&scorer).public_title()),
            workspace.models.is_recorded(&scorer).then(|| "recorded".into()),
            (workspace.model().kernels == Kernels::Stock).then(|| "stock kernels".into()),
            (!arithmetic.is_default()).then(|| arithmetic.to_string()),
        ];
        parts.into_iter().flatten().collect()
    }
}

fn report(session: &Session) -> Result<Report> {
    let workspace = &session.workspace;
    let request = Request {
        setup: Setup { mask: Mask::Off, ..workspace.setup() },
        prompt: Prefix { source: session.conditions().source, ..workspace.document.prompt() },
        vocabulary: &workspace.vocabulary(),
        provenance: workspace.provenance(&workspace.document.source().scorer),
    };
    let finished = workspace.prefix().and_then(|_| session.screen().report(workspace, request));
    finished.context("this view has no finished data to export yet")?
}
