//! What is on screen, as a part of a page.

use anyhow::{Result, bail, ensure};

use super::state::Session;
use crate::drawing::{BarKind, Bars, Body, Drawing};
use crate::exploration::{ScreenId, Setup};
use crate::lesson::Lesson;
use crate::page::{LiveChart, Page, Section, View};
use crate::scorer::TieBreak;
use crate::session::workspace::watching;
use crate::text::{cells, one_line};
use crate::view::chart::{BARS, Marker, RowNote};
use crate::view::chart_rows::{ChartView, Showing};
use crate::view::colouring::Colouring;
use crate::view::exhibit::Extent;

impl Session {
    /// The lesson that is on, or else the view with the chart at the cursor. The title may be empty.
    pub fn page_order(&self, title: &str) -> Result<PageOrder> {
        let workspace = &self.workspace;
        if let Some(player) = &self.lesson {
            let setup = Setup { spec: player.model.clone(), settings: player.aside.settings.clone(), ..self.setup() };
            return Ok(PageOrder::Lesson(player.lesson.clone(), setup));
        }
        let view = self.view()?;
        let blocks = Some(self.exhibit(Extent::Whole)?.appendix).filter(|blocks| !blocks.is_empty());
        let live = self.live_chart().filter(|_| matches!(view, View::Recorded(_)) && blocks.is_none());
        let mut sections = vec![Section { before: Some(view), ..Section::default() }];
        sections.extend(live.map(|live| Section {
            heading: "The next token".into(),
            before: Some(live),
            ..Section::default()
        }));
        sections.extend(blocks.map(|blocks| Section { blocks, ..Section::default() }));
        let name = match workspace.desk.screen {
            ScreenId::Audit => format!("Audit of {}", self.screens.audit.name().unwrap_or_default()),
            ScreenId::Explain => "Why did it say that?".into(),
            ScreenId::Diff => "Where two models part".into(),
            _ => cells::tail(workspace.document.prompt().line(&workspace.spelling()).trim(), 80),
        };
        let title =
            [one_line(title), name].into_iter().find(|title| !title.is_empty()).unwrap_or("Typed-in scores".into());
        Ok(PageOrder::Ready(Page { title, sections, ..Page::default() }, self.setup()))
    }

    /// An error if the step isn't what its file asks for, which no reader of a page could mend.
    pub fn lesson_words(&self) -> Result<String> {
        if let Some(problem) = self.workspace.charts.live.as_ref().and_then(|chart| chart.distribution.problem()) {
            bail!("{problem}");
        }
        let parts: Vec<_> =
            self.lesson.iter().flat_map(|player| player.words(&self.workspace, &self.screens)).collect();
        let words: String = parts.iter().map(|part| part.as_deref().unwrap_or("…")).collect();
        let words = words.split('\n').map(one_line).collect::<Vec<_>>().join("\n");
        ensure!(!parts.contains(&None), "its view has no value for a figure in “{words}”");
        Ok(words)
    }

    /// A chart whose sliders work, if that is all that the screen shows.
    pub(super) fn view(&self) -> Result<View> {
        let workspace = &self.workspace;
        let look = &workspace.look;
        let is_only_chart = workspace.desk.screen == ScreenId::Explore
            && !self.shows_only_text()
            && workspace.document.pins().is_empty()
            && workspace.watched.words.is_empty()
            && self.screens.explore.curves != Some(true)
            && !(look.shows_tokens || look.colouring != Colouring::Ties || look.row_note == Some(RowNote::Total))
            && workspace.charts.live.as_ref().is_some_and(|chart| look.watched.is_none() || chart.selected <= BARS);
        match self.live_chart().filter(|_| is_only_chart) {
            Some(live) => Ok(live),
            None => Ok(View::Recorded(Drawing::of(&self.exhibit(Extent::Whole)?, Extent::Whole))),
        }
    }

    /// `None` where the page's script couldn't follow the sliders.
    fn live_chart(&self) -> Option<View> {
        let workspace = &self.workspace;
        let mut chart = workspace.charts.live.clone().filter(|_| !workspace.is_reply_finished())?;
        let source = &chart.prefix.source;
        let is_scored = workspace.capabilities().scores_every_token && workspace.can_score(source);
        if !is_scored
            || watching::filled_blank(workspace).is_some()
            || !LiveChart::can_follow(workspace.sampling())
            || source.arithmetic.tie_break == TieBreak::Coin
        {
            return None;
        }
        (chart.selected, chart.scroll) = (1, 0);
        let showing = Showing { room: BARS + 1, marker: Marker::Hidden, note: workspace.look.row_note, watched: &[] };
        let mut bars = Bars::of_chart(
            &ChartView::of(&chart, &workspace.spelling_next(), showing),
            workspace.look.watched.is_some(),
        );
        bars.is_live = true;
        // The page's script greys out what its sliders cut, and must be able to bring it back.
        for bar in bars.rows.iter_mut().filter(|bar| bar.kind == BarKind::Cut) {
            bar.kind = BarKind::Plain;
        }
        let notes = [self.origin(), vec!["each bar is a token's chance of coming next".into()]].concat();
        Some(View::Live(Box::new(LiveChart {
            drawing: Drawing { text: Vec::new(), bodies: vec![Body::Bars(bars)], notes },
            axis: chart.axis,
            settings: chart.settings,
            spelling: workspace.spelling(),
            shows_scores: workspace.look.row_note == Some(RowNote::Score),
            dealt: chart.dealt,
            text: chart.prefix,
        })))
    }
}

/// What a page is to be made of, and with which settings.
pub enum PageOrder {
    /// Its live charts have yet to be recorded.
    Ready(Page, Setup),
    /// It has yet to be played.
    Lesson(Lesson, Setup),
}
