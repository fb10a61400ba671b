//! The state of a lesson that is being played. The lesson drives the normal screens with a temporary exploration, and
//! the user's own work is stored until the lesson ends.

use anyhow::Result;

use super::figures;
use super::scenes::{drawn, meets, set_scene};
use crate::backend::ModelSpec;
use crate::exploration::{Pin, ViewState};
use crate::lesson::{Lesson, LessonStep, Part, Scene, Script, Topic, prompt_set};
use crate::limits;
use crate::sampling::Settings;
use crate::scorer::{Arithmetic, Input, Prefix};
use crate::session::action::Action;
use crate::session::screens::all::Screens;
use crate::session::slider::Slider;
use crate::session::workspace::desk::Look;
use crate::session::workspace::document::{Document, Pending};
use crate::session::workspace::moves::Move;
use crate::session::workspace::pending;
use crate::session::workspace::state::Workspace;
use crate::text::one_line;
use crate::view::chart::{Chart, RowNote};

pub struct LessonPlayer {
    pub lesson: Lesson,
    pub index: usize,
    /// Whether the answer to the lesson's current step has been revealed, or the learner has done what the step asks.
    /// The step then shows its follow-up wording (`then`) in place of its opening wording (`say`).
    pub is_revealed: bool,
    /// Whether the lesson is showing its closing recap, which follows the last step.
    pub is_at_recap: bool,
    /// The index of the highlighted choice in the current question, which Enter would pick. It is `None` while no
    /// choice is highlighted.
    pub highlighted: Option<usize>,
    /// For each step, the index of the choice that the learner last picked, or `None` if the learner has picked nothing
    /// there.
    picks: Vec<Option<usize>>,
    /// For each step, the answer that the learner has written.
    pub written: Vec<String>,
    /// A lesson can name a token for the learner to watch, and selects that token's row once on each chart. This is the
    /// text of the last chart on which it did so, which keeps the row from being selected again on the same chart.
    watched_after: Option<Prefix>,
    /// The last slider movement before the answer to the lesson's step was revealed. Repeats of this movement are
    /// ignored while the slider is at the value that the step asks for, so that a held key doesn't overshoot.
    arrival: Option<Action>,
    /// Whether the last key was ignored because the slider had already reached the value that the step asks for.
    pub is_stopping: bool,
    /// The wording of the lesson's step, and the strings that resulted when its placeholders, such as a token's chance,
    /// were first filled in. These strings stay fixed, because the sentences around a placeholder might be untrue of
    /// later values.
    settled: Option<(Script, Vec<String>)>,
    /// Whether the step has asked for a deal, which is a batch of 100 draws tallied on the chart, and is still waiting
    /// for the chart.
    wants_deal: bool,
    /// A length for the chart's axis that fits every bar during this lesson step, both at the starting settings and at
    /// the settings that the learner is asked to reach. It is `None` until the step has a chart.
    axis: Option<f64>,
    /// Whether each step starts in the detailed display, and not the plain one, even if the step doesn't ask for it.
    details: bool,
    /// The model to use for steps that don't name a model.
    pub model: ModelSpec,
    /// Whether the step has asked for a pinned chart that hasn't been added yet, because the chart's model is still
    /// loading.
    wants_pin: bool,
    pub aside: Aside,
}

pub struct Aside {
    pub document: Document,
    pub settings: Settings,
    pub view_state: ViewState,
    details: bool,
}

impl LessonPlayer {
    pub fn step(&self) -> &LessonStep {
        &self.lesson.steps[self.index]
    }

    pub fn script(&self) -> &Script {
        match &self.step().then {
            Some(then) if self.is_revealed => then,
            _ => &self.step().say,
        }
    }

    /// Whether the current step is a multiple-choice question that hasn't been answered yet. Meanwhile the learner
    /// can't change the text or the settings.
    pub fn is_asking(&self) -> bool {
        !self.is_revealed && !self.is_at_recap && !self.step().choices().is_empty()
    }

    /// Whether the current step is waiting for the learner to type a short answer. Meanwhile the keys go into that
    /// answer, and don't change the text or the settings.
    pub fn is_writing(&self) -> bool {
        !self.is_revealed && !self.is_at_recap && self.step().write
    }

    /// Appends `words` to the learner's written answer for this step, up to `limits::WRITTEN_ANSWER` characters in
    /// total.
    pub fn write(&mut self, words: &str) {
        let answer = &mut self.written[self.index];
        let room = limits::WRITTEN_ANSWER.saturating_sub(answer.chars().count());
        answer.extend(one_line(words).chars().take(room));
    }

    /// Whether the view must be hidden while the lesson's question is unanswered. A step with no `goal`, which is a
    /// change for the learner to make, asks about what is on screen now, so the view would give the answer away.
    pub fn covers_view(&self) -> bool {
        self.is_asking() && self.step().goal.is_none()
    }

    pub fn has_recap(&self) -> bool {
        let lesson = &self.lesson;
        !lesson.recap.is_empty() || lesson.next().is_some() || lesson.steps.iter().any(|step| step.answer().is_some())
    }

    /// Returns the footer's short description of what the Enter key does at this point of the lesson.
    pub fn next_words(&self) -> &'static str {
        match (&self.step().goal, &self.step().then) {
            _ if self.is_at_recap && self.lesson.next().is_some() => "next lesson",
            _ if self.is_at_recap => "finish",
            _ if !self.is_revealed && (self.step().write || self.step().own_text) => "done",
            (Some(_), _) if !self.is_revealed => "do it for me",
            (_, Some(_)) if !self.is_revealed => "show the answer",
            _ if self.index + 1 == self.lesson.steps.len() && !self.has_recap() => "finish",
            _ => "next",
        }
    }

    pub fn start(lesson: Lesson, step: usize, details: bool, workspace: &mut Workspace, screens: &mut Screens) -> Self {
        let view_state = screens.view_state(workspace);
        let model = workspace.model().clone();
        let scratch = Document::new(Pending::Prompt(Input::default()), Arithmetic::default(), &model);
        let document = std::mem::replace(&mut workspace.document, scratch);
        let mut player = Self {
            picks: vec![None; lesson.steps.len()],
            written: vec![String::new(); lesson.steps.len()],
            lesson,
            is_at_recap: false,
            highlighted: None,
            watched_after: None,
            index: 0,
            is_revealed: false,
            arrival: None,
            is_stopping: false,
            settled: None,
            wants_deal: false,
            axis: None,
            details,
            model,
            wants_pin: false,
            aside: Aside {
                document,
                settings: workspace.settings().clone(),
                view_state,
                details: workspace.desk.details,
            },
        };
        player.enter_step(step.min(player.lesson.steps.len() - 1), workspace, screens);
        player
    }

    pub fn leave(self, workspace: &mut Workspace, screens: &mut Screens) {
        workspace.document = self.aside.document;
        workspace.controls.settings = self.aside.settings;
        workspace.desk.details = self.aside.details;
        reset_screens(workspace, screens, &self.aside.view_state);
    }

    /// Starts the lesson's step at `index`. It resets the screens and replays every earlier step, with both its scene
    /// and the change that it asked the learner to make. The screen then matches this step's wording whatever the
    /// learner has changed.
    pub fn enter_step(&mut self, index: usize, workspace: &mut Workspace, screens: &mut Screens) {
        self.index = index;
        self.is_revealed = false;
        (self.is_at_recap, self.highlighted, self.watched_after) = (false, None, None);
        self.picks[index] = None;
        self.arrival = None;
        self.settled = None;
        self.axis = None;
        workspace.desk.details = self.details;
        self.wants_pin = self.step().set.pin.is_some();
        let Topic { input, model } = self.topic(None);
        let lab = Arithmetic { server_seed: self.aside.view_state.lab.server_seed, ..Arithmetic::default() };
        workspace.controls.settings = Settings { seed: self.aside.settings.seed, ..Settings::default() };
        workspace.document =
            Document::new(Pending::Prompt(input), Arithmetic::default(), model.as_ref().unwrap_or(&self.model));
        reset_screens(workspace, screens, &ViewState { lab, ..ViewState::default() });
        for scene in self.scenes() {
            set_scene(scene, workspace, screens);
        }
        if let Some(set) = prompt_set(&self.scenes().collect::<Vec<_>>()).and_then(|set| workspace.attempt(set)) {
            screens.audit.show(set.into());
        }
        self.play_scene(&self.step().set.clone(), workspace);
        // If the lesson's step asks the learner to set a stage that has no slider by default, give the stage a slider
        // and focus that slider.
        for (stage, value) in self.step().goal.iter().flat_map(Scene::stages).filter(|(stage, _)| !stage.is_basic()) {
            workspace.last_on.set(stage, value);
            workspace.desk.focus = Slider::Stage(stage);
        }
        workspace.charts.live = None;
        workspace.charts.earlier = None;
        workspace.draft = None;
        if self.step().own_text {
            pending::open_editor(workspace, &self.topic(None).input);
        }
    }

    /// Returns, in order, the changes to the screen that lead to the start of the lesson's current step. These are each
    /// earlier step's scene and the change that it asked the learner to make, and then this step's scene.
    fn scenes(&self) -> impl Iterator<Item = &Scene> {
        let earlier = self.lesson.steps[..self.index].iter().flat_map(|step| [&step.set].into_iter().chain(&step.goal));
        earlier.chain([&self.step().set])
    }

    /// Returns the prompt and the model that the lesson's current step uses. `last` is an optional further scene to
    /// apply on top, such as that of a pinned chart, and any prompt or model that it sets takes precedence.
    fn topic(&self, last: Option<&Scene>) -> Topic {
        Topic::of(&self.scenes().chain(last).collect::<Vec<_>>())
    }

    /// Builds the pinned chart's text and settings that the current step asks for. Returns `None` if the step pins no
    /// chart, or while that chart's model is loading.
    fn pin(&self, workspace: &Workspace) -> Option<Result<Pin>> {
        let scene = self.step().set.pin.as_deref()?;
        let Topic { input, model } = self.topic(Some(scene));
        let info = workspace.models.info(model.as_ref().unwrap_or(&self.model));
        let sampling = scene.over(workspace.sampling().clone());
        Some(input.read(info, Arithmetic::default())?.map(|(prefix, _)| Pin { prefix, sampling }))
    }

    /// Applies those parts of a lesson's scene that last for one step only, such as drawing tokens and hiding the
    /// chart. `set_scene` applies the parts that carry over to later steps.
    fn play_scene(&mut self, scene: &Scene, workspace: &mut Workspace) {
        for _ in drawn(workspace) + workspace.moves.waiting.len()..usize::from(scene.draws.unwrap_or(0)) {
            workspace.moves.waiting.push_back(Move::Draw);
        }
        self.wants_deal = scene.deal == Some(true);
        workspace.look.shows_next_draw |= self.wants_deal || scene.strip == Some(true);
        let look = &mut workspace.look;
        look.hides_chart = scene.chart.map_or(look.hides_chart, |is_shown| !is_shown);
        for (is_shown, note) in
            [(scene.scores, RowNote::Score), (scene.totals, RowNote::Total), (scene.steps, RowNote::Steps)]
        {
            look.row_note = is_shown.map_or(look.row_note, |is_shown| is_shown.then_some(note));
        }
        workspace.look.shows_routers |= scene.routers == Some(true);
    }

    /// Brings the lesson up to date after every change to the explorer's state. It adds any pinned chart or batch of
    /// draws that the step was waiting to make, and checks whether the learner has done what the step asks.
    pub fn update(&mut self, workspace: &mut Workspace, screens: &Screens) {
        if self.wants_pin
            && let Some(pin) = self.pin(workspace)
        {
            self.wants_pin = false;
            let pin = workspace.attempt(pin);
            workspace.document.edit_pins().extend(pin);
        }
        if let Some(chart) = &mut workspace.charts.live
            && workspace.moves.waiting.is_empty()
            && std::mem::take(&mut self.wants_deal)
        {
            chart.deal(true);
        }
        if let Some(chart) = &mut workspace.charts.live
            && workspace.moves.waiting.is_empty()
        {
            let goal = self.lesson.steps[self.index].goal.as_ref();
            chart.axis = chart.axis.max(*self.axis.get_or_insert_with(|| axis_for(chart, goal)));
        }
        self.select_watched(workspace);
        if !self.is_revealed && self.step().own_text {
            self.is_revealed = workspace.draft.is_none() && !self.step().write;
        } else if !self.is_revealed && !self.is_asking() && !self.is_writing() {
            self.is_revealed =
                self.step().goal.as_ref().is_some_and(|goal| meets(goal, &self.topic(Some(goal)), workspace, screens));
        }
    }

    /// Selects the chart's row for the token that the lesson asks the learner to watch. This happens only once for each
    /// chart, so that the arrow keys can still move the selection.
    fn select_watched(&mut self, workspace: &mut Workspace) {
        let token = workspace.watched_token();
        let Some(chart) =
            workspace.charts.live.as_mut().filter(|chart| self.watched_after.as_ref() != Some(&chart.prefix))
        else {
            return;
        };
        let Some(text) = &workspace.look.watched else { return };
        self.watched_after = Some(chart.prefix.clone());
        match token {
            Some(token) => chart.selected = chart.distribution.rank_of(token),
            None => workspace.complain(format!("this lesson watches “{text}”, which isn't one token of this model")),
        }
    }

    /// Returns the current wording of the lesson's step, split into fixed words and the values that fill its
    /// placeholders, such as a token's chance. An item is `None` if its value hasn't been computed yet.
    pub fn words(&self, workspace: &Workspace, screens: &Screens) -> Vec<Option<String>> {
        let spell = |part: &Part| match part {
            Part::Words(words) => Some(words.clone()),
            Part::Figure(figure) => figures::spell(*figure, workspace, screens.get(workspace.desk.screen)),
        };
        match &self.settled {
            Some((script, words)) if script == self.script() => words.iter().cloned().map(Some).collect(),
            _ => self.script().0.iter().map(spell).collect(),
        }
    }

    pub fn settle_words(&mut self, workspace: &Workspace, screens: &Screens) {
        let is_still =
            workspace.moves.waiting.is_empty() && workspace.document.pending().is_none() && workspace.draft.is_none();
        if is_still && let Some(words) = self.words(workspace, screens).into_iter().collect() {
            self.settled = Some((self.script().clone(), words));
        }
    }

    /// Reveals the answer to the lesson's current step. It makes any change that the step asked the learner to make,
    /// such as moving a slider, and switches to the step's follow-up wording.
    pub fn reveal(&mut self, workspace: &mut Workspace, screens: &mut Screens) {
        self.is_revealed = true;
        let goal = self.step().goal.clone().unwrap_or_default();
        if goal.changes_topic() {
            let Topic { input, model } = self.topic(Some(&goal));
            pending::set_prompt_for(workspace, input, model.as_ref().unwrap_or(&self.model));
        }
        set_scene(&goal, workspace, screens);
        self.play_scene(&goal, workspace);
    }

    pub fn pick(&mut self, choice: usize, workspace: &mut Workspace, screens: &mut Screens) {
        if self.is_asking() && choice < self.step().choices().len() {
            self.picks[self.index] = Some(choice);
            self.reveal(workspace, screens);
        }
    }

    /// Returns the line of feedback on the learner's answer, with a flag that is false only for a wrong choice. Returns
    /// `None` until the lesson has revealed the step's answer, or if there is nothing to say.
    pub fn feedback(&self) -> Option<(String, bool)> {
        let step = self.step();
        let picked = self.picks[self.index].map(|pick| &step.choices()[pick]);
        Some(match (picked, step.answer().map(|answer| &step.choices()[answer])) {
            _ if !self.is_revealed => return None,
            _ if !self.written[self.index].trim().is_empty() => {
                (format!("You wrote: “{}”", self.written[self.index].trim()), true)
            }
            (Some(picked), Some(right)) if picked == right => (format!("✓ {right}."), true),
            (Some(_), Some(right)) => (format!("✗ The right answer: {right}."), false),
            (None, Some(right)) => (format!("{right}."), true),
            (picked, None) => (format!("Your guess: {}.", picked?), true),
        })
    }

    /// Returns how many questions the learner got right, and how many the learner answered. Only questions that have a
    /// right choice are counted.
    pub fn score(&self) -> (usize, usize) {
        let judged =
            self.lesson.steps.iter().zip(&self.picks).filter_map(|(step, pick)| Some(step.answer()? == (*pick)?));
        (judged.clone().filter(|&is_right| is_right).count(), judged.count())
    }
}

fn axis_for(chart: &Chart, goal: Option<&Scene>) -> f64 {
    let mut at_goal = chart.clone();
    if let Some(goal) = goal {
        at_goal.follow(&chart.settings.with(goal.over(chart.settings.sampling.clone())), false);
    }
    chart.fitted_axis().max(at_goal.fitted_axis())
}

fn reset_screens(workspace: &mut Workspace, screens: &mut Screens, view_state: &ViewState) {
    workspace.moves.stop();
    workspace.look = Look::default();
    workspace.moves.continued.clear();
    workspace.charts.last_draw = None;
    screens.restore(workspace, view_state);
    if let Some(chart) = &mut workspace.charts.live {
        chart.deal(false);
    }
}

impl LessonPlayer {
    /// Advances the lesson: reveals the current step's answer, or else goes to the next step or the recap. Returns
    /// false at the end of the lesson. The answer to a question is revealed without recording a choice, which suits a
    /// class that has voted by a show of hands.
    pub fn go_on(&mut self, workspace: &mut Workspace, screens: &mut Screens) -> bool {
        if !self.is_revealed && self.step().has_reveal() {
            self.reveal(workspace, screens);
        } else if self.index + 1 < self.lesson.steps.len() {
            self.enter_step(self.index + 1, workspace, screens);
        } else if self.has_recap() && !self.is_at_recap {
            self.is_at_recap = true;
        } else {
            return false;
        }
        true
    }

    /// Returns true if this action should be ignored, because it repeats the key that has just brought a slider to the
    /// value that the lesson's step asks for. This keeps a held key from moving the slider past that value.
    pub fn stops_slider(&mut self, action: Option<Action>, workspace: &Workspace) -> bool {
        let (Some(Action::Nudge(slider, _)), Some(goal)) = (action, &self.step().goal) else { return false };
        let is_there = match slider {
            Slider::Stage(stage) => goal.stages().any(|goal| goal == (stage, workspace.sampling().get(stage))),
            Slider::Noise => goal.noise == Some(workspace.controls.lab.noise),
            Slider::Bias(_) | Slider::Window | Slider::TieGap => false,
        };
        if !self.is_revealed {
            self.arrival = action;
        }
        is_there && self.is_revealed && self.arrival == action
    }
}
