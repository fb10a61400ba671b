//! Screen 1: the text, and the chart of what may follow.

use anyhow::Result;
use ratatui::layout::Rect;

use super::screen::Screen;
use super::{explore_sentence, influence, pinned, ties};
use crate::analysis::predict::{Predict, RankAll};
use crate::analysis::watch::WordChance;
use crate::drawing::{Body, Drawing};
use crate::exploration::tree::NodeId;
use crate::exploration::{ScreenId, ViewState};
use crate::lesson::Figure;
use crate::report::{self, Report, Request};
use crate::scorer::Prefix;
use crate::text::format::count;
use crate::text::one_line;
use crate::token::Spelling;
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::plain_bars::{self, MARGIN, PlainBars};
use crate::tui::widgets::text::{self, Colouring};
use crate::tui::widgets::theme::{BOLD, PLAIN, Theme};
use crate::tui::widgets::{bars, curves, draw_strip, side_by_side, word_table};
use crate::tui::workspace::models::ModelStatus;
use crate::tui::workspace::scoring::{self, CHART};
use crate::tui::workspace::state::{Move, Workspace};
use crate::tui::workspace::{chat, navigation, watching};
use crate::view::chart::{BARS, Chart, Marker, RowNote};
use crate::view::watched::WordTable;

/// What follows each visible candidate and the pending draw.
const LOOK_AHEAD: TaskSlot<Predict> = TaskSlot::new("look-ahead", Priority::LookAhead).quiet();
const RANK_ALL: TaskSlot<RankAll> = TaskSlot::new("rank all", Priority::Idle).quiet();

#[derive(Default)]
pub struct Explore {
    /// `None` shows the curves where there is room.
    pub curves: Option<bool>,
    has_log_axis: bool,
    /// The first row of the table of watched words that is in view.
    table_scroll: usize,
    /// The prompt whose closest race the cursor is to go to, once that is known.
    seeking: Option<NodeId>,
}

impl Explore {
    pub fn shows_curves(&self, workspace: &Workspace) -> bool {
        self.curves.unwrap_or(workspace.details && usize::from(workspace.size.0) >= curves::BESIDE)
    }

    pub fn toggle_curves(&mut self, workspace: &Workspace) {
        self.curves = Some(!self.shows_curves(workspace));
    }

    pub fn seek_closest(&mut self, workspace: &mut Workspace) {
        match ties::check_verdict(workspace) {
            Ok(()) if workspace.is_cut_off(workspace.model()) => match ties::saved_verdict_in_words(workspace) {
                Some(words) => workspace.inform(words),
                None => workspace.complain("the margin needs a server; “connect” in the : menu names one"),
            },
            Ok(()) => self.seeking = Some(workspace.document.prompt_end()),
            Err(why) => workspace.complain(why),
        }
    }

    /// Refits the axis, or if it fits already, switches between linear and log.
    pub fn next_scale(&mut self, workspace: &mut Workspace) {
        let fits = workspace.chart.as_ref().is_none_or(|chart| chart.axis == chart.fitted_axis());
        self.has_log_axis = fits && !self.has_log_axis;
        scoring::refit_axis(workspace);
    }
}

impl Explore {
    fn draw_chart(
        &self,
        canvas: &mut Canvas,
        workspace: &Workspace,
        mut area: Rect,
        chart: &Chart,
        spelling: Spelling,
    ) {
        if !workspace.document.pins().is_empty() {
            return side_by_side::draw(canvas, area, &pinned::columns(workspace, chart, spelling), self.has_log_axis);
        }
        let made = workspace.made_draw().filter(|draw| draw.is_moving() || !workspace.look.shows_next_draw);
        let has_focus = workspace.editor.is_none() && !workspace.arrows_move_slider;
        let marker = match made {
            Some(draw) if draw.is_moving() => draw.marker(),
            None if workspace.look.shows_next_draw || !canvas.is_plain() => Marker::Pending,
            _ => Marker::Hidden,
        };
        // While a draw is shown, its chart is that of the text before it.
        let watched = if workspace.moving_draw().is_some() { &[] } else { watched_words(workspace) };
        let shows_steps = workspace.look.row_note == Some(RowNote::Steps);
        let strip = if canvas.is_plain() || shows_steps {
            let has_strip = made.is_some() || marker != Marker::Hidden;
            let spare =
                area.lines().saturating_sub(plain_bars::HEIGHT + usize::from(shows_steps) + watched.len()).min(2);
            let below = area.take_bottom(spare.max(has_strip.into()));
            let shows_selection = has_focus && workspace.moving_draw().is_none();
            PlainBars {
                chart,
                spelling: &spelling,
                is_log: self.has_log_axis,
                marker,
                shows_selection,
                note: workspace.look.row_note,
                watched,
            }
            .draw(canvas, area);
            below.row(0).skip_columns(MARGIN)
        } else {
            bars::draw(canvas, area, chart, &spelling, self.has_log_axis, marker, watched)
        };
        match made {
            Some(draw) if draw.is_moving() => draw_strip::draw(canvas, strip, chart, &spelling, draw.marker()),
            // The strip of that draw belongs to the chart before this one, so only its outcome stays.
            Some(draw) => draw_strip::draw_outcome(canvas, strip, &draw.chart, &draw.spelling),
            None => draw_strip::draw(canvas, strip, chart, &spelling, marker),
        }
    }
}

fn watched_words(workspace: &Workspace) -> &[WordChance] {
    workspace.watched.shown_chances().first().map_or(&[], Vec::as_slice)
}

/// The table of prompts against watched words, if the text on screen has a blank.
fn table_of_words(workspace: &Workspace) -> Option<WordTable> {
    Some(WordTable::new(watching::filled_blank(workspace)?, workspace.watched.shown_chances(), &workspace.mask))
}

/// Whether the watched words' chances are yet to come.
fn awaits_words(workspace: &Workspace) -> bool {
    let watched = &workspace.watched;
    !watched.words.is_empty() && watched.chances().is_none() && watched.problem().is_none()
}

/// Draws the text without a box, and gives the chart's area. The chart holds still as the text grows.
fn plain_text(canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) -> Rect {
    let text = influence::running_text(workspace);
    let width = area.cells().saturating_sub(MARGIN + 1);
    let has_legend = text.colouring != Colouring::Ties;
    let needed = text::rows_needed(canvas, &text, width).max(1);
    let chart_height = match area.lines() {
        _ if workspace.look.big_text => 6,
        // The field's box needs three rows.
        rows if text.editor.is_some() && rows < plain_bars::HEIGHT + 5 => {
            (plain_bars::HEIGHT + 1).min(rows.saturating_sub(needed.min(4) + 2))
        }
        rows if rows >= 2 * plain_bars::HEIGHT + 8 => 2 * plain_bars::HEIGHT + 2,
        // Any word may be the one that counts.
        rows if text.colouring == Colouring::Influence => {
            rows.saturating_sub(needed + 1).clamp(6, plain_bars::HEIGHT + 2)
        }
        rows if rows >= plain_bars::HEIGHT + 5 => plain_bars::HEIGHT + 2,
        rows => (plain_bars::HEIGHT + 1)
            .min(rows.saturating_sub(needed.min(if text.is_chat() { 4 } else { 2 }) + usize::from(has_legend))),
    };
    let chart = area.take_bottom(chart_height);
    if text.editor.is_some() && area.lines() >= 3 {
        let rows = text::rows_needed(canvas, &text, width.saturating_sub(1)).max(1) + 2;
        area.take_top(area.lines().saturating_sub(rows) / 2);
        let inside = text::field(canvas, area.take_top(rows).skip_columns(1), "").inside;
        text::draw(canvas, inside, &text, &|_| None);
        return chart;
    }
    let mut area = area.skip_columns(MARGIN).take_left(width);
    if has_legend {
        canvas.spans_right(area.take_top(1), text::legend(text.colouring, canvas.theme));
    }
    area.take_top(area.lines().saturating_sub(needed) / 2);
    text::draw(canvas, area, &text, &|_| None);
    chart
}

/// Draws the text in its box, with the futures of a near-tie, and gives the chart's area.
fn detailed_text(canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) -> Rect {
    // Where rows are short, as under a lesson, the text gives up its box before the chart gives up a bar.
    let is_tight = area.lines() < bars::HEIGHT + 3 && !workspace.look.big_text && workspace.editor.is_none();
    if is_tight {
        let width = area.cells().saturating_sub(4);
        let rows = area.take_top(text::rows_needed(canvas, &influence::running_text(workspace), width).clamp(1, 3));
        text::draw(canvas, rows.skip_columns(2).take_left(width), &influence::running_text(workspace), &|_| None);
    }
    let chart_height = match area.lines() {
        rows if is_tight => rows,
        _ if workspace.look.big_text => 7,
        rows if rows >= bars::TALL_HEIGHT + 8 => bars::TALL_HEIGHT,
        rows => bars::HEIGHT.min(rows.saturating_sub(3)),
    };
    let chart = area.take_bottom(chart_height);
    let text_rows = area.lines().saturating_sub(2);
    let future_rows = if ties::are_futures_due(workspace) && text_rows >= 3 { (text_rows / 2).clamp(2, 3) } else { 0 };
    let spare = text::panel(canvas, area, &influence::running_text(workspace), future_rows);
    if future_rows > 0 {
        ties::draw_futures(canvas, workspace, &spare);
    }
    chart
}

impl Screen for Explore {
    fn id(&self) -> ScreenId {
        ScreenId::Explore
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Edit, Draw, Take, Back, Lessons, Play, Pin, NextTie, Deal, Greedy, Watch, Colour, Scale, Save]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if workspace.scorer_info().capabilities.looks_ahead {
            if let Some(job) = look_ahead(workspace) {
                workspace.tasks.want(LOOK_AHEAD, job);
            }
            if let Some(chart) = workspace.chart.as_ref().filter(|_| !workspace.moves.is_playing) {
                workspace.tasks.want(RANK_ALL, RankAll::new(chart.scores().clone()));
            }
        }
        influence::want(workspace);
        if self.seeking.is_some() {
            ties::want_verdict(workspace);
        }
        if workspace.details {
            ties::want_futures(workspace, text);
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        scoring::remember_scores(workspace, LOOK_AHEAD);
        let is_wanted = workspace.screen == self.id() && self.seeking == Some(workspace.document.prompt_end());
        if !is_wanted || ties::go_to_closest(workspace) {
            self.seeking = None;
        }
    }

    fn stop(&mut self) {
        self.seeking = None;
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        match figure {
            Figure::StrongestWord => influence::strongest(workspace).map(|(word, _)| word),
            Figure::WithoutWord => influence::strongest(workspace).map(|(_, outcome)| outcome),
            _ => None,
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
        let mut area = if canvas.is_plain() {
            plain_text(canvas, workspace, area)
        } else {
            detailed_text(canvas, workspace, area)
        };
        if let Some(table) = table_of_words(workspace) {
            word_table::draw(canvas, area, &table, self.table_scroll);
            if awaits_words(workspace) {
                canvas.dim(area);
            }
            return;
        }
        // What the model would write after its end mark is no part of the reply.
        if canvas.is_plain() && workspace.is_reply_finished() && workspace.moving_draw().is_none() {
            return Flow::of("The model has ended its reply.", canvas.theme.dim)
                .draw(canvas, area.skip_columns(MARGIN));
        }
        let is_waiting = workspace.tasks.is_running(CHART.id);
        if let Some(draw) = workspace.moving_draw() {
            let mut chart = draw.chart.clone();
            // A token from further down gets the last row once it is drawn.
            chart.selected = chart.marked(draw.marker()).unwrap_or(chart.selected);
            return self.draw_chart(canvas, workspace, area, &chart, draw.spelling.clone());
        }
        let live = workspace.chart.as_ref().map(|chart| (chart, workspace.spelling_next()));
        let Some((chart, spelling)) = live.or(workspace
            .last_chart
            .as_ref()
            .filter(|_| is_waiting)
            .map(|(chart, spelling)| (chart, spelling.clone())))
        else {
            let reason = why_no_chart(workspace, canvas.theme);
            return if canvas.is_plain() {
                reason.draw(canvas, area.skip_columns(MARGIN))
            } else {
                bars::draw_empty(canvas, area, &reason)
            };
        };
        let whole = area;
        if self.shows_curves(workspace) && !workspace.look.big_text {
            let width = if area.cells() < 110 { area.cells() } else { (area.cells() * 2 / 5).min(area.cells() - 72) };
            curves::draw(canvas, area.take_right(width), Some(chart), &spelling);
        }
        if !area.is_empty() {
            self.draw_chart(canvas, workspace, area, chart, spelling);
        }
        if workspace.is_reply_finished()
            || (workspace.chart.is_some() && awaits_words(workspace) && !watched_words(workspace).is_empty())
        {
            canvas.dim(whole);
        } else if workspace.chart.is_none() {
            canvas.dim(whole);
            let mut corner = whole.row(0);
            why_no_chart(workspace, canvas.theme).draw(canvas, corner.take_right(22).skip_columns(1));
        }
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let text = influence::running_text(workspace);
        let spelling = workspace.spelling_next();
        let mut drawing = Drawing { text: drawings::text::up_to_cursor(&text), ..Drawing::default() };
        drawing.bodies.extend(drawings::text::legend(text.colouring));
        if workspace.is_reply_finished() {
            drawing.text.pop();
            drawing.bodies.push(Body::sentence("The reply has ended."));
            return Some(drawing);
        }
        let chart = workspace.chart.as_ref().filter(|_| !awaits_words(workspace))?;
        let (body, note) = if let Some(table) = table_of_words(workspace) {
            (Body::of_word_table(&table), "each figure is a word's chance of coming next")
        } else if !workspace.document.pins().is_empty() {
            let columns = pinned::columns(workspace, chart, spelling);
            (drawings::chart::side_by_side(&columns, &workspace.look)?, "all share one scale")
        } else if self.curves == Some(true) {
            (drawings::chart::curves(chart, &spelling), "each token's chance, before any filter")
        } else if workspace.look.row_note == Some(RowNote::Steps) {
            let bars = drawings::chart::bars(chart, &spelling, &workspace.look, watched_words(workspace));
            (Body::Bars(bars), "scores are counted from the best; a weight is e to the power of score ÷ T")
        } else {
            (
                Body::Bars(drawings::chart::bars(chart, &spelling, &workspace.look, watched_words(workspace))),
                "each bar is a token's chance of coming next",
            )
        };
        drawing.bodies.push(body);
        drawing.notes.extend(chart.distribution.among_top().map(|top| format!("shares among the top {top}")));
        drawing.notes.push(note.into());
        Some(drawing)
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        if self.seeking.is_some() {
            return ties::verdict_sentence(workspace, theme);
        }
        if let Some(problem) = workspace.watched.problem() {
            return Flow::of(one_line(&format!("! {problem}")), theme.error);
        }
        if let Some(table) = table_of_words(workspace) {
            return Flow::of(table.sentence(), PLAIN);
        }
        if influence::is_on(workspace) && workspace.editor.is_none() && workspace.chart.is_some() {
            return influence::sentence(workspace, theme);
        }
        let (text, style) = explore_sentence::describe(workspace, theme).unwrap_or_default();
        Flow::of(text, style)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let chart = workspace.chart.as_ref().filter(|_| !awaits_words(workspace))?;
        let request = Request { prompt: chart.prefix.clone(), ..request };
        let top = chart.selected.max(chart.scroll + BARS);
        let live = report::next::report(&request, &chart.distribution, top);
        let watched = &workspace.watched;
        let live = live.map(|live| match (watched.chances(), watching::filled_blank(workspace)) {
            (Some(chances), Some(blank)) => live.with_variants(blank, watched.texts(), chances),
            (Some([words]), None) => live.with_watched(words),
            _ => live,
        });
        if workspace.document.pins().is_empty() || watching::filled_blank(workspace).is_some() {
            return Some(live);
        }
        let pins = pinned::reports(workspace, &request, top)?;
        Some(live.and_then(|live| Ok(live.with_pins(pins?))))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        if let Some(blank) = watching::filled_blank(workspace) {
            self.table_scroll = self.table_scroll.saturating_add_signed(by).min(blank.values.len() - 1);
        } else if let Some(chart) = &mut workspace.chart {
            chart.select_by(by);
        }
    }

    fn open(&mut self, workspace: &mut Workspace) {
        if workspace.is_reply_finished() {
            chat::write_next_message(workspace);
        } else if watching::filled_blank(workspace).is_none() {
            navigation::queue(workspace, Move::Take);
        }
    }

    fn restore(&mut self, _saved: &ViewState) {
        *self = Self::default();
    }
}

fn look_ahead(workspace: &Workspace) -> Option<Predict> {
    let chart = workspace.chart.as_ref().filter(|chart| chart.prefix.ids.len() < workspace.scorer_info().context)?;
    let mut ranks = if workspace.moves.is_playing { Vec::new() } else { chart.ranks(BARS) };
    ranks.extend(Some(chart.pick.0).filter(|pick| !ranks.contains(pick)));
    let prefixes = ranks.into_iter().map(|rank| chart.prefix.then(&[chart.token_at(rank)]));
    let unknown: Vec<Prefix> =
        prefixes.filter(|prefix| workspace.recent_scores.iter().all(|(known, _)| !known.scores_like(prefix))).collect();
    (!unknown.is_empty()).then(|| Predict::new(unknown))
}

fn why_no_chart(workspace: &Workspace, theme: &Theme) -> Flow {
    let costs_requests = workspace.capabilities().costs_requests;
    match (workspace.tasks.status(CHART.id), workspace.models.status(workspace.model())) {
        (Some(Status::Failed(error)), _) if costs_requests => {
            Flow::of(one_line(&format!("No chart here: {error}. Enter tries again, and ← steps back.")), theme.error)
        }
        (Some(Status::Failed(error)), _) => {
            Flow::of(one_line(&format!("No chart here: {error}. ← steps back and e edits the prompt.")), theme.error)
        }
        (Some(Status::Running(_)), _) if costs_requests => Flow::of("Asking the server…", theme.dim),
        (Some(Status::Running(0.0)), _) => Flow::of("Scoring…", theme.dim),
        (Some(Status::Running(share)), _) => Flow::of(format!("Reading the text: {:.0}%", share * 100.0), theme.accent),
        _ if workspace.is_context_full() => {
            let context = count(workspace.scorer_info().context);
            Flow::of(format!("The context is full: the model reads at most {context} tokens. ← steps back."), BOLD)
        }
        (_, ModelStatus::Loading(_) | ModelStatus::Failed(_)) => Flow::of("This chart needs the model.", theme.dim),
        _ if workspace.is_reply_finished() => Flow::default(),
        _ if !workspace.capabilities().scores_new_text => {
            Flow::of("The log has no figures for this text. ← steps back.", BOLD)
        }
        _ if workspace.is_cut_off(workspace.model()) => {
            Flow::of("No figures were saved for this text. “connect” in the : menu asks the server.", BOLD)
        }
        _ if costs_requests && workspace.editor.is_some() => {
            Flow::of("Enter sends this text to the server.", theme.dim)
        }
        _ => Flow::default(),
    }
}
