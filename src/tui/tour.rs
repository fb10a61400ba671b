//! A lesson in progress. It drives the real views on a scratch tree, with the user's work put aside.

use crossterm::event::KeyCode;

use super::app::{App, Look};
use super::keymap::{self, Action};
use super::slider::Slider;
use super::walk::Move;
use super::work::{Document, Pending};
use crate::exploration::{Input, ViewState};
use crate::lesson::{Lesson, Part, Scene, Script, Step};
use crate::sampling::Settings;
use crate::scorer::Arithmetic;

pub struct LessonPlayer {
    pub lesson: Lesson,
    pub index: usize,
    /// Whether the step has got to its second text.
    pub is_revealed: bool,
    /// The move that brought a slider to the step's goal. A key that is still held doesn't carry it past.
    arrival: Option<Action>,
    /// Whether the last key was such a one.
    pub is_stopping: bool,
    /// A script with its figures as they first stood. They are kept, as the words around them may not hold for others.
    settled: Option<(Script, Vec<String>)>,
    /// A deal waits for its chart.
    wants_deal: bool,
    pub aside: Aside,
}

pub struct Aside {
    pub work: Document,
    pub settings: Settings,
    pub view_state: ViewState,
}

impl LessonPlayer {
    pub fn step(&self) -> &Step {
        &self.lesson.steps[self.index]
    }

    pub fn script(&self) -> &Script {
        self.step().then.as_ref().filter(|_| self.is_revealed).unwrap_or(&self.step().say)
    }

    /// What Enter does now.
    pub fn prompt(&self) -> &'static str {
        match (&self.step().goal, &self.step().then) {
            (Some(_), _) if !self.is_revealed => "do it for me",
            (_, Some(_)) if !self.is_revealed => "show the answer",
            _ if self.index + 1 == self.lesson.steps.len() => "finish",
            _ => "next",
        }
    }
}

impl App {
    fn scratch_work(&self, input: Input) -> Document {
        Document::new(Pending::Prompt(input), Arithmetic::default(), self.work.origin.clone())
    }

    pub fn start_lesson(&mut self, lesson: Lesson) {
        self.leave_lesson();
        let scratch = self.scratch_work(Input::default());
        let aside = Aside {
            work: std::mem::replace(&mut self.work, scratch),
            settings: self.settings(),
            view_state: self.view_state(),
        };
        self.tour = Some(LessonPlayer {
            lesson,
            index: 0,
            is_revealed: false,
            arrival: None,
            is_stopping: false,
            settled: None,
            wants_deal: false,
            aside,
        });
        self.enter_step(0);
    }

    fn leave_lesson(&mut self) {
        if let Some(LessonPlayer { aside, .. }) = self.tour.take() {
            (self.work, self.setup.settings) = (aside.work, aside.settings);
            self.clear_stage(aside.view_state);
        }
    }

    fn clear_stage(&mut self, view_state: ViewState) {
        self.halt();
        (self.look, self.growing) = (Look::default(), None);
        self.set_view_state(view_state);
        self.chart.iter_mut().for_each(|chart| chart.deal(false));
    }

    /// Rebuilds the scene from the first step on, so that the words fit whatever the learner did meanwhile.
    fn enter_step(&mut self, index: usize) {
        let Some(tour) = &mut self.tour else { return };
        (tour.index, tour.is_revealed, tour.arrival, tour.settled) = (index, false, None, None);
        let earlier =
            tour.lesson.steps[..index].iter().flat_map(|step| [Some(&step.set), step.goal.as_ref()]).flatten();
        let scenes: Vec<Scene> = earlier.chain([&tour.step().set]).cloned().collect();
        let (seed, server_seed) = (tour.aside.settings.seed, tour.aside.view_state.lab.server_seed);
        self.setup.settings = Settings { seed, ..Settings::default() };
        self.work = self.scratch_work(scenes.iter().rev().find_map(Scene::input).unwrap_or_default());
        self.clear_stage(ViewState {
            lab: Arithmetic { server_seed, ..Arithmetic::default() },
            ..ViewState::default()
        });
        scenes.iter().for_each(|scene| self.set_scene(scene));
        scenes.last().into_iter().for_each(|scene| self.play_scene(scene));
        self.chart = None;
    }

    /// The part of a scene that lasts.
    fn set_scene(&mut self, scene: &Scene) {
        let (settings, lab) = (&mut self.setup.settings, &mut self.setup.arithmetic);
        scene.stages().for_each(|(stage, value)| settings.sampling.set(stage, value));
        settings.sampling.order = scene.order.unwrap_or(settings.sampling.order);
        settings.seed = scene.seed.unwrap_or(settings.seed);
        lab.server_seed = scene.server_seed.unwrap_or(lab.server_seed);
        lab.precision = scene.precision.unwrap_or(lab.precision);
        lab.busy = scene.busy.unwrap_or(lab.busy);
        lab.noise = scene.noise.unwrap_or(lab.noise);
        self.screen = scene.view.unwrap_or(self.screen);
        self.experiments.ladder = scene.ladder.unwrap_or(self.experiments.ladder);
        self.look.curves = scene.curves.or(self.look.curves);
    }

    /// The part of a scene that belongs to one step.
    fn play_scene(&mut self, scene: &Scene) {
        for _ in self.drawn() + self.intents.len()..usize::from(scene.draws.unwrap_or(0)) {
            self.intents.push_back(Move::Draw);
        }
        self.tour.iter_mut().for_each(|tour| tour.wants_deal = scene.deal == Some(true));
    }

    fn drawn(&self) -> usize {
        self.work.position().saturating_sub(self.work.tree[self.work.prompt_end()].depth)
    }

    fn meets(&self, goal: &Scene) -> bool {
        fn is<T: PartialEq>(wanted: Option<T>, now: T) -> bool {
            wanted.is_none_or(|wanted| wanted == now)
        }
        let (Settings { sampling, seed, .. }, lab) = (self.settings(), self.setup.arithmetic);
        let is_prompt = |input: Input| {
            let read = input.read(self.model_info().map(|info| &info.tokenizer), self.work.source().arithmetic);
            read.is_some_and(|read| read.is_ok_and(|(prompt, _)| prompt == self.work.prompt()))
        };
        goal.stages().all(|(stage, value)| sampling.get(stage) == value)
            && (is(goal.order, sampling.order) && is(goal.seed, seed) && is(goal.view, self.screen))
            && (is(goal.server_seed, lab.server_seed)
                && is(goal.precision, lab.precision)
                && is(goal.busy, lab.busy)
                && is(goal.noise, lab.noise))
            && (is(goal.ladder, self.experiments.ladder) && is(goal.curves, super::widgets::curves::are_shown(self)))
            && is(goal.deal, self.chart.as_ref().is_some_and(|chart| !chart.dealt.is_empty()))
            && goal.draws.is_none_or(|draws| self.drawn() >= draws.into())
            && goal.input().is_none_or(is_prompt)
    }

    pub(super) fn sync_tour(&mut self) {
        if let (Some(tour), Some(chart)) = (&mut self.tour, &mut self.chart)
            && self.intents.is_empty()
            && std::mem::take(&mut tour.wants_deal)
        {
            chart.deal(true);
        }
        let is_met = self
            .tour
            .as_ref()
            .is_some_and(|tour| !tour.is_revealed && tour.step().goal.as_ref().is_some_and(|goal| self.meets(goal)));
        self.tour.iter_mut().for_each(|tour| tour.is_revealed |= is_met);
    }

    /// Each part of the lesson's present text; `None` for a figure that isn't computed.
    pub(super) fn words(&self, tour: &LessonPlayer) -> Vec<Option<String>> {
        let spell = |part: &Part| match part {
            Part::Words(words) => Some(words.clone()),
            Part::Figure(figure) => self.figure(*figure),
        };
        match &tour.settled {
            Some((script, words)) if script == tour.script() => words.iter().cloned().map(Some).collect(),
            _ => tour.script().0.iter().map(spell).collect(),
        }
    }

    pub(super) fn settle_words(&mut self) {
        let is_still = self.intents.is_empty() && self.work.pending.is_none() && !self.is_editing();
        let words = self.tour.as_ref().filter(|_| is_still).and_then(|tour| self.words(tour).into_iter().collect());
        if let (Some(tour), Some(words)) = (&mut self.tour, words) {
            tour.settled = Some((tour.script().clone(), words));
        }
    }

    /// True if the lesson took the key.
    pub(super) fn tour_key(&mut self, key: KeyCode) -> bool {
        let has_failed = matches!(self.model, super::app::ModelState::Failed(_));
        let Some(tour) = &mut self.tour else { return false };
        let (index, step, action) = (tour.index, tour.step().clone(), keymap::action(self.screen, key));
        if let (Some(Action::Nudge(slider, _)), Some(goal)) = (action, &step.goal) {
            let is_there = match slider {
                Slider::Stage(stage) => {
                    goal.stages().any(|goal| goal == (stage, self.setup.settings.sampling.get(stage)))
                }
                Slider::Noise => goal.noise == Some(self.setup.arithmetic.noise),
                Slider::TieGap => false,
            };
            tour.is_stopping = is_there && tour.is_revealed && tour.arrival == action;
            tour.arrival = if tour.is_revealed { tour.arrival } else { action };
            return tour.is_stopping;
        }
        tour.is_stopping = false;
        match key {
            KeyCode::Enter if has_failed => return false,
            KeyCode::Enter if !tour.is_revealed && (step.goal.is_some() || step.then.is_some()) => {
                tour.is_revealed = true;
                let goal = step.goal.unwrap_or_default();
                goal.input().into_iter().for_each(|input| self.set_prompt(input));
                self.set_scene(&goal);
                self.play_scene(&goal);
            }
            KeyCode::Enter if index + 1 < tour.lesson.steps.len() => self.enter_step(index + 1),
            KeyCode::Backspace => self.enter_step(index.saturating_sub(1)),
            KeyCode::Enter | KeyCode::Esc => {
                self.leave_lesson();
                self.inform("Back at your own work. L opens the lessons, ? lists the keys.");
            }
            _ => return false,
        }
        true
    }
}
