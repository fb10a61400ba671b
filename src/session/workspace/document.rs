//! The user's work: the tree, their place in it, and the pins. Each edit raises one revision, which saving and undo go by.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::history::{Direction, History, WorkState};
use crate::backend::{ModelInfo, ModelSpec};
use crate::exploration::tree::{NodeId, Tree};
use crate::exploration::{Exploration, ModelIdentity, Pin, ViewState, models_in};
use crate::sampling::{Scores, Settings};
use crate::scorer::{Arithmetic, Input, Prefix, ScorerId, Source};
use crate::session::slider::Controls;
use crate::text::saving::FileVersion;
use crate::token::Chat;

/// What is to be shown as soon as the model allows.
pub enum Pending {
    Prompt(Input),
    /// A saved exploration, with any prompt that was entered meanwhile. That prompt joins the file's tree.
    File(Box<Exploration>, Option<Input>),
}

/// A value that differs whenever there is something new to save.
pub type Stamp = (usize, u64, NodeId, Settings, ViewState);

/// The file that `s` may replace without asking, for as long as nobody else writes it.
#[derive(Clone)]
pub struct OpenFile {
    pub path: PathBuf,
    pub version: Option<FileVersion>,
}

pub struct Document {
    tree: Tree,
    /// The user's place in the tree. While something is pending, the cursor is on an empty root that stands in for it.
    cursor: NodeId,
    pins: Vec<Pin>,
    pending: Option<Pending>,
    /// The models that the document's figures came from.
    identities: Vec<ModelIdentity>,
    /// Where the cursor stood before its latest steps, until the pins of other models have followed.
    stepped_from: Option<NodeId>,
    file: Option<OpenFile>,
    /// Counts the user's edits. At 0, nothing is saved automatically.
    revision: u64,
    /// Whether a server has answered an experiment, which is worth saving though it is no edit.
    has_new_replies: bool,
    /// The settings and the cursor that a file opened with. They are dropped as soon as either changes.
    as_opened: Option<(Settings, NodeId)>,
    /// A warning about how a prompt was read, with that prompt's end.
    warning: Option<(NodeId, &'static str)>,
    history: History,
}

/// Reading.
impl Document {
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn cursor(&self) -> NodeId {
        self.cursor
    }

    pub fn pins(&self) -> &[Pin] {
        &self.pins
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.pending.as_ref()
    }

    pub fn file(&self) -> Option<&OpenFile> {
        self.file.as_ref()
    }

    /// Gives any warning about how the prompt was read, while the cursor is at the prompt's end.
    pub fn warning(&self) -> Option<&'static str> {
        self.warning.filter(|&(end, _)| end == self.cursor).map(|(_, warning)| warning)
    }
}

/// Changing.
impl Document {
    /// Gives the tree for an edit of the user's, and raises the revision.
    pub fn edit_tree(&mut self) -> &mut Tree {
        self.note_edit();
        &mut self.tree
    }

    pub fn edit_pins(&mut self) -> &mut Vec<Pin> {
        self.note_edit();
        &mut self.pins
    }

    /// Raises the revision. Call this after changing work that is saved with the document, but held elsewhere.
    pub fn note_edit(&mut self) {
        self.revision += 1;
    }

    pub fn note_new_replies(&mut self) {
        self.has_new_replies = true;
    }

    /// Gives the tree without raising the revision, for figures and continuations that the program adds unasked.
    pub fn fill_tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    pub fn set_file(&mut self, file: Option<OpenFile>) {
        self.file = file;
    }

    pub fn take_pending(&mut self) -> Option<Pending> {
        self.pending.take()
    }

    /// Puts the cursor at the end of the prompt that was waiting.
    pub fn show_prompt(&mut self, prompt: &Prefix, warning: Option<&'static str>) -> Result<()> {
        let end = self.tree.add_prompt(prompt)?;
        self.go(end);
        self.warning = warning.map(|warning| (end, warning));
        Ok(())
    }

    /// After a step, `follow` gets each pin of another scorer, with the text before and after the step.
    pub fn follow_step(&mut self, follow: impl Fn(&mut Prefix, &Prefix, &Prefix)) {
        let Some(from) = self.stepped_from.take() else { return };
        let [before, now] = [from, self.cursor].map(|node| self.tree.prefix(node));
        let others = self.pins.iter_mut().filter(|pin| pin.prefix.source.scorer != now.source.scorer);
        others.for_each(|pin| follow(&mut pin.prefix, &before, &now));
    }
}

/// Undo.
impl Document {
    /// Makes an edit, or a change of the settings, a step that can be undone. This is called after every change.
    pub fn note_changes(&mut self, controls: &Controls, view_state: ViewState) {
        let differs = |(then, cursor): &mut (Settings, NodeId)| *then != controls.settings || *cursor != self.cursor;
        if self.as_opened.take_if(differs).is_some() {
            self.revision = self.revision.max(1);
        }
        if self.pending.is_none() && self.has_text() {
            let now = self.state(controls, view_state);
            self.history.note(now, self.revision, &mut self.tree);
        }
    }

    fn state(&self, controls: &Controls, view_state: ViewState) -> WorkState {
        WorkState {
            cursor: self.cursor,
            pins: self.pins.clone(),
            controls: controls.clone(),
            view_state: Arc::new(view_state),
        }
    }

    /// Undoes or redoes a step, and gives the settings and the screens' work that go with it. Gives `None` if there is
    /// no such step.
    pub fn travel(&mut self, direction: Direction) -> Option<(Controls, Arc<ViewState>)> {
        let is_unsettled = self.pending.is_some() || !self.has_text();
        let state = self.history.travel(direction, is_unsettled, self.revision + 1, &mut self.tree)?;
        self.note_edit();
        let view_state = state.view_state.clone();
        Some((self.restore(state), view_state))
    }

    fn restore(&mut self, WorkState { cursor, pins, controls, .. }: WorkState) -> Controls {
        // The cursor may have stood on a continuation that the program added, which is gone now.
        let mut upwards = self.tree.path(cursor).into_iter().rev();
        let cursor = upwards.find(|&node| self.tree.contains(node)).unwrap_or(cursor);
        (self.cursor, self.pins) = (cursor, pins);
        (self.pending, self.stepped_from) = (None, None);
        self.tree.visit(cursor);
        controls
    }
}

impl Document {
    pub fn new(pending: Pending, arithmetic: Arithmetic, model: &ModelSpec) -> Self {
        let mut tree = Tree::default();
        let cursor = tree.add_root(Source { scorer: ScorerId::of(model), arithmetic }).expect("an empty tree has room");
        Self {
            tree,
            cursor,
            pins: Vec::new(),
            pending: Some(pending),
            identities: Vec::new(),
            stepped_from: None,
            file: None,
            revision: 0,
            has_new_replies: false,
            as_opened: None,
            warning: None,
            history: History::default(),
        }
    }

    pub fn open(&mut self, file: Exploration, settings: Settings) {
        self.as_opened = Some((settings, file.cursor));
        self.identities = [file.origin].into_iter().chain(file.others).collect();
        self.tree = file.tree;
        self.cursor = file.cursor;
        self.pins = file.pins;
        self.history = History::default();
    }

    pub fn identity(&self, model: &ModelSpec) -> ModelIdentity {
        let known = self.identities.iter().find(|known| known.spec == *model);
        known.cloned().unwrap_or_else(|| ModelIdentity::new(model, None))
    }

    /// Notes which weights a model has now. Figures from others are dropped.
    pub fn identify(&mut self, info: &ModelInfo) {
        if self.identities.iter().any(|known| known.spec == *info.spec && known.model_hash == info.hash) {
            return;
        }
        self.tree.forget_figures(&info.spec);
        self.identities.retain(|known| known.spec != *info.spec);
        self.identities.push(ModelIdentity::new(&info.spec, Some(info)));
    }

    pub fn source(&self) -> &Source {
        &self.tree.root_of(self.cursor).source
    }

    pub fn prompt_end(&self) -> NodeId {
        self.tree.root_of(self.cursor).prompt_end
    }

    pub fn prompt(&self) -> Prefix {
        self.tree.prefix(self.prompt_end())
    }

    pub fn position(&self) -> usize {
        self.tree[self.cursor].depth
    }

    pub fn has_text(&self) -> bool {
        self.position() > 0 || !self.source().scorer.reads_text()
    }

    pub fn line(&self) -> Vec<NodeId> {
        self.tree.line(self.cursor)
    }

    pub fn reply_start(&self) -> usize {
        self.tree.reply_start(self.cursor)
    }

    /// What a server showed after this text, if the tree has that.
    pub fn seen_scores(&self, text: &Prefix) -> Option<Arc<Scores>> {
        let roots = self.tree.roots().filter(|root| {
            root.source.scorer == text.source.scorer && !root.source.scorer.capabilities().scores_every_token
        });
        let mut summaries = roots.filter_map(|root| self.tree[self.tree.find(root.top, &text.ids)?].summary.as_ref());
        summaries.find_map(Scores::of_summary).map(Arc::new)
    }

    /// The prompt that waits for its model.
    pub fn waiting_prompt(&self) -> Option<&Input> {
        match &self.pending {
            Some(Pending::Prompt(input)) => Some(input),
            Some(Pending::File(_, input)) => input.as_ref(),
            None => None,
        }
    }

    /// The chat that the prompt is, or will be.
    pub fn chat(&self) -> Option<&Chat> {
        match self.waiting_prompt() {
            Some(Input::Chat(chat)) => Some(chat),
            _ => self.tree.root_of(self.cursor).transcript.as_ref().map(|transcript| &transcript.chat),
        }
    }

    /// The arithmetic for a new prompt: the present one, but never one run of a busy server.
    pub fn arithmetic(&self) -> Arithmetic {
        Arithmetic { busy: false, run: 0, ..self.source().arithmetic }
    }

    pub fn go(&mut self, node: NodeId) {
        if self.tree[node].depth == 0 && self.tree.root_of(node).source.scorer.reads_text() {
            return;
        }
        if !self.has_text() {
            self.tree.delete(self.cursor);
            self.pending = None;
        }
        if !self.pins.is_empty() && self.tree.root_of(node).top == self.tree.root_of(self.cursor).top {
            self.stepped_from.get_or_insert(self.cursor);
            self.move_pins_along(node);
        } else {
            self.stepped_from = None;
        }
        self.tree.visit(node);
        self.cursor = node;
    }

    /// A pin that reads the text at the cursor goes where the cursor goes.
    fn move_pins_along(&mut self, node: NodeId) {
        let here = self.tree.prefix(self.cursor);
        let there = self.tree.prefix(node);
        for Pin { prefix, .. } in &mut self.pins {
            if prefix.ids == here.ids && prefix.source.scorer == here.source.scorer {
                *prefix = there.under(prefix.source.arithmetic);
            }
        }
    }

    /// Leaves the text for a stand-in, until this prompt can be shown.
    pub fn wait_for(&mut self, input: Input, model: &ModelSpec) -> Result<()> {
        let scorer = ScorerId::of(model);
        let arithmetic =
            Some(self.arithmetic()).filter(|own| scorer.capabilities().check(own).is_ok()).unwrap_or_default();
        self.note_edit();
        let stand_in = self.tree.add_root(Source { scorer, arithmetic })?;
        if !self.has_text() {
            self.tree.delete(self.cursor);
        }
        self.cursor = stand_in;
        match &mut self.pending {
            Some(Pending::File(_, prompt)) => *prompt = Some(input),
            pending => *pending = Some(Pending::Prompt(input)),
        }
        Ok(())
    }

    /// Gives the stamp of the work as it stands, or `None` while there is nothing worth an automatic save.
    pub fn stamp(&self, settings: Settings, view_state: ViewState) -> Option<Stamp> {
        let is_worth_it = (self.revision > 0 || self.has_new_replies || view_state.draft.is_some())
            && self.tree.roots().any(|root| root.has_prompt());
        is_worth_it.then(|| (self.tree.len(), self.revision, self.cursor, settings, view_state))
    }

    pub fn exploration(&self, settings: Settings, view_state: ViewState) -> Option<Exploration> {
        let mut tree = self.tree.clone();
        let mut cursor = self.cursor;
        if !self.has_text() {
            tree.delete(cursor);
            cursor = tree.roots().last()?.prompt_end;
        }
        tree.take_changes();
        let models = models_in(&tree, &self.pins);
        let main = tree.root_of(cursor).source.scorer.model().or(models.first().copied()).cloned().unwrap_or_default();
        let others = models.iter().filter(|&&model| *model != main).map(|model| self.identity(model)).collect();
        let origin = self.identity(&main);
        Some(Exploration { origin, others, settings, view_state, tree, cursor, pins: self.pins.clone(), log: None })
    }
}
