//! A `Session` contains the user's work, the screens that show it, and any lesson in progress. It does no I/O and
//! prints nothing. The user interface calls `act` with a user's action or `receive` with a result of background work,
//! and then calls `reconcile`. That method returns any new background work, which the user interface passes to the code
//! that runs the models.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::lesson::player::LessonPlayer;
use super::screens::all::Screens;
use super::screens::screen::{Conditions, Screen};
use super::workspace::document::{Document, OpenFile, Pending, Stamp};
use super::workspace::moves::Move;
use super::workspace::state::Workspace;
use super::workspace::{navigation, pending, watching};
use crate::analysis::audit::Subject;
use crate::analysis::watch::{Blank, Words};
use crate::backend::ModelSpec;
use crate::exploration::{Exploration, ScreenId, Setup, ViewState};
use crate::lesson::Lesson;
use crate::sampling::Settings;

pub struct Session {
    pub workspace: Workspace,
    pub screens: Screens,
    pub lesson: Option<LessonPlayer>,
    /// The temperature to restore when the user switches greedy decoding off again.
    pub(super) temperature_before_greedy: f64,
    /// Whether lessons start in the detailed display, and not the plain one.
    lesson_details: bool,
    /// The index of the step at which the user left each lesson, by the lesson's title.
    lesson_steps: BTreeMap<String, usize>,
}

impl Session {
    pub fn new(setup: Setup, pending: Pending) -> Self {
        Self {
            workspace: Workspace::new(setup, pending),
            screens: Screens::default(),
            lesson: None,
            temperature_before_greedy: 1.0,
            lesson_details: false,
            lesson_steps: BTreeMap::new(),
        }
    }

    /// Returns the model, the settings and the background tasks that produce the numbers on the current screen.
    pub fn conditions(&self) -> Conditions {
        self.screen().conditions(&self.workspace)
    }

    /// Lets the current screen's background tasks start without waiting for the user to press Enter, even if they send
    /// requests to a server.
    pub fn allow_experiment(&mut self) {
        let tasks = self.conditions().tasks;
        self.workspace.consent.allow_tasks(tasks);
    }

    /// Records the step that the user has reached in the lesson with this title. Returns true if that differs from the
    /// step recorded before.
    pub fn note_lesson_step(&mut self, title: &str, step: usize) -> bool {
        self.lesson_steps.insert(title.into(), step).unwrap_or(0) != step
    }

    /// Reveals the answer to the lesson's current step, or else goes to the next step. Returns false if the lesson is
    /// at its end, or no lesson is in progress.
    pub fn advance_lesson(&mut self) -> bool {
        self.lesson.as_mut().is_some_and(|player| player.go_on(&mut self.workspace, &mut self.screens))
    }

    /// Queues the draw of one more token if automatic generation is on. The user interface calls this on a timer, whose
    /// interval sets the speed of generation.
    pub fn tick(&mut self) {
        if self.workspace.moves.is_playing && self.workspace.moves.waiting.is_empty() {
            navigation::queue(&mut self.workspace, Move::Draw);
        }
    }

    pub fn setup(&self) -> Setup {
        self.workspace.setup()
    }

    /// Returns the models that must be loaded, without duplicates. These include every model of the current lesson, so
    /// that no step has to wait for a model to load.
    pub fn wanted_models(&self) -> Vec<ModelSpec> {
        let of_lesson = self.lesson.iter().flat_map(|player| player.lesson.models());
        let mut wanted = Vec::new();
        for model in pending::wanted_models(&self.workspace)
            .into_iter()
            .chain(of_lesson)
            .chain(self.workspace.audience().map(|audience| &audience.model))
        {
            if !wanted.contains(model) {
                wanted.push(model.clone());
            }
        }
        wanted
    }

    pub fn audit(&mut self, subject: Subject) {
        self.workspace.document.note_edit();
        self.screens.audit.show(subject);
        self.workspace.desk.screen = ScreenId::Audit;
        self.allow_experiment();
    }

    pub fn watch(&mut self, words: Words, blank: Option<Blank>) {
        watching::set(&mut self.workspace, words, blank);
    }

    pub fn allow_server(&mut self, address: String) {
        self.workspace.consent.allow_server(address);
    }

    pub fn edit_prompt(&mut self) {
        pending::edit_prompt(&mut self.workspace);
    }

    /// Opens the prompt editor with the example prompt selected, so that typing replaces the example. The program
    /// starts this way when it is given no prompt.
    pub fn offer_example(&mut self) {
        pending::edit_prompt(&mut self.workspace);
        if let Some(editor) = &mut self.workspace.draft {
            editor.is_example = true;
        }
    }

    /// Reopens the editor on the unfinished prompt, if the file that is being opened was saved while the user was
    /// editing a prompt.
    pub fn resume_draft(&mut self) {
        let Some(Pending::File(file, _)) = self.workspace.document.pending() else { return };
        let Some(draft) = file.view_state.draft.clone() else { return };
        pending::continue_in_editor(&mut self.workspace, &draft.into());
    }

    pub fn set_file(&mut self, file: OpenFile) {
        self.workspace.document.set_file(Some(file));
    }

    /// Chooses the detailed display if `details` is true, and otherwise the plain display. If `in_lessons` is true,
    /// lessons use the detailed display too. That is meant for a user who has asked for details with a command-line
    /// flag.
    pub fn show_details(&mut self, details: bool, in_lessons: bool) {
        self.workspace.desk.details = details;
        self.lesson_details = in_lessons;
    }

    pub fn show(&mut self, screen: ScreenId) {
        self.workspace.desk.screen = screen;
    }

    pub fn set_view_state(&mut self, view_state: &ViewState) {
        self.screens.restore(&mut self.workspace, view_state);
    }

    /// Sets the step at which each lesson will resume, keyed by the lesson's title. The steps come from an earlier use
    /// of the program.
    pub fn resume_lessons(&mut self, steps: BTreeMap<String, usize>) {
        self.lesson_steps = steps;
    }

    /// Starts a lesson at its first step, even if the user has left it at a later one.
    pub fn start_lesson_afresh(&mut self, lesson: Lesson) {
        self.lesson_steps.remove(&lesson.title);
        self.start_lesson(lesson);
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

    pub fn leave_lesson(&mut self) {
        if let Some(player) = self.lesson.take() {
            player.leave(&mut self.workspace, &mut self.screens);
        }
    }

    /// Whether a lesson currently stops the user from changing the text and the settings, because it is waiting for an
    /// answer or showing its recap.
    pub fn is_held_still(&self) -> bool {
        self.lesson.as_ref().is_some_and(|player| player.is_asking() || player.is_writing() || player.is_at_recap)
    }

    pub fn shows_only_text(&self) -> bool {
        let hides_chart = self.workspace.look.hides_chart && self.workspace.desk.screen == ScreenId::Explore;
        hides_chart || self.lesson.as_ref().is_some_and(LessonPlayer::covers_view)
    }

    /// Gives the screen that is shown.
    pub fn screen(&self) -> &dyn Screen {
        self.screens.get(self.workspace.desk.screen)
    }

    /// Reports how the background work went, for callers that have no terminal, such as an export. Fails with the error
    /// of any failed task, or with the error message that a terminal would show. Otherwise returns any other message
    /// that a terminal would now show to the user.
    pub fn outcome(&self) -> Result<Option<&str>> {
        match (self.workspace.tasks.any_failure(), &self.workspace.desk.notice) {
            (Some(error), _) => bail!("{error}"),
            (None, Some(notice)) if notice.is_error => bail!("{}", notice.text),
            (None, notice) => Ok(notice.as_ref().map(|notice| notice.text.as_str())),
        }
    }

    /// Returns the user's own paths and pinned charts (the `Document`), settings and screen state. During a lesson,
    /// these are the ones that were stored when the lesson began, and not the lesson's temporary ones.
    fn own_work(&self) -> (&Document, Settings, ViewState) {
        match &self.lesson {
            Some(LessonPlayer { aside, .. }) => (&aside.document, aside.settings.clone(), aside.view_state.clone()),
            None => {
                (&self.workspace.document, self.workspace.settings().clone(), self.screens.view_state(&self.workspace))
            }
        }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        let (document, settings, view_state) = self.own_work();
        document.stamp(settings, view_state)
    }

    pub fn own_exploration(&self) -> Option<Exploration> {
        let (document, settings, view_state) = self.own_work();
        document.exploration(settings, view_state)
    }

    pub fn own_file(&self) -> Option<OpenFile> {
        self.own_work().0.file().cloned()
    }
}
