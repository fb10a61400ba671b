//! The state that all screens share, and what they ask of it.

use std::fmt;
use std::sync::Arc;

use anyhow::Result;

use super::audience::Audience;
use super::charts::Charts;
use super::consent::Consent;
use super::desk::{Desk, Look, Notice};
use super::document::{Document, Pending};
use super::editor::Editor;
use super::made_draw::MadeDraw;
use super::models::{ModelStatus, Models};
use super::moves::Moves;
use super::watched::Watched;
use crate::backend::{ModelInfo, ModelSpec};
use crate::exploration::replies::Replies;
use crate::exploration::tree::{ChosenBy, Edge, NodeId, Tree};
use crate::exploration::{ScreenId, Setup};
use crate::kernels::Precision;
use crate::limits;
use crate::sampling::{Sampling, Settings};
use crate::scorer::{Arithmetic, Capabilities, Input, Prefix, Provenance, ScorerId, ScorerInfo, Source};
use crate::session::slider::Controls;
use crate::session::tasks::protocol::BackgroundJob;
use crate::session::tasks::slots::{TaskSlot, TaskSlots};
use crate::session::way::Way;
use crate::text::mask::Masker;
use crate::text::one_line;
use crate::token::{Spelling, TokenId, Vocabulary};
use crate::view::text::{RunningText, TextPath};

pub struct Workspace {
    pub document: Document,
    /// The text that is being written. While there is one, it is the text on screen.
    pub draft: Option<Editor>,
    pub controls: Controls,
    pub models: Models,
    pub charts: Charts,
    pub moves: Moves,
    pub tasks: TaskSlots,
    pub desk: Desk,
    pub look: Look,
    pub mask: Masker,
    /// The prompt that was on screen when Esc closed the editor, and the draft that was left in it. The draft is never
    /// saved, as the user has put it away.
    pub(super) left_draft: Option<(Input, Input)>,
    pub(in crate::session) watched: Watched,
    /// The value that each stage last had while it was on. A stage that has such a value keeps its slider.
    pub(in crate::session) last_on: Sampling,
    pub(in crate::session) consent: Consent,
    /// The room, while one is open.
    pub(in crate::session) audience: Option<Audience>,
    /// What Compare and Repeat last got from a server.
    pub(in crate::session) replies: Replies,
}

impl Workspace {
    pub fn new(setup: Setup, pending: Pending) -> Self {
        Self {
            document: Document::new(pending, setup.arithmetic, &setup.spec),
            draft: None,
            controls: Controls { settings: setup.settings, lab: setup.arithmetic },
            models: Models::new(setup.spec, setup.resources),
            charts: Charts::default(),
            moves: Moves::default(),
            tasks: TaskSlots::default(),
            desk: Desk::default(),
            look: Look::default(),
            mask: setup.mask.into(),
            left_draft: None,
            watched: Watched::default(),
            last_on: Sampling::default(),
            consent: Consent::default(),
            audience: None,
            replies: Replies::default(),
        }
    }

    pub fn audience(&self) -> Option<&Audience> {
        self.audience.as_ref()
    }

    pub fn watched(&self) -> &Watched {
        &self.watched
    }

    /// Withdraws the consent to tasks, which holds only until the user does something else.
    pub fn withdraw_consent_to_tasks(&mut self) {
        self.consent.allow_tasks([]);
    }

    /// Ends the showing of a draw at once.
    pub fn finish_draw(&mut self) {
        if let Some(draw) = &mut self.charts.last_draw {
            draw.finish();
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
        match &self.draft {
            // The untouched example has a recorded chart even before there is a tokenizer.
            Some(editor) if !editor.is_example || editor.prompt.is_some() => editor.prefix().cloned(),
            _ => self.document.has_text().then(|| self.document.tree().prefix(self.document.cursor())),
        }
    }

    /// The tree that the map shows, with its cursor. While the user types, it holds the draft alone.
    pub fn shown_tree(&self) -> (&Tree, NodeId) {
        match self.draft.as_ref().and_then(|editor| editor.tree.as_ref()) {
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

    /// Whether the model can't be asked, because it is a log, or is on a server that the user hasn't named.
    pub fn is_cut_off(&self, model: &ModelSpec) -> bool {
        let is_unnamed = |address| !self.consent.allows_server(address);
        !ScorerId::of(model).capabilities().scores_new_text || model.host.address().is_some_and(is_unnamed)
    }

    /// Gives the capabilities of the scorer of the text on screen.
    pub fn capabilities(&self) -> Capabilities {
        self.document.source().scorer.capabilities()
    }

    /// Asks for an experiment. It starts at once, unless it costs requests and the user hasn't allowed it yet.
    pub fn want_experiment<J: BackgroundJob + PartialEq + 'static>(&mut self, slot: TaskSlot<J>, job: J) {
        if self.consent.use_for(slot.id) || !self.capabilities().costs_requests {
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

    /// Describes the scorer of the text on screen, as far as it is known yet.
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

    /// Gives the spelling for a whole text, or for a token that follows no text.
    pub fn spelling(&self) -> Spelling {
        Spelling::new(self.vocabulary(), self.mask.clone())
    }

    /// Gives the spelling for tokens that follow the text on screen.
    pub fn spelling_next(&self) -> Spelling {
        self.spelling_after(&self.prefix().unwrap_or_default())
    }

    pub fn spelling_after(&self, prefix: &Prefix) -> Spelling {
        Spelling::new(self.models.vocabulary(&prefix.source.scorer), self.mask.clone()).after(&prefix.ids)
    }

    pub fn is_context_full(&self) -> bool {
        self.draft.is_none() && self.document.position() > self.scorer_info().context
    }

    /// Whether the cursor is at the end of a chat's reply.
    pub fn is_reply_finished(&self) -> bool {
        let tree = self.document.tree();
        let cursor = self.document.cursor();
        let is_stop = |edge: &Edge| edge.how != ChosenBy::Given && self.vocabulary().is_stop(edge.token);
        self.draft.is_none() && tree[cursor].edge().is_some_and(is_stop) && tree.transcript(cursor).is_some()
    }

    /// The token that the lesson watches: its exact text, or else with a space before it.
    pub fn watched_token(&self) -> Option<TokenId> {
        let text = self.look.watched.as_ref()?;
        let vocabulary = self.vocabulary();
        [text.clone(), format!(" {text}")].iter().find_map(|text| vocabulary.find(text.as_bytes()))
    }

    /// The draw that led to the cursor.
    pub fn made_draw(&self) -> Option<&MadeDraw> {
        self.charts.last_draw.as_ref().filter(|draw| draw.node == self.document.cursor() && self.draft.is_none())
    }

    /// Gives the draw that led to the cursor, while Explore is still animating it.
    pub fn moving_draw(&self) -> Option<&MadeDraw> {
        self.made_draw().filter(|draw| draw.is_moving() && self.desk.screen == ScreenId::Explore)
    }

    pub fn go(&mut self, node: NodeId) {
        self.moves.stop();
        self.charts.token_to_select = None;
        self.document.go(node);
    }

    /// Exempts the user's own words from the mask, wherever they come up.
    pub fn spare(&mut self, input: &Input) {
        match input {
            Input::Text(text) => self.mask.spare(text),
            Input::Chat(chat) => chat.messages.iter().for_each(|message| self.mask.spare(&message.content)),
            Input::Typed(typed) => self.mask.spare(&format!("{:?}", typed.list)),
            Input::Ids(_) => {}
        }
    }

    pub fn inform(&mut self, text: impl AsRef<str>) {
        self.desk.notice = Some(Notice { text: one_line(text.as_ref()), is_error: false });
    }

    pub fn complain(&mut self, error: impl fmt::Display) {
        self.desk.notice = Some(Notice { text: one_line(&format!("{error:#}")), is_error: true });
    }

    /// Shows an error and lets the user carry on.
    pub fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.complain(error)).ok()
    }

    /// Whether the scorer can run under this arithmetic. If it can't, the user is told why.
    pub fn allows(&mut self, arithmetic: &Arithmetic) -> bool {
        self.scorer_info().capabilities.check(arithmetic).map_err(|why| self.complain(why)).is_ok()
    }

    /// Gives this arithmetic with the nearest precision, forwards or backwards, that the scorer can run. If there is
    /// none, the user is told why.
    pub fn next_precision(&mut self, from: Arithmetic, way: Way) -> Option<Arithmetic> {
        let capabilities = self.scorer_info().capabilities;
        let onwards = capabilities.precisions.into_iter().cycle().skip(from.precision.place() + 1);
        let mut others: Vec<Arithmetic> =
            onwards.take(Precision::ALL.len() - 1).map(|precision| Arithmetic { precision, ..from }).collect();
        if way == Way::Back {
            others.reverse();
        }
        let next = *others.iter().find(|other| capabilities.check(other).is_ok()).unwrap_or(&others[0]);
        self.allows(&next).then_some(next)
    }
}

/// The text, as views take it.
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
            waiting: self.document.waiting_prompt().and_then(Input::text),
            influence: None,
            shows_tokens: self.look.shows_tokens,
            colouring: self.look.colouring,
        }
    }
}
