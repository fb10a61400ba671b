//! All the state of the interface.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use ratatui::layout::Rect;

use super::dialog::{Dialog, LineInput, Menu, Question};
use super::lesson_player::LessonPlayer;
use super::message::Effect;
use crate::analysis::audit::Subject;
use crate::analysis::watch::{Blank, Words};
use crate::backend::ModelSpec;
use crate::exploration::{Exploration, ScreenId, Setup, ViewState};
use crate::lesson::Lesson;
use crate::sampling::Settings;
use crate::tui::input::slider::Slider;
use crate::tui::screens::all::Screens;
use crate::tui::screens::screen::Screen;
use crate::tui::widgets::canvas::Target;
use crate::tui::workspace::document::{Document, OpenFile, Pending, Stamp};
use crate::tui::workspace::state::Workspace;
use crate::tui::workspace::{pending, watching};

pub struct App {
    pub(in crate::tui) workspace: Workspace,
    pub(in crate::tui) screens: Screens,
    pub(super) dialog: Option<Dialog>,
    /// A line that Esc has closed with a text in it. The text is there again when the same is next asked.
    pub(super) left_line: Option<LineInput>,
    pub(in crate::tui) lesson: Option<LessonPlayer>,
    /// What the last frame drew for the mouse to hit.
    pub(super) targets: Vec<(Rect, Target)>,
    /// The slider under the mouse, with its track.
    pub(super) dragging: Option<(Slider, Rect)>,
    pub(super) temperature_before_greedy: f64,
    /// Whether a lesson starts with the details on.
    pub(super) lesson_details: bool,
    /// Where each lesson was left, by its title.
    pub(super) lesson_steps: BTreeMap<String, usize>,

    /// Of the last event, if that was a click. Another on the same row takes it.
    pub(super) last_click: Option<Target>,
    pub(super) effects: Vec<Effect>,
}

impl App {
    pub fn new(setup: Setup, pending: Pending) -> Self {
        Self {
            workspace: Workspace::new(setup, pending),
            screens: Screens::default(),
            dialog: None,
            left_line: None,
            lesson: None,
            targets: Vec::new(),
            dragging: None,
            temperature_before_greedy: 1.0,
            lesson_details: false,
            lesson_steps: BTreeMap::new(),

            last_click: None,
            effects: Vec::new(),
        }
    }

    pub fn setup(&self) -> Setup {
        self.workspace.setup()
    }

    /// Each once. A lesson has all of its own ready, so that no step waits.
    pub fn wanted_models(&self) -> Vec<ModelSpec> {
        let of_lesson = self.lesson.iter().flat_map(|player| player.lesson.models());
        let mut wanted = Vec::new();
        for model in pending::wanted_models(&self.workspace).into_iter().chain(of_lesson) {
            if !wanted.contains(model) {
                wanted.push(model.clone());
            }
        }
        wanted
    }

    pub fn audit(&mut self, subject: Subject) {
        self.workspace.document.note_edit();
        self.screens.audit.show(subject);
        self.allow_experiment();
        self.workspace.screen = ScreenId::Audit;
    }

    pub fn watch(&mut self, words: Words, blank: Option<Blank>) {
        watching::set(&mut self.workspace, words, blank);
    }

    pub fn allow_server(&mut self, address: String) {
        self.workspace.allowed_servers.push(address);
    }

    /// The next one starts without Enter, even on a server.
    pub fn allow_experiment(&mut self) {
        self.workspace.may_send = true;
    }

    pub fn edit_prompt(&mut self) {
        pending::edit_prompt(&mut self.workspace);
    }

    /// Gives the text the focus, with the example selected, as a start without a prompt does.
    pub fn offer_example(&mut self) {
        pending::edit_prompt(&mut self.workspace);
        if let Some(editor) = &mut self.workspace.editor {
            editor.is_example = true;
        }
    }

    /// Opens the editor, if the file was saved while a prompt was being written.
    pub fn resume_draft(&mut self) {
        let Some(Pending::File(file, _)) = self.workspace.document.pending() else { return };
        let Some(draft) = file.view_state.draft.clone() else { return };
        pending::continue_in_editor(&mut self.workspace, &draft.into());
    }

    pub fn set_file(&mut self, file: OpenFile) {
        self.workspace.document.set_file(Some(file));
    }

    pub fn set_size(&mut self, size: (u16, u16)) {
        self.workspace.size = size;
    }

    /// `in_lessons` is for when the user has asked for them by name.
    pub fn show_details(&mut self, details: bool, in_lessons: bool) {
        self.workspace.details = details;
        self.lesson_details = in_lessons;
    }

    pub fn show(&mut self, screen: ScreenId) {
        self.workspace.screen = screen;
    }

    pub fn set_view_state(&mut self, view_state: &ViewState) {
        self.screens.restore(&mut self.workspace, view_state);
    }

    /// The step at which each was left in an earlier run, by its title.
    pub fn resume_lessons(&mut self, steps: BTreeMap<String, usize>) {
        self.lesson_steps = steps;
    }

    pub fn start_lesson(&mut self, lesson: Lesson) {
        self.leave_lesson();
        let step = self.lesson_steps.get(&lesson.title).copied().unwrap_or(0);
        self.lesson =
            Some(LessonPlayer::start(lesson, step, self.lesson_details, &mut self.workspace, &mut self.screens));
        if step > 0 {
            self.workspace.inform("This is where you left the lesson. Home starts it afresh.");
        }
    }

    pub(super) fn leave_lesson(&mut self) {
        if let Some(player) = self.lesson.take() {
            player.leave(&mut self.workspace, &mut self.screens);
        }
    }

    /// By a lesson's open question, or its recap.
    pub(super) fn is_held_still(&self) -> bool {
        self.lesson.as_ref().is_some_and(|player| player.is_asking() || player.is_writing() || player.is_at_recap)
    }

    pub(super) fn shows_only_text(&self) -> bool {
        let hides_chart = self.workspace.look.hides_chart && self.workspace.screen == ScreenId::Explore;
        hides_chart || self.lesson.as_ref().is_some_and(LessonPlayer::covers_view)
    }

    pub fn offer_lessons(&mut self) {
        self.open_dialog(Dialog::Menu(Menu::lessons()));
    }

    pub(super) fn open_dialog(&mut self, dialog: Dialog) {
        self.workspace.moves.is_playing = false;
        self.dialog = Some(dialog);
    }

    pub(super) fn ask(&mut self, question: Question, text: &str) {
        let left = self.left_line.as_ref().filter(|left| left.asks_the_same(&question));
        let text = left.map_or(text, |left| &left.text).to_owned();
        self.open_dialog(Dialog::Line(LineInput { question, is_selected: !text.is_empty(), text }));
    }

    /// The one that is shown.
    pub(in crate::tui) fn screen(&self) -> &dyn Screen {
        self.screens.get(self.workspace.screen)
    }

    /// For a run without a terminal: the error that would be showing, or else any notice.
    pub fn outcome(&self) -> Result<Option<&str>> {
        match (self.workspace.tasks.any_failure(), &self.workspace.notice) {
            (Some(error), _) => bail!("{error}"),
            (None, Some(notice)) if notice.is_error => bail!("{}", notice.text),
            (None, notice) => Ok(notice.as_ref().map(|notice| notice.text.as_str())),
        }
    }

    /// The user's own work, which a lesson has only put aside.
    fn own_work(&self) -> (&Document, Settings, ViewState) {
        match &self.lesson {
            Some(LessonPlayer { aside, .. }) => (&aside.document, aside.settings.clone(), aside.view_state.clone()),
            None => {
                (&self.workspace.document, self.workspace.settings().clone(), self.screens.view_state(&self.workspace))
            }
        }
    }

    pub(in crate::tui) fn stamp(&self) -> Option<Stamp> {
        let (document, settings, view_state) = self.own_work();
        document.stamp(settings, view_state)
    }

    pub(in crate::tui) fn own_exploration(&self) -> Option<Exploration> {
        let (document, settings, view_state) = self.own_work();
        document.exploration(settings, view_state)
    }

    pub(in crate::tui) fn own_file(&self) -> Option<OpenFile> {
        self.own_work().0.file().cloned()
    }
}
