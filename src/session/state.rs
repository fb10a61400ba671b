//! A session: the user's work, the screens that show it, and any lesson. It does no I/O and prints nothing.
//!
//! A front end calls `act` or `receive`, then `reconcile`, and passes on the work that this asks for.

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
    /// The temperature that comes back when greedy is switched off.
    pub(super) temperature_before_greedy: f64,
    /// Whether a lesson starts with the details on.
    lesson_details: bool,
    /// Where each lesson was left, by its title.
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

    /// What the figures of the screen that is shown hold for.
    pub fn conditions(&self) -> Conditions {
        self.screen().conditions(&self.workspace)
    }

    /// Lets the experiment of the screen that is shown start without Enter, even where it costs requests.
    pub fn allow_experiment(&mut self) {
        let tasks = self.conditions().tasks;
        self.workspace.consent.allow_tasks(tasks);
    }

    /// Notes the step at which the lesson stands, and says whether that is another than before.
    pub fn note_lesson_step(&mut self, title: &str, step: usize) -> bool {
        self.lesson_steps.insert(title.into(), step).unwrap_or(0) != step
    }

    /// Takes the lesson to its next answer or step. Gives false if there is none.
    pub fn advance_lesson(&mut self) -> bool {
        self.lesson.as_mut().is_some_and(|player| player.go_on(&mut self.workspace, &mut self.screens))
    }

    /// Draws a token if the text is being played. A front end calls this at the pace of the play.
    pub fn tick(&mut self) {
        if self.workspace.moves.is_playing && self.workspace.moves.waiting.is_empty() {
            navigation::queue(&mut self.workspace, Move::Draw);
        }
    }

    pub fn setup(&self) -> Setup {
        self.workspace.setup()
    }

    /// Gives the models that must be loaded, without repeats. All of a lesson's models are among them, so that no step
    /// waits.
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

    /// Gives the text the focus, with the example selected, as a start without a prompt does.
    pub fn offer_example(&mut self) {
        pending::edit_prompt(&mut self.workspace);
        if let Some(editor) = &mut self.workspace.draft {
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

    /// Turns the details on or off. `in_lessons` turns them on in lessons too, which is for a user who has asked for
    /// them by a flag.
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

    /// Takes the step at which each lesson was left in an earlier run, by the lesson's title.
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

    pub fn leave_lesson(&mut self) {
        if let Some(player) = self.lesson.take() {
            player.leave(&mut self.workspace, &mut self.screens);
        }
    }

    /// Whether a lesson keeps the scene from changing, because it waits for an answer or shows its recap.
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

    /// Gives the error that a terminal would be showing, or else any notice. This is for a run without a terminal.
    pub fn outcome(&self) -> Result<Option<&str>> {
        match (self.workspace.tasks.any_failure(), &self.workspace.desk.notice) {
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
