//! Turns the current screen into an HTML page, or into one section of a lesson's page.

use anyhow::Result;

use crate::drawing::Bars;
use crate::exploration::ScreenId;
use crate::page::live_chart::LiveChart;
use crate::page::place::Watching;
use crate::page::{Page, Section, Shown};
use crate::scorer::TieBreak;
use crate::session::Session;
use crate::session::screens::explore;
use crate::session::workspace::watching;
use crate::text::{cells, one_line};
use crate::view::chart::Marker;
use crate::view::colouring::Colouring;
use crate::view::exhibit::{Exhibit, Extent, View};

impl Session {
    /// Builds a page with the current view, a sentence on how to read the view, and, where possible, an interactive
    /// chart of the token after the cursor. If `title` is empty, a title is made from the screen or the prompt.
    pub(super) fn report_page(&self, title: &str) -> Result<Page> {
        let workspace = &self.workspace;
        let exhibit = self.exhibit(Extent::Whole)?;
        let how_to_read = exhibit.view.how_to_read();
        let is_only_chart = self.is_only_chart(&exhibit);
        let mut sections = Vec::new();
        match self.live_chart() {
            Some(live) if is_only_chart => sections.push(Section::of("", how_to_read, live)),
            live => {
                sections.push(Section::of("", how_to_read, Shown::Recorded(Box::new(exhibit))));
                // Audit, Explain and Diff aren't about the text at the cursor, so their pages don't get the chart for
                // that text.
                if !matches!(workspace.desk.screen, ScreenId::Audit | ScreenId::Explain | ScreenId::Diff) {
                    sections.extend(live.map(|live| Section::of("The next token", "", live)));
                }
            }
        }
        let name = match workspace.desk.screen {
            ScreenId::Audit => format!("Audit of {}", self.screens.audit.name().unwrap_or_default()),
            ScreenId::Explain => "Why did it say that?".into(),
            ScreenId::Diff => "Where two models part".into(),
            _ => cells::tail(workspace.document.prompt().line(&workspace.spelling()).trim(), 80),
        };
        let title =
            [one_line(title), name].into_iter().find(|title| !title.is_empty()).unwrap_or("Typed-in scores".into());
        Ok(Page { title, sections, ..Page::default() })
    }

    /// Returns what the page shows for the current step of a lesson. That is an interactive chart if possible, and
    /// otherwise a static copy of the view without the tables and sentences that normally follow it.
    pub(super) fn shown_in_lesson(&self) -> Result<Shown> {
        let exhibit = Exhibit { appendix: Vec::new(), ..self.exhibit(Extent::Whole)? };
        let live = if self.is_only_chart(&exhibit) { self.live_chart() } else { None };
        Ok(live.unwrap_or(Shown::Recorded(Box::new(exhibit))))
    }

    /// Whether the view in `exhibit` is just a chart with the default display options, so that the page's interactive
    /// chart can replace it without losing anything.
    fn is_only_chart(&self, exhibit: &Exhibit) -> bool {
        let look = &self.workspace.look;
        matches!(exhibit.view, View::Chart { .. }) && !look.shows_tokens && look.colouring == Colouring::Ties
    }

    /// Builds the page's interactive chart for the text at the cursor. Returns `None` if there is no chart, or if the
    /// page's script couldn't recompute the chart when the reader moves a slider.
    fn live_chart(&self) -> Option<Shown> {
        let workspace = &self.workspace;
        let mut chart = workspace.charts.live.clone()?;
        let source = &chart.prefix.source;
        let is_scored = workspace.capabilities().scores_every_token && workspace.can_score(source);
        if !is_scored
            || workspace.is_reply_finished()
            || watching::filled_blank(workspace).is_some()
            || !LiveChart::can_follow(workspace.sampling())
            || source.arithmetic.tie_break == TieBreak::Coin
        {
            return None;
        }
        let token = workspace.watched_token();
        (chart.selected, chart.scroll) = (token.map_or(1, |token| chart.distribution.rank_of(token)), 0);
        let View::Chart { chart: view, marks_selection, .. } = explore::chart_view(workspace, &chart, Marker::Hidden)
        else {
            return None;
        };
        Some(Shown::Live(Box::new(LiveChart {
            bars: Bars { holds_still: true, ..Bars::of_chart(&view, marks_selection) },
            watching: Watching {
                words: workspace.watched.words.clone(),
                model: workspace.model_info().cloned(),
                token,
            },
            note: workspace.look.row_note,
            origin: self.origin(),
            spelling: workspace.spelling(),
            settings: chart.settings,
            dealt: chart.dealt,
            text: chart.prefix,
        })))
    }
}
