//! The user's tree and their place in it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::exploration::tree::{NodeId, Tree};
use crate::exploration::{Exploration, ModelIdentity, Pin, Setup, ViewState, models_in};
use crate::model::{ModelInfo, ModelSpec};
use crate::sampling::{Scores, Settings};
use crate::scorer::{Arithmetic, Input, Prefix, ScorerId, Source};
use crate::text::saving::FileVersion;
use crate::token::Chat;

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
    /// The models that its figures came from.
    identities: Vec<ModelIdentity>,
    /// Where the cursor stood before its latest steps, until the pins of other models have followed.
    pub stepped_from: Option<NodeId>,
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
            is_changed: false,
            as_opened: None,
            edits: 0,
            deleted: Vec::new(),
            continued: Vec::new(),
            warning: None,
        }
    }

    pub fn open(&mut self, file: Exploration, settings: Settings) {
        self.as_opened = Some((settings, file.cursor));
        self.identities = [file.origin].into_iter().chain(file.others).collect();
        self.tree = file.tree;
        self.cursor = file.cursor;
        self.pins = file.pins;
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
        let arithmetic = if scorer.capabilities().takes_arithmetic { self.arithmetic() } else { Arithmetic::default() };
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

    /// Work from a file counts as the user's own once anything differs from how it opened.
    pub fn note_changes(&mut self, settings: &Settings) {
        let differs =
            |(then, cursor): &(Settings, NodeId)| then != settings || *cursor != self.cursor || self.edits > 0;
        self.is_changed |= self.as_opened.as_ref().is_some_and(differs);
    }

    /// `None` while there is nothing worth an automatic save.
    pub fn stamp(&self, settings: Settings, view_state: ViewState) -> Option<Stamp> {
        let is_worth_it =
            (self.is_changed || view_state.draft.is_some()) && self.tree.roots().any(|root| root.has_prompt());
        is_worth_it.then(|| (self.tree.len(), self.edits, self.cursor, settings, view_state))
    }

    pub fn exploration(&self, setup: &Setup, view_state: ViewState) -> Option<Exploration> {
        let mut tree = self.tree.clone();
        let mut cursor = self.cursor;
        if !self.has_text() {
            tree.delete(cursor);
            cursor = tree.roots().last()?.prompt_end;
        }
        let models = models_in(&tree, &self.pins);
        let main = tree.root_of(cursor).source.scorer.model().or(models.first().copied()).unwrap_or(&setup.spec);
        let others = models.iter().filter(|&&model| model != main).map(|model| self.identity(model)).collect();
        let origin = self.identity(main);
        Some(Exploration {
            origin,
            others,
            settings: setup.settings.clone(),
            view_state,
            tree,
            cursor,
            pins: self.pins.clone(),
        })
    }
}
