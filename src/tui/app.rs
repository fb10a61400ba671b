//! All the state of the interface.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::chart::Chart;
use super::dialog::Dialog;
use super::lanes::{Lane, Lanes, Order, Status};
use super::slider::Slider;
use super::tour::LessonPlayer;
use super::walk::Move;
use super::work::{Document, Pending, Stamp};
use crate::exploration::tree::NodeId;
use crate::exploration::{Experiments, Exploration, ModelIdentity, ScreenId, Setup, ViewState};
use crate::limits;
use crate::model::{ModelInfo, Progress};
use crate::sampling::{Scores, Settings, Stage};
use crate::scorer::{Prefix, Source, Typed};
use crate::text::one_line;
use crate::token::Vocabulary;

pub enum ModelState {
    NotAsked,
    Loading(Progress),
    Ready(Arc<ModelInfo>),
    Failed(String),
}

/// What `update` wants done.
#[derive(Debug)]
pub enum Effect {
    Order(Order),
    LoadModel,
    Write(Write),
    Suspend,
    Quit,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub path: PathBuf,
    pub content: String,
    pub is_exploration: bool,
    pub may_replace: bool,
}

/// Shown until the next key.
#[derive(Clone, Debug)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Colouring {
    #[default]
    Ties,
    Gap,
    Probability,
    Rank,
    Entropy,
}

/// Choices that change only how things are drawn.
#[derive(Default)]
pub struct Look {
    pub colouring: Colouring,
    pub big_text: bool,
    /// `None` shows the curves where there is room.
    pub curves: Option<bool>,
    pub log_axis: bool,
}

/// The selected rows of Compare and Repeat.
pub struct Selected {
    pub run: usize,
    pub output: usize,
}

/// The second row is the first that has a fork to explain.
impl Default for Selected {
    fn default() -> Self {
        Self { run: 1, output: 1 }
    }
}

pub struct App {
    /// Its arithmetic is the Lab's. Elsewhere, each root of the tree has its own.
    pub setup: Setup,
    pub model: ModelState,
    pub work: Document,
    pub screen: ScreenId,
    pub size: (u16, u16),
    pub(super) last_lab: ScreenId,
    pub(super) look: Look,
    pub(super) dialog: Option<Dialog>,
    pub(super) tour: Option<LessonPlayer>,
    pub(super) notice: Option<Notice>,
    /// Only ever that of the text on screen.
    pub(super) chart: Option<Chart>,
    /// Scores that were shown or looked ahead to, so that a step needs no word with the worker.
    pub(super) recent: VecDeque<(Prefix, Arc<Scores>)>,
    /// While recorded logits stand in for the model: its vocabulary.
    pub(super) recording: Option<Arc<Vocabulary>>,
    pub(super) lanes: Lanes,
    /// Steps that wait for a chart.
    pub(super) intents: VecDeque<Move>,
    pub(super) playing: bool,
    pub(super) growing: Option<NodeId>,
    pub(super) focus: Slider,
    /// The slider under the mouse, with its track.
    pub(super) dragging: Option<(Slider, ratatui::layout::Rect)>,
    pub(super) temperature_before_greedy: f64,
    pub(super) experiments: Experiments,
    pub(super) selected: Selected,
    pub(super) effects: Vec<Effect>,
}

impl App {
    pub fn new(setup: Setup, pending: Pending) -> Self {
        Self {
            work: Document::new(pending, setup.arithmetic, ModelIdentity::new(&setup.spec, None)),
            setup,
            model: ModelState::NotAsked,
            screen: ScreenId::Explore,
            size: (80, 24),
            last_lab: ScreenId::Precision,
            look: Look::default(),
            dialog: None,
            tour: None,
            notice: None,
            chart: None,
            recent: VecDeque::new(),
            recording: None,
            lanes: Lanes::default(),
            intents: VecDeque::new(),
            playing: false,
            growing: None,
            focus: Slider::Stage(Stage::Temperature),
            dragging: None,
            temperature_before_greedy: 1.0,
            experiments: Experiments::default(),
            selected: Selected::default(),
            effects: Vec::new(),
        }
    }

    pub(super) fn settings(&self) -> Settings {
        self.setup.settings
    }

    pub(super) fn model_info(&self) -> Option<&Arc<ModelInfo>> {
        if let ModelState::Ready(info) = &self.model { Some(info) } else { None }
    }

    pub(super) fn vocabulary_of(&self, source: &Source) -> Arc<Vocabulary> {
        let typed = source.scorer.typed_scores().map(|typed| &typed.vocabulary);
        typed
            .or(self.model_info().map(|info| &info.tokenizer.vocabulary))
            .or(self.recording.as_ref())
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn context(&self) -> usize {
        self.model_info().filter(|_| self.work.source().scorer.reads_text()).map_or(limits::TOKENS, |info| info.context)
    }

    /// The text on screen: the editor's, or that up to the cursor.
    pub(super) fn prefix(&self) -> Option<Prefix> {
        match &self.dialog {
            Some(Dialog::Editor(editor)) => {
                editor.draft.as_ref().and_then(|draft| draft.as_ref().ok()).map(|(prefix, _)| prefix.clone())
            }
            _ => self.work.has_text().then(|| self.work.tree.prefix(self.work.cursor)),
        }
    }

    pub(super) fn is_editing(&self) -> bool {
        matches!(self.dialog, Some(Dialog::Editor(_)))
    }

    pub(super) fn vocabulary(&self) -> Arc<Vocabulary> {
        if self.is_editing() { self.vocabulary_of(&Source::default()) } else { self.vocabulary_of(self.work.source()) }
    }

    pub(super) fn is_context_full(&self) -> bool {
        !self.is_editing() && self.work.position() > self.context()
    }

    pub(super) fn inform(&mut self, text: impl AsRef<str>) {
        self.notice = Some(Notice { text: one_line(text.as_ref()), is_error: false });
    }

    pub(super) fn complain(&mut self, error: impl std::fmt::Display) {
        self.notice = Some(Notice { text: one_line(&format!("{error:#}")), is_error: true });
    }

    /// Shows an error and lets the user carry on.
    pub(super) fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.complain(error)).ok()
    }

    /// For a run without a screen: the error that would be showing, or else any notice.
    pub fn outcome(&self) -> Result<Option<&str>> {
        for lane in Lane::ALL {
            if let Status::Failed(error) = &self.lanes[lane].status {
                bail!("{error}");
            }
        }
        match &self.notice {
            Some(notice) if notice.is_error => bail!("{}", notice.text),
            notice => Ok(notice.as_ref().map(|notice| notice.text.as_str())),
        }
    }

    pub(super) fn view_state(&self) -> ViewState {
        ViewState { view: self.screen, experiments: self.experiments, lab: self.setup.arithmetic }
    }

    pub fn set_view_state(&mut self, view_state: ViewState) {
        (self.screen, self.experiments, self.setup.arithmetic) =
            (view_state.view, view_state.experiments, view_state.lab);
        self.selected = Selected::default();
    }

    /// The user's own work, which a lesson has only put aside.
    fn own_work(&self) -> (&Document, Settings, ViewState) {
        match &self.tour {
            Some(LessonPlayer { aside, .. }) => (&aside.work, aside.settings, aside.view_state),
            None => (&self.work, self.settings(), self.view_state()),
        }
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        let (work, settings, view_state) = self.own_work();
        work.stamp(settings, view_state)
    }

    pub(super) fn own_exploration(&self) -> Option<Exploration> {
        let (work, settings, view_state) = self.own_work();
        work.exploration(settings, view_state)
    }
}
