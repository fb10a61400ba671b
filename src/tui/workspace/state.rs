//! The state that all screens share, and what they ask of it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::document::{Document, Pending};
use super::editor::Editor;
use super::models::{ModelStatus, Models};
use crate::exploration::tree::{ChosenBy, Edge, NodeId};
use crate::exploration::{Panel, ScreenId, Setup};
use crate::kernels::Precision;
use crate::limits;
use crate::model::{ModelInfo, ModelSpec};
use crate::sampling::{Sampling, Scores, Settings, Stage};
use crate::scorer::{Arithmetic, Capabilities, Input, Prefix, ScorerId, ScorerInfo, Source};
use crate::text::one_line;
use crate::token::{Spelling, Vocabulary};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::BackgroundJob;
use crate::tui::tasks::slots::{TaskSlot, TaskSlots};
use crate::tui::widgets::chart::Chart;
use crate::tui::widgets::sliders::Sliders;
use crate::tui::widgets::text::{Colouring, RunningText, TextPath};

pub struct Workspace {
    /// Its arithmetic is the Lab's, and its model the one at the start. Each root of the tree has its own of both.
    pub setup: Setup,
    pub models: Models,
    pub document: Document,
    /// While it is open, its draft is the text on screen.
    pub editor: Option<Editor>,
    /// Only ever that of the text on screen.
    pub chart: Option<Chart>,
    /// The chart that was shown before, which stays on screen until the next one comes.
    pub last_chart: Option<(Chart, Spelling)>,
    /// Those of the document's pins that have been scored.
    pub pinned_charts: Vec<Chart>,
    /// Cached, so that a step draws without waiting for the worker.
    pub recent_scores: VecDeque<(Prefix, Arc<Scores>)>,
    pub moves: Moves,
    pub tasks: TaskSlots,
    pub screen: ScreenId,
    /// Columns and rows.
    pub size: (u16, u16),
    pub focus: Slider,
    pub panel: Option<Panel>,
    /// The value that each stage last had while it was on. One that is here keeps its slider.
    pub last_on: Sampling,
    /// Whether every figure shows, or the plain view.
    pub details: bool,
    pub look: Look,
    pub notice: Option<Notice>,
    /// The addresses that the user has named. No other server is contacted, whatever a file says.
    pub allowed_servers: Vec<String>,
    /// Whether the user has just asked for an experiment that costs requests.
    pub may_send: bool,
}

/// A step through the text that needs the chart, which may not be there yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Draw,
    Take,
    /// On to the next near-tie.
    Seek {
        has_moved: bool,
        tokens_left: usize,
    },
}

#[derive(Default)]
pub struct Moves {
    pub waiting: VecDeque<Move>,
    /// Whether each tick draws a token.
    pub is_playing: bool,
}

impl Moves {
    pub fn stop(&mut self) {
        *self = Self::default();
    }
}

/// Choices that change only how text is drawn.
#[derive(Default)]
pub struct Look {
    pub colouring: Colouring,
    pub big_text: bool,
    /// Whether a chat shows its template's tokens.
    pub shows_template: bool,
    /// In the plain view, the draw's strip appears with the first draw or deal.
    pub shows_draw: bool,
    /// Whether the Lab's precisions give way to the experts, recorded if the model has none.
    pub shows_routers: bool,
}

/// Shown until the next key.
#[derive(Clone, Debug)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

impl Workspace {
    pub fn new(setup: Setup, pending: Pending) -> Self {
        Self {
            document: Document::new(pending, setup.arithmetic, &setup.spec),
            setup,
            models: Models::default(),
            editor: None,
            chart: None,
            last_chart: None,
            pinned_charts: Vec::new(),
            details: false,
            recent_scores: VecDeque::new(),
            moves: Moves::default(),
            tasks: TaskSlots::default(),
            screen: ScreenId::Explore,
            size: (80, 24),
            focus: Slider::Stage(Stage::Temperature),
            panel: None,
            last_on: Sampling::default(),
            look: Look::default(),
            notice: None,
            allowed_servers: Vec::new(),
            may_send: false,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.setup.settings
    }

    pub fn sampling(&self) -> &Sampling {
        &self.setup.settings.sampling
    }

    /// The text on screen: the editor's, or that up to the cursor.
    pub fn prefix(&self) -> Option<Prefix> {
        match &self.editor {
            Some(editor) => editor.prefix().cloned(),
            None => self.document.has_text().then(|| self.document.tree.prefix(self.document.cursor)),
        }
    }

    pub fn can_score(&self, source: &Source) -> bool {
        let is_ready = |model| matches!(self.models.status(model), ModelStatus::Ready) && !self.is_cut_off(model);
        source.scorer.model().is_none_or(is_ready)
    }

    /// Whether it is a log, or on a server that the user hasn't named.
    pub fn is_cut_off(&self, model: &ModelSpec) -> bool {
        let is_unnamed = |address| self.allowed_servers.iter().all(|allowed| allowed != address);
        !ScorerId::of(model).capabilities().scores_new_text || model.host.address().is_some_and(is_unnamed)
    }

    /// Of the text on screen.
    pub fn capabilities(&self) -> Capabilities {
        self.document.source().scorer.capabilities()
    }

    /// Starts at once, or where it costs requests, when the user says so.
    pub fn want_experiment<J: BackgroundJob + PartialEq + 'static>(&mut self, slot: TaskSlot<J>, job: J) {
        if std::mem::take(&mut self.may_send) || !self.capabilities().costs_requests {
            self.tasks.want(slot, job);
        } else {
            self.tasks.hold(slot, job);
        }
    }

    /// The model of the text on screen, and so of the next prompt.
    pub fn model(&self) -> &ModelSpec {
        self.document.source().scorer.model().unwrap_or(&self.setup.spec)
    }

    pub fn model_info(&self) -> Option<&Arc<ModelInfo>> {
        self.models.info(self.model())
    }

    /// Of the weights behind this source; empty where there are none.
    pub fn model_hash(&self, source: &Source) -> String {
        source.scorer.model().map(|model| self.document.identity(model).model_hash).unwrap_or_default()
    }

    /// The text on screen, if the worker can score it.
    pub fn scorable_prefix(&self) -> Option<Prefix> {
        self.prefix().filter(|prefix| self.can_score(&prefix.source))
    }

    /// Of the text on screen, as far as it is known yet.
    pub fn scorer_info(&self) -> ScorerInfo {
        let scorer = &self.document.source().scorer;
        let info = scorer.model().and_then(|model| self.models.info(model));
        ScorerInfo {
            vocabulary: self.models.vocabulary(scorer),
            context: info.map_or(limits::TOKENS, |info| info.context),
            capabilities: scorer.capabilities(),
        }
    }

    pub fn vocabulary(&self) -> Arc<Vocabulary> {
        self.scorer_info().vocabulary
    }

    /// For a whole text, or a token out of context.
    pub fn spelling(&self) -> Spelling {
        Spelling::new(self.vocabulary(), self.setup.mask)
    }

    /// For tokens that follow the text on screen.
    pub fn spelling_next(&self) -> Spelling {
        self.spelling_after(&self.prefix().unwrap_or_default())
    }

    pub fn spelling_after(&self, prefix: &Prefix) -> Spelling {
        Spelling::new(self.models.vocabulary(&prefix.source.scorer), self.setup.mask).after(&prefix.ids)
    }

    pub fn is_context_full(&self) -> bool {
        self.editor.is_none() && self.document.position() > self.scorer_info().context
    }

    /// Whether the cursor is at the end of a chat's reply.
    pub fn is_reply_finished(&self) -> bool {
        let Document { tree, cursor, .. } = &self.document;
        let is_stop = |edge: &Edge| edge.how != ChosenBy::Given && self.vocabulary().is_stop(edge.token);
        self.editor.is_none() && tree[*cursor].edge().is_some_and(is_stop) && tree.transcript(*cursor).is_some()
    }

    pub fn go(&mut self, node: NodeId) {
        self.moves.stop();
        self.document.go(node);
    }

    pub fn inform(&mut self, text: impl AsRef<str>) {
        self.notice = Some(Notice { text: one_line(text.as_ref()), is_error: false });
    }

    pub fn complain(&mut self, error: impl fmt::Display) {
        self.notice = Some(Notice { text: one_line(&format!("{error:#}")), is_error: true });
    }

    /// Shows an error and lets the user carry on.
    pub fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.complain(error)).ok()
    }

    /// Whether the scorer can run that way; if not, says why.
    pub fn allows(&mut self, arithmetic: &Arithmetic) -> bool {
        self.scorer_info().capabilities.check(arithmetic).map_err(|why| self.complain(why)).is_ok()
    }

    /// The nearest precision, forwards or backwards, that the scorer can run; if there is none, says why.
    pub fn next_precision(&mut self, from: Arithmetic, forwards: bool) -> Option<Arithmetic> {
        let capabilities = self.scorer_info().capabilities;
        let mut others: Vec<Arithmetic> = std::iter::successors(Some(from.precision), |last| Some(last.next()))
            .take(Precision::ALL.len())
            .skip(1)
            .map(|precision| Arithmetic { precision, ..from })
            .collect();
        if !forwards {
            others.reverse();
        }
        let next = *others.iter().find(|other| capabilities.check(other).is_ok()).unwrap_or(&others[0]);
        self.allows(&next).then_some(next)
    }
}

/// The data that widgets take.
impl Workspace {
    pub fn text_path(&self) -> TextPath<'_> {
        let Document { tree, cursor, .. } = &self.document;
        TextPath { tree, cursor: *cursor, spelling: self.spelling(), tie_gap: self.settings().tie_gap }
    }

    pub fn running_text(&self) -> RunningText<'_> {
        RunningText {
            path: self.text_path(),
            editor: self.editor.as_ref().map(Editor::view),
            waiting: self.document.waiting_prompt().and_then(Input::text),
            influence: None,
            shows_template: self.look.shows_template,
            colouring: self.look.colouring,
        }
    }

    pub fn sliders(&self) -> Sliders<'_> {
        Sliders { setup: &self.setup, focus: self.focus, chart: self.chart.as_ref() }
    }
}
