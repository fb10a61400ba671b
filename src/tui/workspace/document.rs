//! The user's tree and their place in it.

use std::path::PathBuf;

use anyhow::Result;

use crate::exploration::tree::{NodeId, Tree};
use crate::exploration::{Exploration, Input, ModelIdentity, Pin, ViewState};
use crate::sampling::Settings;
use crate::scorer::{Arithmetic, Prefix, ScorerId, Source};
use crate::text::saving::FileVersion;

/// What is to be shown as soon as the model allows.
pub enum Pending {
    Prompt(Input),
    /// With any prompt that was entered meanwhile, which joins its tree.
    File(Box<Exploration>, Option<Input>),
}

/// Differs whenever there is something new to save.
pub type Stamp = (usize, usize, NodeId, Settings, ViewState);

/// The file that `s` may replace without asking, for as long as nobody else writes it.
#[derive(Clone)]
pub struct OpenFile {
    pub path: PathBuf,
    pub version: Option<FileVersion>,
}

pub struct Document {
    pub tree: Tree,
    /// While something is pending, this is on an empty root that stands in for it.
    pub cursor: NodeId,
    pub pins: Vec<Pin>,
    pub pending: Option<Pending>,
    pub origin: ModelIdentity,
    pub file: Option<OpenFile>,
    /// Whether the user has made anything. Until then, nothing is saved automatically.
    pub is_changed: bool,
    /// For work from a file: the settings and the cursor that it opened with.
    pub as_opened: Option<(Settings, NodeId)>,
    /// Counts the changes that leave the tree's size and the cursor as they were.
    pub edits: usize,
    pub deleted: Vec<NodeId>,
    /// Prompts that have been given their greedy continuation once.
    pub continued: Vec<NodeId>,
    /// A warning about how a prompt was read, with that prompt's end.
    pub warning: Option<(NodeId, &'static str)>,
}

impl Document {
    pub fn new(pending: Pending, arithmetic: Arithmetic, origin: ModelIdentity) -> Self {
        let mut tree = Tree::default();
        let cursor = tree.add_root(Source { scorer: ScorerId::Local, arithmetic }).expect("an empty tree has room");
        Self {
            tree,
            cursor,
            pins: Vec::new(),
            pending: Some(pending),
            origin,
            file: None,
            is_changed: false,
            as_opened: None,
            edits: 0,
            deleted: Vec::new(),
            continued: Vec::new(),
            warning: None,
        }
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

    pub fn needs_model(&self) -> bool {
        match &self.pending {
            Some(Pending::Prompt(input)) => input.scorer().needs_model(),
            Some(Pending::File(exploration, _)) => exploration.needs_model(),
            None => self.source().scorer.needs_model(),
        }
    }

    /// The prompt that waits for the tokenizer, if it is text.
    pub fn waiting_text(&self) -> Option<&str> {
        if let Some(Pending::Prompt(Input::Text(text))) = &self.pending { Some(text) } else { None }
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
            self.move_pins_along(node);
        }
        self.tree.visit(node);
        self.cursor = node;
    }

    /// A pin that reads the text at the cursor goes where the cursor goes.
    fn move_pins_along(&mut self, node: NodeId) {
        let here = self.tree.prefix(self.cursor);
        let there = self.tree.prefix(node).ids;
        for Pin { prefix, .. } in &mut self.pins {
            if prefix.ids == here.ids && prefix.source.scorer == here.source.scorer {
                prefix.ids = there.clone();
            }
        }
    }

    /// Leaves the text for a stand-in, until this prompt can be shown.
    pub fn wait_for(&mut self, input: Input) -> Result<()> {
        if self.has_text() {
            self.cursor = self.tree.add_root(Source { scorer: ScorerId::Local, arithmetic: self.arithmetic() })?;
        }
        match &mut self.pending {
            Some(Pending::File(_, prompt)) => *prompt = Some(input),
            pending => *pending = Some(Pending::Prompt(input)),
        }
        Ok(())
    }

    /// Work from a file counts as the user's own once anything differs from how it opened.
    pub fn note_changes(&mut self, settings: Settings) {
        self.is_changed |= self.as_opened.is_some_and(|then| then != (settings, self.cursor) || self.edits > 0);
    }

    /// `None` while there is nothing worth an automatic save.
    pub fn stamp(&self, settings: Settings, view_state: ViewState) -> Option<Stamp> {
        let is_worth_it = self.is_changed && self.tree.roots().any(|root| root.has_prompt());
        is_worth_it.then(|| (self.tree.len(), self.edits, self.cursor, settings, view_state))
    }

    pub fn exploration(&self, settings: Settings, view_state: ViewState) -> Option<Exploration> {
        let mut tree = self.tree.clone();
        let mut cursor = self.cursor;
        if !self.has_text() {
            tree.delete(cursor);
            cursor = tree.roots().last()?.prompt_end;
        }
        Some(Exploration { origin: self.origin.clone(), settings, view_state, tree, cursor, pins: self.pins.clone() })
    }
}
