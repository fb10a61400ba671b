//! The state that all screens share, and what they ask of it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::document::{Document, Pending};
use super::editor::Editor;
use super::made_draw::MadeDraw;
use super::models::{ModelStatus, Models};
use super::watched::Watched;
use crate::backend::{ModelInfo, ModelSpec};
use crate::exploration::replies::Replies;
use crate::exploration::tree::{ChosenBy, Edge, NodeId, Tree};
use crate::exploration::{ScreenId, Setup};
use crate::kernels::Precision;
use crate::limits;
use crate::sampling::{Sampling, Scores, Settings, Stage};
use crate::scorer::{Arithmetic, Capabilities, Input, Prefix, Provenance, ScorerId, ScorerInfo, Source};
use crate::text::mask::Masker;
use crate::text::one_line;
use crate::token::{Spelling, TokenId, Vocabulary};
use crate::tui::input::slider::{Controls, Slider};
use crate::tui::tasks::protocol::BackgroundJob;
use crate::tui::tasks::slots::{TaskSlot, TaskSlots};
use crate::tui::widgets::sliders::Sliders;
use crate::tui::widgets::text::{Colouring, RunningText, TextPath};
use crate::view::chart::{Chart, RowNote};

pub struct Workspace {
    pub controls: Controls,
    pub mask: Masker,
    pub models: Models,
    pub document: Document,
    /// While it is open, its draft is the text on screen.
    pub editor: Option<Editor>,
    /// What was in the editor when Esc closed it, after the prompt that was on screen then. It is never saved, as the
    /// user has put it away.
    pub left_draft: Option<(Input, Input)>,
    /// Only ever that of the text on screen.
    pub chart: Option<Chart>,
    /// The chart that was shown before, which stays on screen until the next one comes.
    pub last_chart: Option<(Chart, Spelling)>,
    /// Those of the document's pins that have been scored.
    pub pinned_charts: Vec<Chart>,
    /// Cached, so that a step draws without waiting for the worker.
    pub recent_scores: VecDeque<(Prefix, Arc<Scores>)>,
    pub watched: Watched,
    pub moves: Moves,
    pub tasks: TaskSlots,
    pub screen: ScreenId,
    /// Columns and rows.
    pub size: (u16, u16),
    pub focus: Slider,
    /// After Tab, until any key that isn't for a slider.
    pub arrows_move_slider: bool,
    /// In place of the sliders.
    pub shows_pipeline: bool,
    /// Prompts that have been given their greedy continuation once.
    pub continued: Vec<NodeId>,
    pub last_draw: Option<MadeDraw>,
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
    /// What Compare and Repeat last got from a server.
    pub replies: Replies,
    /// The second model of the Diff screen.
    pub versus: Option<ModelSpec>,
    /// For the next chart, in place of its best.
    pub token_to_select: Option<TokenId>,
}

/// A step through the text that needs the chart, which may not be there yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    Draw,
    /// The same, so that it can be seen to happen.
    WatchedDraw,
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
#[derive(Clone, Default)]
pub struct Look {
    pub colouring: Colouring,
    pub big_text: bool,
    /// Whether each token is set apart from the next, with those of a chat's template.
    pub shows_tokens: bool,
    /// Whether the strip shows where the next draw would fall, as after a deal.
    pub shows_next_draw: bool,
    /// In the plain view, the seed appears once chance has had a part.
    pub shows_seed: bool,
    /// Whether the Lab's precisions give way to the experts, recorded if the model has none.
    pub shows_routers: bool,
    /// A lesson may show the text alone, a note beside each bar, or a token that it names.
    pub hides_chart: bool,
    pub row_note: Option<RowNote>,
    pub watched: Option<String>,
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
            controls: Controls { settings: setup.settings, lab: setup.arithmetic },
            mask: setup.mask.into(),
            models: Models::new(setup.spec, setup.resources),
            editor: None,
            left_draft: None,
            chart: None,
            last_chart: None,
            pinned_charts: Vec::new(),
            details: false,
            recent_scores: VecDeque::new(),
            watched: Watched::default(),
            moves: Moves::default(),
            tasks: TaskSlots::default(),
            screen: ScreenId::Explore,
            size: (80, 24),
            focus: Slider::Stage(Stage::Temperature),
            arrows_move_slider: false,
            shows_pipeline: false,
            continued: Vec::new(),
            last_draw: None,
            last_on: Sampling::default(),
            look: Look::default(),
            notice: None,
            allowed_servers: Vec::new(),
            may_send: false,
            replies: Replies::default(),
            versus: None,
            token_to_select: None,
        }
    }

    /// Every value in force, as a report lists them.
    pub fn setup(&self) -> Setup {
        Setup {
            settings: self.controls.settings.clone(),
            arithmetic: self.controls.lab,
            spec: self.models.first.clone(),
            resources: self.models.resources,
            mask: self.mask.switch,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.controls.settings
    }

    pub fn sampling(&self) -> &Sampling {
        &self.controls.settings.sampling
    }

    /// The text on screen: the editor's, or that up to the cursor.
    pub fn prefix(&self) -> Option<Prefix> {
        match &self.editor {
            // The untouched example has a recorded chart even before there is a tokenizer.
            Some(editor) if !editor.is_example || editor.draft.is_some() => editor.prefix().cloned(),
            _ => self.document.has_text().then(|| self.document.tree().prefix(self.document.cursor())),
        }
    }

    /// The tree that the map shows, with its cursor. While the user types, it holds the draft alone.
    pub fn shown_tree(&self) -> (&Tree, NodeId) {
        match self.editor.as_ref().and_then(|editor| editor.draft_tree.as_ref()) {
            Some((tree, end)) => (tree, *end),
            None => (self.document.tree(), self.document.cursor()),
        }
    }

    /// The prompt that runs start from. While the user types, that is the draft.
    pub fn shown_prompt(&self) -> Prefix {
        let (tree, cursor) = self.shown_tree();
        tree.prefix(tree.root_of(cursor).prompt_end)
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
        self.document.source().scorer.model().unwrap_or(&self.models.first)
    }

    pub fn model_info(&self) -> Option<&Arc<ModelInfo>> {
        self.models.info(self.model())
    }

    pub fn provenance(&self, scorer: &ScorerId) -> Provenance {
        let info = scorer.model().and_then(|model| self.models.info(model));
        let hash = scorer.model().map(|model| self.document.identity(model).model_hash).unwrap_or_default();
        Provenance::of(scorer, info.map(AsRef::as_ref), &hash)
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
        Spelling::new(self.vocabulary(), self.mask.clone())
    }

    /// For tokens that follow the text on screen.
    pub fn spelling_next(&self) -> Spelling {
        self.spelling_after(&self.prefix().unwrap_or_default())
    }

    pub fn spelling_after(&self, prefix: &Prefix) -> Spelling {
        Spelling::new(self.models.vocabulary(&prefix.source.scorer), self.mask.clone()).after(&prefix.ids)
    }

    pub fn is_context_full(&self) -> bool {
        self.editor.is_none() && self.document.position() > self.scorer_info().context
    }

    /// Whether the cursor is at the end of a chat's reply.
    pub fn is_reply_finished(&self) -> bool {
        let tree = self.document.tree();
        let cursor = self.document.cursor();
        let is_stop = |edge: &Edge| edge.how != ChosenBy::Given && self.vocabulary().is_stop(edge.token);
        self.editor.is_none() && tree[cursor].edge().is_some_and(is_stop) && tree.transcript(cursor).is_some()
    }

    /// That of this text, or else of this word.
    pub fn watched_token(&self) -> Option<TokenId> {
        let text = self.look.watched.as_ref()?;
        let vocabulary = self.vocabulary();
        [text.clone(), format!(" {text}")].iter().find_map(|text| vocabulary.find(text.as_bytes()))
    }

    /// The draw that led to the cursor.
    pub fn made_draw(&self) -> Option<&MadeDraw> {
        self.last_draw.as_ref().filter(|draw| draw.node == self.document.cursor() && self.editor.is_none())
    }

    /// The same, while it is still to be seen happening.
    pub fn moving_draw(&self) -> Option<&MadeDraw> {
        self.made_draw().filter(|draw| draw.is_moving() && self.screen == ScreenId::Explore)
    }

    pub fn go(&mut self, node: NodeId) {
        self.moves.stop();
        self.token_to_select = None;
        self.document.go(node);
    }

    /// What the user has typed is never masked, nor its repeats.
    pub fn spare(&mut self, input: &Input) {
        match input {
            Input::Text(text) => self.mask.spare(text),
            Input::Chat(chat) => chat.messages.iter().for_each(|message| self.mask.spare(&message.content)),
            Input::Typed(typed) => self.mask.spare(&format!("{:?}", typed.list)),
            Input::Ids(_) => {}
        }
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
        let onwards = capabilities.precisions.into_iter().cycle().skip(from.precision.place() + 1);
        let mut others: Vec<Arithmetic> =
            onwards.take(Precision::ALL.len() - 1).map(|precision| Arithmetic { precision, ..from }).collect();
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
        TextPath {
            tree: self.document.tree(),
            cursor: self.document.cursor(),
            spelling: self.spelling(),
            tie_gap: self.settings().tie_gap,
        }
    }

    pub fn running_text(&self) -> RunningText<'_> {
        // The word joins the text when the draw has been seen.
        let before_draw = self.moving_draw().and_then(|draw| self.document.tree()[draw.node].parent());
        RunningText {
            path: TextPath { cursor: before_draw.unwrap_or(self.document.cursor()), ..self.text_path() },
            ends_at_cursor: before_draw.is_some(),
            editor: self.editor.as_ref().map(Editor::view),
            waiting: self.document.waiting_prompt().and_then(Input::text),
            influence: None,
            shows_tokens: self.look.shows_tokens,
            colouring: self.look.colouring,
        }
    }

    pub fn sliders(&self) -> Sliders<'_> {
        Sliders {
            controls: &self.controls,
            mask: &self.mask,
            has_arrows: self.arrows_move_slider,
            focus: self.focus,
            // What a filter keeps at the cursor says nothing about a reply that is being explained.
            chart: self.chart.as_ref().filter(|_| self.screen != ScreenId::Explain),
        }
    }
}
