//! The `Workspace` struct, which is the state that all screens share, and its helper methods.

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
    /// The prompt editor, or `None` while it is closed. While the editor is open, its text is the text that is shown
    /// and scored.
    pub draft: Option<Editor>,
    pub controls: Controls,
    pub models: Models,
    pub charts: Charts,
    pub moves: Moves,
    pub tasks: TaskSlots,
    pub desk: Desk,
    pub look: Look,
    pub mask: Masker,
    /// The prompt that was current when the user closed the editor with Esc, and the unfinished text that was in the
    /// editor. That text is never saved to a file, because the user dismissed it.
    pub(super) left_draft: Option<(Input, Input)>,
    pub(in crate::session) watched: Watched,
    /// The value that each stage last had while it was on. A stage with a value here still has its slider shown after
    /// it is switched off.
    pub(in crate::session) last_on: Sampling,
    pub(in crate::session) consent: Consent,
    /// What is known about the open room, such as how many students have joined and how they have voted, or `None` if
    /// no room is open.
    pub(in crate::session) audience: Option<Audience>,
    /// The latest replies that a server sent for the Compare and Repeat screens, and the latest verdict that was
    /// measured on a server.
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

    /// Withdraws the user's permission for background tasks to send requests to a server. That permission is meant to
    /// last only until the user's next action.
    pub fn withdraw_consent_to_tasks(&mut self) {
        self.consent.allow_tasks([]);
    }

    /// Skips to the end of the animation of the last draw.
    pub fn finish_draw(&mut self) {
        if let Some(draw) = &mut self.charts.last_draw {
            draw.finish();
        }
    }

    /// Returns the current settings, arithmetic, model and other options, in the form in which a report lists them.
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

    /// Returns the tokens of the text on screen: the editor's text while the editor is open, and otherwise the text up
    /// to the cursor. Returns `None` if there is no tokenised text yet.
    pub fn prefix(&self) -> Option<Prefix> {
        match &self.draft {
            // Use the editor's tokens, unless the editor has the unchanged example prompt and the tokenizer hasn't
            // loaded. In that case the example's tokens are built into the program, and are already the text at the
            // cursor.
            Some(editor) if !editor.is_example || editor.prompt.is_some() => editor.prefix().cloned(),
            _ => self.document.has_text().then(|| self.document.tree().prefix(self.document.cursor())),
        }
    }

    /// Returns the tree of paths that the map should show, and the cursor in that tree. While the user is editing the
    /// prompt for a local model, this is a temporary tree that contains only the edited prompt.
    pub fn shown_tree(&self) -> (&Tree, NodeId) {
        match self.draft.as_ref().and_then(|editor| editor.tree.as_ref()) {
            Some((tree, end)) => (tree, *end),
            None => (self.document.tree(), self.document.cursor()),
        }
    }

    /// Returns the prompt from which runs should start. While the user is editing the prompt for a local model, this is
    /// the edited prompt.
    pub fn shown_prompt(&self) -> Prefix {
        let (tree, cursor) = self.shown_tree();
        tree.prefix(tree.root_of(cursor).prompt_end)
    }

    pub fn can_score(&self, source: &Source) -> bool {
        let is_ready = |model| matches!(self.models.status(model), ModelStatus::Ready) && !self.is_cut_off(model);
        source.scorer.model().is_none_or(is_ready)
    }

    /// Whether no new text can be scored with this model, either because it is only a log of past replies, or because
    /// it is on a server that the user hasn't allowed neartie to contact.
    pub fn is_cut_off(&self, model: &ModelSpec) -> bool {
        let is_unnamed = |address| !self.consent.allows_server(address);
        !ScorerId::of(model).capabilities().scores_new_text || model.host.address().is_some_and(is_unnamed)
    }

    /// Returns what the current source of scores can do. That source may be a local model, a server, a log or typed-in
    /// scores.
    pub fn capabilities(&self) -> Capabilities {
        self.document.source().scorer.capabilities()
    }

    /// Requests `job` as the background task under the name `slot`. The job starts at once, unless it would send
    /// requests to a server and the user hasn't agreed to that yet.
    pub fn want_experiment<J: BackgroundJob + PartialEq + 'static>(&mut self, slot: TaskSlot<J>, job: J) {
        if self.consent.use_for(slot.id) || !self.capabilities().costs_requests {
            self.tasks.want(slot, job);
        } else {
            self.tasks.hold(slot, job);
        }
    }

    /// Returns the model of the text on screen, which the next prompt will use too. For typed-in scores, returns the
    /// model that the program was started with.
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

    /// Returns the text on screen, or `None` if it can't be scored now, for example because its model hasn't loaded.
    pub fn scorable_prefix(&self) -> Option<Prefix> {
        self.prefix().filter(|prefix| self.can_score(&prefix.source))
    }

    /// Returns the vocabulary, the context length and the capabilities of the current model or typed-in scores. Until a
    /// model has loaded, its vocabulary and context length are placeholders.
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

    /// Returns the `Spelling`, which turns tokens into display strings with obscene words masked. This one assumes no
    /// preceding text, so use it for a whole text or for a token on its own.
    pub fn spelling(&self) -> Spelling {
        Spelling::new(self.vocabulary(), self.mask.clone())
    }

    /// Returns the `Spelling`, which turns tokens into display strings, for tokens that come next after the text on
    /// screen. It takes that text into account when it masks obscene words.
    pub fn spelling_next(&self) -> Spelling {
        self.spelling_after(&self.prefix().unwrap_or_default())
    }

    pub fn spelling_after(&self, prefix: &Prefix) -> Spelling {
        Spelling::new(self.models.vocabulary(&prefix.source.scorer), self.mask.clone()).after(&prefix.ids)
    }

    pub fn is_context_full(&self) -> bool {
        self.draft.is_none() && self.document.position() > self.scorer_info().context
    }

    /// Whether the prompt is a chat and the cursor is on the end-of-text token that ended the model's reply.
    pub fn is_reply_finished(&self) -> bool {
        let tree = self.document.tree();
        let cursor = self.document.cursor();
        let is_stop = |edge: &Edge| edge.how != ChosenBy::Given && self.vocabulary().is_stop(edge.token);
        self.draft.is_none() && tree[cursor].edge().is_some_and(is_stop) && tree.transcript(cursor).is_some()
    }

    /// Returns the token that the lesson asks the learner to watch. The lesson names it by a string, which is looked up
    /// in the vocabulary first as it is, and then with a leading space.
    pub fn watched_token(&self) -> Option<TokenId> {
        let text = self.look.watched.as_ref()?;
        let vocabulary = self.vocabulary();
        [text.clone(), format!(" {text}")].iter().find_map(|text| vocabulary.find(text.as_bytes()))
    }

    /// Returns the most recent draw, if the cursor is still on the token that it picked and the editor is closed.
    pub fn made_draw(&self) -> Option<&MadeDraw> {
        self.charts.last_draw.as_ref().filter(|draw| draw.node == self.document.cursor() && self.draft.is_none())
    }

    /// Returns the draw that picked the token at the cursor, while Explore is still animating that draw.
    pub fn moving_draw(&self) -> Option<&MadeDraw> {
        self.made_draw().filter(|draw| draw.is_moving() && self.desk.screen == ScreenId::Explore)
    }

    pub fn go(&mut self, node: NodeId) {
        self.moves.stop();
        self.charts.token_to_select = None;
        self.document.go(node);
    }

    /// Exempts the words in the user's own `input` from the masking of obscene words, wherever those words appear
    /// later.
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

    /// Returns the value in `result`. If `result` is an error, shows the error to the user and returns `None`.
    pub fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.complain(error)).ok()
    }

    /// Whether the current model can run with this arithmetic. If it can't, the user is told why.
    pub fn allows(&mut self, arithmetic: &Arithmetic) -> bool {
        self.scorer_info().capabilities.check(arithmetic).map_err(|why| self.complain(why)).is_ok()
    }

    /// Returns `from` with its precision changed to the next or previous one that the current model supports, depending
    /// on `way`. If no other precision is supported, tells the user why and returns `None`.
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

/// These methods package the current text in the forms that the `view` module needs to display it.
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
        // While a draw is being animated, show the text only up to the token before it, so that the drawn token appears
        // when the animation ends.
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
