//! A `Document` is the user's work: the tree of paths, the cursor in that tree, and the pinned charts. Each edit
//! increments a revision number, which autosave and undo use to detect changes.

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

/// A prompt or a saved file that can't be shown until its model has loaded.
pub enum Pending {
    Prompt(Input),
    /// A saved exploration that is being opened, and any prompt that the user entered while waiting for it. That prompt
    /// is added to the exploration once the file has opened.
    File(Box<Exploration>, Option<Input>),
}

/// A summary of the user's work that changes whenever there is something new to save. It consists of the size of the
/// tree of paths, the count of edits, the cursor, the settings and the screens' state.
pub type Stamp = (usize, u64, NodeId, Settings, ViewState);

/// The file that the user's work was opened from or last saved to. Saving may overwrite this file without asking, as
/// long as no other program has changed it since.
#[derive(Clone)]
pub struct OpenFile {
    pub path: PathBuf,
    pub version: Option<FileVersion>,
}

pub struct Document {
    tree: Tree,
    /// The cursor, as a node in the tree of paths, which has one node for each token. While a prompt or a file waits
    /// for its model to load, the cursor is on a placeholder root that has no text.
    cursor: NodeId,
    pins: Vec<Pin>,
    pending: Option<Pending>,
    /// The identity of each model that produced scores in the user's work, including the hash of the model's weights.
    identities: Vec<ModelIdentity>,
    /// Where the cursor was before it last moved, as a node in the tree of paths. `follow_step` uses this to move other
    /// models' pinned charts along with the cursor, and then clears it.
    stepped_from: Option<NodeId>,
    file: Option<OpenFile>,
    /// A counter that goes up with each of the user's edits. While it is 0, there are no edits to save automatically.
    revision: u64,
    /// Whether a server has sent replies for the runs on the Compare or Repeat screen, or for a verdict. Such replies
    /// are worth saving automatically, even though they aren't an edit by the user.
    has_new_replies: bool,
    /// The settings and the cursor at the moment when a file was opened. As soon as either changes, this becomes `None`
    /// and the user's work counts as edited.
    as_opened: Option<(Settings, NodeId)>,
    /// A warning from tokenising a prompt, together with the node of that prompt's last token in the tree of paths.
    warning: Option<(NodeId, &'static str)>,
    history: History,
}

/// These methods give read-only access to the `Document`, which is the user's paths, cursor and pinned charts.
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

    /// Returns the warning from tokenising the prompt, if there was one and the cursor is at the end of that prompt.
    pub fn warning(&self) -> Option<&'static str> {
        self.warning.filter(|&(end, _)| end == self.cursor).map(|(_, warning)| warning)
    }
}

/// These methods change the `Document`, which is the user's paths, cursor and pinned charts.
impl Document {
    /// Returns the tree of paths so that the caller can make an edit for the user, and increments the count of edits
    /// that autosave and undo watch.
    pub fn edit_tree(&mut self) -> &mut Tree {
        self.note_edit();
        &mut self.tree
    }

    pub fn edit_pins(&mut self) -> &mut Vec<Pin> {
        self.note_edit();
        &mut self.pins
    }

    /// Marks the user's work as edited, by incrementing the count of edits that autosave and undo watch. Call this
    /// after changing state that is saved with the work but stored outside this struct, such as an audit's prompts.
    pub fn note_edit(&mut self) {
        self.revision += 1;
    }

    pub fn note_new_replies(&mut self) {
        self.has_new_replies = true;
    }

    /// Returns the tree of paths for changes that don't count as the user's edits, such as scores and continuations
    /// that the program adds by itself. The count of edits, which autosave and undo watch, stays the same.
    pub fn fill_tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    pub fn set_file(&mut self, file: Option<OpenFile>) {
        self.file = file;
    }

    pub fn take_pending(&mut self) -> Option<Pending> {
        self.pending.take()
    }

    /// Adds a tokenised prompt to the tree of paths, and moves the cursor to the prompt's end. `warning` is any warning
    /// from tokenising the prompt.
    pub fn show_prompt(&mut self, prompt: &Prefix, warning: Option<&'static str>) -> Result<()> {
        let end = self.tree.add_prompt(prompt)?;
        self.go(end);
        self.warning = warning.map(|warning| (end, warning));
        Ok(())
    }

    /// If the cursor has moved since the last call, calls `follow` for each pinned chart that belongs to another model.
    /// The arguments are the pinned chart's text, which `follow` may change, and the cursor's text before and after the
    /// move.
    pub fn follow_step(&mut self, follow: impl Fn(&mut Prefix, &Prefix, &Prefix)) {
        let Some(from) = self.stepped_from.take() else { return };
        let [before, now] = [from, self.cursor].map(|node| self.tree.prefix(node));
        let others = self.pins.iter_mut().filter(|pin| pin.prefix.source.scorer != now.source.scorer);
        others.for_each(|pin| follow(&mut pin.prefix, &before, &now));
    }
}

/// These methods implement undo and redo.
impl Document {
    /// Records an undo step if the user's work has been edited or the settings have changed. This is called after every
    /// change to the explorer's state.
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

    /// Undoes or redoes one step, and returns the settings and the screens' state that the caller must restore with it.
    /// Returns `None` if there is nothing to undo or redo.
    pub fn travel(&mut self, direction: Direction) -> Option<(Controls, Arc<ViewState>)> {
        let is_unsettled = self.pending.is_some() || !self.has_text();
        let state = self.history.travel(direction, is_unsettled, self.revision + 1, &mut self.tree)?;
        self.note_edit();
        let view_state = state.view_state.clone();
        Some((self.restore(state), view_state))
    }

    fn restore(&mut self, WorkState { cursor, pins, controls, .. }: WorkState) -> Controls {
        // After an undo or a redo, the cursor may be on a continuation that the program added by itself and that is no
        // longer in the tree of paths. In that case, use the nearest earlier token on that path that still exists.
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

    /// Records the hash of a loaded model's weights. If the scores that the user's work has for this model weren't
    /// computed with the same weights, those scores are discarded.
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

    /// Returns the scores that a server reported for the token after `text`, if they are stored in the tree of paths.
    pub fn seen_scores(&self, text: &Prefix) -> Option<Arc<Scores>> {
        let roots = self.tree.roots().filter(|root| {
            root.source.scorer == text.source.scorer && !root.source.scorer.capabilities().scores_every_token
        });
        let mut summaries = roots.filter_map(|root| self.tree[self.tree.find(root.top, &text.ids)?].summary.as_ref());
        summaries.find_map(Scores::of_summary).map(Arc::new)
    }

    /// Returns the prompt that is waiting for its model to load, if there is one.
    pub fn waiting_prompt(&self) -> Option<&Input> {
        match &self.pending {
            Some(Pending::Prompt(input)) => Some(input),
            Some(Pending::File(_, input)) => input.as_ref(),
            None => None,
        }
    }

    /// Returns the chat's messages if the prompt is a chat. A chat that is still waiting for its model takes precedence
    /// over the prompt at the cursor.
    pub fn chat(&self) -> Option<&Chat> {
        match self.waiting_prompt() {
            Some(Input::Chat(chat)) => Some(chat),
            _ => self.tree.root_of(self.cursor).transcript.as_ref().map(|transcript| &transcript.chat),
        }
    }

    /// Returns the arithmetic to use for a new prompt. This is the current prompt's arithmetic with the busy-server
    /// simulation switched off, so that a new prompt isn't tied to one simulated run.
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

    /// Moves pinned charts along with the cursor, which is about to move to `node`. Each pinned chart that has the same
    /// model and text as the cursor is given the text up to `node`, and keeps its own arithmetic.
    fn move_pins_along(&mut self, node: NodeId) {
        let here = self.tree.prefix(self.cursor);
        let there = self.tree.prefix(node);
        for Pin { prefix, .. } in &mut self.pins {
            if prefix.ids == here.ids && prefix.source.scorer == here.source.scorer {
                *prefix = there.under(prefix.source.arithmetic);
            }
        }
    }

    /// Stores `input` as the prompt to show once `model` has loaded. Until then, the cursor is on a placeholder in the
    /// tree of paths that has no text.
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

    /// Returns a `Stamp` of the current work, which callers compare with an earlier one to detect unsaved changes.
    /// Returns `None` while there is nothing worth saving automatically.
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
