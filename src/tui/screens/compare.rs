//! Screen 3: a race of the greedy run and sampled ones, or a sweep over one setting.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::experiment::{self, RunList};
use super::screen::Screen;
use super::{lanes, status};
use crate::analysis::beam::BeamSearch;
use crate::analysis::compare::{self, Comparison, Lineup};
use crate::analysis::given::Given;
use crate::analysis::runs::{Run, Runs};
use crate::analysis::sweep::{Sweep, Swept};
use crate::analysis::ties::Departures;
use crate::drawing::Drawing;
use crate::exploration::{Experiment, RaceOptions, ScreenId, SweepPlan, ViewState};
use crate::lesson::Figure;
use crate::report::compare::{nearest_to_yours, summary, sureness};
use crate::report::{self, Report, Request};
use crate::sampling::{Settings, Stage};
use crate::scorer::Prefix;
use crate::text::format::{self, count, counted, percent};
use crate::text::one_line;
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::runs;
use crate::tui::widgets::sweep::SweepView;
use crate::tui::widgets::theme::Theme;
use crate::tui::workspace::state::Workspace;

const RACE: TaskSlot<Comparison> = TaskSlot::new("compare", Priority::Experiment).stoppable();
const SWEEP: TaskSlot<Sweep> = TaskSlot::new("sweep", Priority::LookAhead).stoppable();
/// The top-k of GPT-2's published samples. Without a cut, one draw from the far tail spoils most samples of a small model.
const FAIR_TOP_K: f64 = 40.0;
/// Fewer runs at each value would give a ragged plot.
const LEAST_SWEEP_RUNS: usize = 5;

pub struct Compare {
    list: RunList,
    /// One seed at several temperatures, in place of several seeds.
    pub ladder: bool,
    pub options: RaceOptions,
}

impl Compare {
    pub fn new(saved: &ViewState) -> Self {
        Self { list: RunList::new(saved.compare), ladder: saved.ladder, options: saved.race.clone() }
    }

    pub fn set_sweep(&mut self, swept: Option<Swept>) {
        self.options.sweep = swept.map(|of| SweepPlan { of, runs: self.list.size.runs.max(LEAST_SWEEP_RUNS) });
    }

    pub fn swept(&self) -> Option<Swept> {
        self.options.sweep.map(|plan| plan.of)
    }

    fn lineup(&self) -> Lineup {
        if self.ladder { Lineup::Ladder } else { Lineup::Seeds(self.list.size.runs) }
    }

    /// The first run that gets a row: the ladder's first rung repeats the greedy run.
    fn first_row(&self) -> usize {
        usize::from(self.ladder)
    }

    fn adds_top_k(&self, workspace: &Workspace) -> bool {
        let sampling = workspace.sampling();
        let has_filter = sampling.active().any(|stage| stage != Stage::Temperature && !stage.adjusts());
        let capabilities = workspace.capabilities();
        let is_local_model = capabilities.scores_every_token && capabilities.reads_text;
        self.options.cuts_tail && is_local_model && !has_filter && !self.ladder && self.options.sweep.is_none()
    }

    fn beam(&self, workspace: &Workspace) -> Option<Result<BeamSearch>> {
        let search = BeamSearch::new(
            &workspace.shown_prompt(),
            workspace.settings(),
            self.options.beams?,
            self.list.size.length,
        );
        Some(BeamSearch::check(workspace.capabilities()).map(|()| search).map_err(anyhow::Error::msg))
    }

    /// `None` without a text, or while the model loads.
    pub fn given(text: Option<&str>, workspace: &Workspace) -> Option<Result<Given>> {
        let text = text?;
        match Given::check(workspace.capabilities()) {
            Ok(()) => Some(Given::typed(&workspace.shown_prompt(), text, workspace.model_info()?)),
            Err(why) => Some(Err(anyhow::Error::msg(why))),
        }
    }

    fn yours(&self, workspace: &Workspace) -> Option<Result<Given>> {
        Self::given(self.options.yours.as_deref(), workspace)
    }

    fn comparison(&self, workspace: &Workspace) -> Comparison {
        let prompt = workspace.shown_prompt();
        Comparison {
            runs: Runs::new(compare::plan(&prompt, &self.settings(workspace), self.lineup(), self.list.size.length)),
            beam: self.beam(workspace).and_then(Result::ok),
            yours: self.yours(workspace).and_then(Result::ok),
        }
    }

    fn sweep(&self, workspace: &Workspace, plan: SweepPlan) -> Sweep {
        Sweep::new(&workspace.shown_prompt(), workspace.settings(), plan.of, plan.runs, self.list.size.length)
    }

    fn draw_sweep(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect, plan: SweepPlan) {
        let title = format!("{} at each {}", counted(plan.runs, "sampled run"), plan.of.stage().name());
        let mut area = canvas.panel(area, &title).inside;
        runs::prompt(canvas, area.take_top(2), &workspace.shown_prompt(), &workspace.spelling());
        sweep_view(workspace, plan).draw(canvas, area.skip_columns(1));
    }

    fn conclusion(&self, workspace: &Workspace) -> Option<String> {
        if let Some(sweep) = workspace.tasks.finished(SWEEP).filter(|_| self.options.sweep.is_some()) {
            let nearest = own_run(workspace).and_then(|yours| nearest_to_yours(sweep, yours));
            let meaning = "Repetition is the share of three-token phrases that came before. The less likely the model found a token, the greater its surprise.";
            return Some(nearest.unwrap_or(meaning.into()));
        }
        let comparison = workspace.tasks.finished(RACE)?;
        let (greedy, sampled) = comparison.runs.runs.split_first()?;
        let is_simple = !workspace.details && !self.ladder && sampled.iter().all(|run| run.why_no_answer().is_none());
        Some(sureness(comparison).filter(|_| is_simple).unwrap_or_else(|| summary(greedy, sampled)))
    }
}

fn sweep_view(workspace: &Workspace, plan: SweepPlan) -> SweepView<'_> {
    SweepView {
        swept: plan.of,
        points: workspace.tasks.latest(SWEEP).map(Sweep::points).unwrap_or_default(),
        yours: own_run(workspace),
        now: workspace.sampling().get(plan.of.stage()),
    }
}

/// The user's text, once it is scored.
fn own_run(workspace: &Workspace) -> Option<&Run> {
    workspace.tasks.latest(RACE)?.yours.as_ref().map(|yours| &yours.run).filter(|run| run.stop.is_some())
}

impl Screen for Compare {
    fn id(&self) -> ScreenId {
        ScreenId::Compare
    }

    fn bindings(&self) -> Vec<Binding> {
        let yours = bind([(Char('y'), Action::Yours)], "yours", "yours: type how you would go on");
        let ladder = bind([(Char('l'), Action::Ladder)], "ladder", "seeds or a ladder of T");
        [yours, ladder].into_iter().chain(experiment::size_keys()).collect()
    }

    fn handle(&mut self, action: Action, _workspace: &mut Workspace) {
        match action {
            Action::Ladder => {
                self.ladder ^= true;
                self.set_sweep(None);
            }
            Action::Sweep(swept) => self.set_sweep(Some(swept).filter(|&swept| self.swept() != Some(swept))),
            Action::CutTail => self.options.cuts_tail ^= true,
            _ => {
                self.list.resize(action);
                self.set_sweep(self.swept());
            }
        }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Select(1), Open, Yours, Reseed, Runs(true), Ladder, Length(true), Greedy, Edit]
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        let comparison = self.comparison(workspace);
        // One Enter sends both.
        let may_send = workspace.may_send;
        if may_send && workspace.tasks.status(RACE.id) != Some(&Status::Done) {
            workspace.tasks.forget(RACE.id);
        }
        workspace.want_experiment(RACE, comparison);
        if let Some(plan) = self.options.sweep {
            workspace.may_send = may_send;
            workspace.want_experiment(SWEEP, self.sweep(workspace, plan));
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        experiment::keep_running(workspace, RACE.id);
        if self.options.sweep.is_some() {
            experiment::keep_running(workspace, SWEEP.id);
        }
        if let Some(asked) = experiment::asked(workspace, &self.settings(workspace), self.list.size) {
            experiment::keep_replies(workspace, RACE, self.comparison(workspace), asked.with_ladder(self.ladder));
        }
        if let Some(plan) = self.options.sweep
            && let Some(asked) =
                experiment::asked(workspace, workspace.settings(), Experiment { runs: plan.runs, ..self.list.size })
        {
            experiment::keep_replies(workspace, SWEEP, self.sweep(workspace, plan), asked.sweeping(plan.of));
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
        if let Some(plan) = self.options.sweep {
            return self.draw_sweep(canvas, workspace, area, plan);
        }
        let title = if self.ladder { "The same draws up a ladder of temperatures" } else { "Greedy against sampled" };
        let mut panel = canvas.panel(area, title);
        if !self.ladder {
            let sampling = workspace.mask.apply(&self.settings(workspace).sampling.to_string());
            canvas.label_right(panel.top, &format!("sampled at {sampling}"), canvas.theme.dim);
        }
        let top = panel.inside.take_top(if area.lines() > 28 { 2 } else { 1 });
        runs::prompt(canvas, top, &workspace.shown_prompt(), &workspace.spelling());
        if let Some(comparison) = workspace.tasks.latest(RACE) {
            lanes::draw(canvas, panel, workspace, comparison, self.lineup(), &self.list);
        }
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let prompt = workspace.shown_prompt();
        let (bodies, note) = match self.options.sweep {
            Some(plan) => {
                let view = Some(sweep_view(workspace, plan)).filter(|view| !view.points.is_empty())?;
                let note = format!("means of {} at each {}", counted(plan.runs, "sampled run"), plan.of.stage().name());
                (vec![drawings::runs::sweep(&view)], note)
            }
            None => {
                let spelling = workspace.spelling().after(&prompt.ids);
                let note = "a bar is the model's own chance for the token that was written · ↻ it repeats itself";
                (drawings::runs::race(workspace.tasks.finished(RACE)?, self.lineup(), &spelling), note.into())
            }
        };
        Some(Drawing { text: drawings::text::prompt(&prompt, &workspace.spelling()), bodies, notes: vec![note] })
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let refusal = self.beam(workspace).and_then(Result::err).or_else(|| self.yours(workspace)?.err());
        match refusal {
            Some(why) => Flow::of(one_line(&format!("A row is left out: {why}.")), theme.error),
            None => {
                let status = workspace.tasks.status(self.main_task());
                status::sentence(status, theme, status::running, || self.conclusion(workspace))
            }
        }
    }

    fn report(&self, workspace: &Workspace, mut request: Request) -> Option<Result<Report>> {
        let comparison = workspace.tasks.finished(RACE)?;
        let sweep = match self.options.sweep {
            Some(_) => Some(workspace.tasks.latest(SWEEP).filter(|_| !workspace.tasks.is_running(SWEEP.id))?),
            None => None,
        };
        request.setup.settings = self.settings(workspace);
        Some(report::compare::report(&request, comparison, sweep, self.lineup(), comparison.runs.runs[0].length))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        self.list.select(by, workspace.tasks.latest(RACE).map_or(1, |comparison| comparison.rows().count()));
        self.list.selected = self.list.selected.max(self.first_row());
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(comparison) = workspace.tasks.latest(RACE).filter(|_| self.options.sweep.is_none()) else { return };
        let Some(run) = comparison.rows().take(self.list.selected + 1).last().cloned() else { return };
        let greedy = comparison.runs.runs[0].clone();
        experiment::open_run(workspace, &run, &greedy);
    }

    fn select_run(&mut self, row: usize) {
        self.list.selected = row;
    }

    fn main_task(&self) -> SlotId {
        if self.options.sweep.is_some() { SWEEP.id } else { RACE.id }
    }

    fn shows_cursor(&self) -> bool {
        false
    }

    fn settings(&self, workspace: &Workspace) -> Settings {
        let mut settings = workspace.settings().clone();
        if self.adds_top_k(workspace) {
            settings.sampling.set(Stage::TopK, FAIR_TOP_K);
        }
        settings
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let comparison = workspace.tasks.finished(RACE)?;
        let (greedy, sampled) = comparison.runs.runs.split_first()?;
        match figure {
            Figure::GreedyMean => Some(percent(compare::mean_chance([greedy]))),
            Figure::SampledMean => Some(percent(compare::mean_chance(sampled))),
            Figure::BeamMean => Some(percent(compare::mean_chance([&comparison.beam.as_ref()?.best()?.run]))),
            Figure::Runs => Some(count(sampled.len())),
            Figure::Distinct => Some(count(compare::distinct(sampled))),
            Figure::GreedyChance => Some(format::chance(Departures::of(greedy)?.log_stays)),
            Figure::GreedyRepetition => Some(percent(compare::repetition(&greedy.ids()))),
            _ => None,
        }
    }

    fn store(&self, saved: &mut ViewState) {
        saved.compare = self.list.size;
        saved.ladder = self.ladder;
        saved.race = self.options.clone();
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self::new(saved);
    }
}
