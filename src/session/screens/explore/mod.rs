//! The Explore screen (tab 1), which shows the text and the chart of the tokens that may come next.

// Each module uses only those listed above it.
pub mod influence;
pub mod pinned;
pub mod sentence;

use anyhow::Result;

use super::greedy;
use super::screen::Screen;
use crate::analysis::predict::{Predict, RankAll};
use crate::analysis::watch::WordChance;
use crate::exploration::tree::NodeId;
use crate::exploration::{ScreenId, ViewState};
use crate::lesson::Figure;
use crate::report::{self, Report, Request};
use crate::scorer::Prefix;
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::{Status, TaskSlot};
use crate::session::workspace::document::Pending;
use crate::session::workspace::models::ModelStatus;
use crate::session::workspace::moves::Move;
use crate::session::workspace::scoring::{self, CHART};
use crate::session::workspace::state::Workspace;
use crate::session::workspace::{chat, navigation, watching};
use crate::text::format::count;
use crate::text::one_line;
use crate::view::chart::{BARS, Chart, Marker};
use crate::view::chart_rows::{self, ChartView, Showing};
use crate::view::curves::CurvesView;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::pins::PinsView;
use crate::view::remark::{Remark, Tone};
use crate::view::strip::StripView;
use crate::view::text::Lead;
use crate::view::watched::WordTable;

/// The background task that prefetches the charts that the user may see next. It scores the text extended by each token
/// in the current chart, and by the token that the next draw would pick.
const LOOK_AHEAD: TaskSlot<Predict> = TaskSlot::new("look-ahead", Priority::LookAhead).quiet();
const RANK_ALL: TaskSlot<RankAll> = TaskSlot::new("rank all", Priority::Idle).quiet();

#[derive(Default)]
pub struct Explore {
    /// Whether the user wants to see the curves that plot each token's chance against the temperature. With `None`, the
    /// curves are shown in the detailed display if the terminal is wide enough.
    pub curves: Option<bool>,
    pub has_log_axis: bool,
    /// The index of the first visible row in the table that gives the watched words' chances for each value of the
    /// prompt's blank.
    pub table_scroll: usize,
    /// The user can ask to jump to the race that is likeliest to flip in a prompt's greedy reply. While the margin that
    /// names this race is being computed, this is the prompt's last token, as a node in the tree of paths. The cursor
    /// moves to the race once the margin is known.
    seeking: Option<NodeId>,
}

impl Explore {
    pub fn shows_curves(&self, workspace: &Workspace) -> bool {
        self.curves.unwrap_or(workspace.desk.details && workspace.desk.space.is_wide)
    }

    pub fn toggle_curves(&mut self, workspace: &Workspace) {
        self.curves = Some(!self.shows_curves(workspace));
    }

    pub fn seek_closest(&mut self, workspace: &mut Workspace) {
        match greedy::check_verdict(workspace) {
            Ok(()) if matches!(workspace.document.pending(), Some(Pending::File(..))) => {
                workspace.complain("the file hasn't opened yet");
            }
            Ok(()) if workspace.is_cut_off(workspace.model()) => match greedy::saved_verdict_in_words(workspace) {
                Some(words) => workspace.inform(words),
                None => workspace.complain("the margin needs a server; “connect” in the : menu names one"),
            },
            Ok(()) => self.seeking = Some(workspace.document.prompt_end()),
            Err(why) => workspace.complain(why),
        }
    }

    /// Refits the chart's axis to its longest bar. If the axis fits already, switches between a linear and a
    /// logarithmic scale instead.
    pub fn next_scale(&mut self, workspace: &mut Workspace) {
        let fits = workspace.charts.live.as_ref().is_none_or(|chart| chart.axis == chart.fitted_axis());
        self.has_log_axis = fits && !self.has_log_axis;
        scoring::refit_axis(workspace);
    }
}

/// Builds the view of the chart, with a row for each word that the user watches. Unless `marker` is hidden, the view
/// includes the strip that lays the bars end to end to show where a draw falls.
pub fn chart_view(workspace: &Workspace, chart: &Chart, marker: Marker) -> View {
    let (spelling, watched) = (workspace.spelling_next(), watched_words(workspace));
    let showing = Showing { room: BARS + 1 + watched.len(), marker, note: workspace.look.row_note, watched };
    View::Chart {
        chart: ChartView::of(chart, &spelling, showing),
        marks_selection: workspace.look.watched.is_some(),
        strip: (marker != Marker::Hidden).then(|| StripView::of(chart, &spelling, marker)),
    }
}

pub fn watched_words(workspace: &Workspace) -> &[WordChance] {
    workspace.watched.shown_chances().first().map_or(&[], Vec::as_slice)
}

/// Returns a table of each watched word's chance after each variant of the prompt. Returns `None` unless words are
/// watched and the prompt has a `{name}` placeholder with values to fill in.
pub fn table_of_words(workspace: &Workspace) -> Option<WordTable> {
    Some(WordTable::new(watching::filled_blank(workspace)?, workspace.watched.shown_chances(), &workspace.mask))
}

/// Whether the user is watching words whose chances are still being computed.
pub fn awaits_words(workspace: &Workspace) -> bool {
    let watched = &workspace.watched;
    !watched.words.is_empty() && watched.chances().is_none() && watched.problem().is_none()
}

impl Screen for Explore {
    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if workspace.scorer_info().capabilities.looks_ahead {
            if let Some(job) = look_ahead(workspace) {
                workspace.tasks.want(LOOK_AHEAD, job);
            }
            if !workspace.moves.is_playing
                && let Some(chart) = &workspace.charts.live
            {
                workspace.tasks.want(RANK_ALL, RankAll::new(chart.scores().clone()));
            }
        }
        influence::want(workspace);
        if self.seeking.is_some() {
            greedy::want_verdict(workspace);
        }
        if workspace.desk.details {
            greedy::want_futures(workspace, text);
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        scoring::remember_scores(workspace, LOOK_AHEAD);
        let is_wanted =
            workspace.desk.screen == ScreenId::Explore && self.seeking == Some(workspace.document.prompt_end());
        if !is_wanted || greedy::go_to_closest(workspace) {
            self.seeking = None;
        }
    }

    fn act(&mut self, action: Action, _workspace: &mut Workspace) {
        if action == Action::Cancel {
            self.seeking = None;
        }
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        match figure {
            Figure::StrongestWord => influence::strongest(workspace).map(|(word, _)| word),
            Figure::WithoutWord => influence::strongest(workspace).map(|(_, outcome)| outcome),
            _ => None,
        }
    }

    fn exhibit(&self, workspace: &Workspace, _extent: Extent) -> Option<Exhibit> {
        let text = influence::running_text(workspace);
        if workspace.is_reply_finished() {
            return Some(Exhibit::of(Lead::up_to_cursor(&text, false), View::Text(Some("The reply has ended.")), [""]));
        }
        if awaits_words(workspace) {
            return None;
        }
        let chart = workspace.charts.live.as_ref()?;
        let spelling = workspace.spelling_next();
        let (view, note) = if let Some(table) = table_of_words(workspace) {
            (View::Words(table), "each figure is a word's chance of coming next")
        } else if !workspace.document.pins().is_empty() {
            let charts = pinned::columns(workspace, chart, spelling);
            if charts.iter().any(|pinned| pinned.chart.is_none()) {
                return None;
            }
            (View::Pins(PinsView::of(&charts, BARS)), "all share one scale")
        } else if self.curves == Some(true) {
            (View::Curves(CurvesView::of(chart, &spelling, 3, 101)), "each token's chance, before any filter")
        } else {
            let marker = if workspace.look.shows_next_draw { Marker::Pending } else { Marker::Hidden };
            (chart_view(workspace, chart, marker), chart_rows::meaning(workspace.look.row_note))
        };
        let among = chart.distribution.among_top().map(|top| format!("shares among the top {top}"));
        Some(Exhibit::of(Lead::up_to_cursor(&text, true), view, among.into_iter().chain([note.into()])))
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        if self.seeking.is_some() {
            return greedy::verdict_sentence(workspace);
        }
        if let Some(problem) = workspace.watched.problem() {
            return Remark::of(one_line(&format!("! {problem}")), Tone::Error);
        }
        if let Some(table) = table_of_words(workspace) {
            return Remark::of(table.sentence(), Tone::Plain);
        }
        if influence::is_on(workspace) && workspace.draft.is_none() && workspace.charts.live.is_some() {
            return influence::sentence(workspace);
        }
        sentence::describe(workspace).map(|(text, tone)| Remark::of(text, tone)).unwrap_or_default()
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        if awaits_words(workspace) {
            return None;
        }
        let chart = workspace.charts.live.as_ref()?;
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
        } else if let Some(chart) = &mut workspace.charts.live {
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
    let chart =
        workspace.charts.live.as_ref().filter(|chart| chart.prefix.ids.len() < workspace.scorer_info().context)?;
    let mut ranks = if workspace.moves.is_playing { Vec::new() } else { chart.ranks(BARS) };
    if !ranks.contains(&chart.pick.0) {
        ranks.push(chart.pick.0);
    }
    let prefixes = ranks.into_iter().map(|rank| chart.prefix.then(&[chart.token_at(rank)]));
    let unknown: Vec<Prefix> = prefixes
        .filter(|prefix| workspace.charts.recent_scores.iter().all(|(known, _)| !known.scores_like(prefix)))
        .collect();
    (!unknown.is_empty()).then(|| Predict::new(unknown))
}

/// Returns a message that tells the user why there is no chart for the text on screen.
pub fn why_no_chart(workspace: &Workspace) -> Remark {
    let costs_requests = workspace.capabilities().costs_requests;
    match (workspace.tasks.status(CHART.id), workspace.models.status(workspace.model())) {
        (Some(Status::Failed(error)), _) if costs_requests => {
            Remark::of(one_line(&format!("No chart here: {error}. Enter tries again, and ← steps back.")), Tone::Error)
        }
        (Some(Status::Failed(error)), _) => {
            Remark::of(one_line(&format!("No chart here: {error}. ← steps back and e edits the prompt.")), Tone::Error)
        }
        (Some(Status::Running(_)), _) if costs_requests => Remark::of("Asking the server…", Tone::Quiet),
        (Some(Status::Running(0.0)), _) => Remark::of("Scoring…", Tone::Quiet),
        (Some(Status::Running(share)), _) => {
            Remark::of(format!("Reading the text: {:.0}%", share * 100.0), Tone::Working)
        }
        _ if workspace.is_context_full() => {
            let context = count(workspace.scorer_info().context);
            Remark::of(
                format!("The context is full: the model reads at most {context} tokens. ← steps back."),
                Tone::Strong,
            )
        }
        (_, ModelStatus::Loading(_) | ModelStatus::Failed(_)) => Remark::of("This chart needs the model.", Tone::Quiet),
        _ if workspace.is_reply_finished() => Remark::default(),
        _ if !workspace.capabilities().scores_new_text => {
            Remark::of("The log has no figures for this text. ← steps back.", Tone::Strong)
        }
        _ if workspace.is_cut_off(workspace.model()) => {
            Remark::of("No figures were saved for this text. “connect” in the : menu asks the server.", Tone::Strong)
        }
        _ if costs_requests && workspace.draft.is_some() => {
            Remark::of("Enter sends this text to the server.", Tone::Quiet)
        }
        _ => Remark::default(),
    }
}
