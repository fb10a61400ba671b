//! The Compare screen (tab 3). It shows the greedy run beside several sampled runs, or a sweep, which plots how the
//! runs change over the values of one setting.

use anyhow::Result;

use super::experiment::{self, RunList};
use super::screen::{Conditions, Screen};
use super::status;
use crate::analysis::beam::BeamSearch;
use crate::analysis::compare::{self, Comparison, Lineup};
use crate::analysis::given::Given;
use crate::analysis::runs::{Run, Runs};
use crate::analysis::sweep::{Sweep, Swept};
use crate::analysis::ties::Departures;
use crate::exploration::{Experiment, RaceOptions, SweepPlan, ViewState};
use crate::lesson::Figure;
use crate::report::{self, Report, Request};
use crate::sampling::{Settings, Stage};
use crate::scorer::Prefix;
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::{Status, TaskSlot};
use crate::session::workspace::state::Workspace;
use crate::text::format::{self, count, percent};
use crate::text::one_line;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::grid::Block;
use crate::view::race::RaceView;
use crate::view::race_words::{nearest_to_yours, summary, sureness};
use crate::view::remark::{Remark, Tone};
use crate::view::sweep::SweepView;
use crate::view::text::Lead;

const RACE: TaskSlot<Comparison> = TaskSlot::new("compare", Priority::Experiment).stoppable();
const SWEEP: TaskSlot<Sweep> = TaskSlot::new("sweep", Priority::LookAhead).stoppable();
/// The top-k that Compare applies by default when the user has set no filter. GPT-2's published samples used the same
/// value. Without a filter, a single draw of a very unlikely token spoils most samples from a small model.
const FAIR_TOP_K: f64 = 40.0;
/// The fewest runs that a sweep makes at each value of its setting. With fewer runs, the plot would be too noisy.
const LEAST_SWEEP_RUNS: usize = 5;

pub struct Compare {
    list: RunList,
    /// Whether the sampled runs use one seed at several temperatures. Otherwise they use several seeds at one
    /// temperature.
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

    /// Returns the settings for the sampled runs: the user's settings, with top-k set to `FAIR_TOP_K` if Compare adds
    /// its default filter.
    pub fn settings(&self, workspace: &Workspace) -> Settings {
        let mut settings = workspace.settings().clone();
        if self.adds_top_k(workspace) {
            settings.sampling.set(Stage::TopK, FAIR_TOP_K);
        }
        settings
    }

    pub fn selected(&self) -> usize {
        self.list.selected
    }

    /// Returns the view that lists the Compare screen's runs, with the tokens generated so far. Returns `None` before
    /// the first results arrive.
    pub fn race_view(&self, workspace: &Workspace, with_details: bool) -> Option<RaceView> {
        let comparison = workspace.tasks.latest(RACE)?;
        let spelling = workspace.spelling().after(&comparison.runs.runs[0].start.ids);
        Some(RaceView::of(comparison, self.lineup(), &spelling, with_details))
    }

    /// Returns the plot of the runs over one setting's values, with the results so far. Returns `None` if the screen is
    /// listing individual runs instead.
    pub fn sweep_view(&self, workspace: &Workspace) -> Option<SweepView> {
        let SweepPlan { of, runs } = self.options.sweep?;
        let points = workspace.tasks.latest(SWEEP).map(Sweep::points).unwrap_or_default();
        Some(SweepView::of(of, runs, &points, own_run(workspace), workspace.sampling().get(of.stage())))
    }

    fn lineup(&self) -> Lineup {
        if self.ladder { Lineup::Ladder } else { Lineup::Seeds(self.list.size.runs) }
    }

    /// Returns the index of the first run that the Compare screen lists. In a ladder of rising temperatures, the run at
    /// the lowest temperature equals the greedy run, so the greedy run at index 0 is skipped.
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

    /// Makes the background job that scores `text`, a continuation of the prompt that the user has written. Returns
    /// `None` if `text` is `None`, or while the model is loading.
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

    fn conclusion(&self, workspace: &Workspace) -> Option<String> {
        if self.options.sweep.is_some()
            && let Some(sweep) = workspace.tasks.finished(SWEEP)
        {
            let nearest = own_run(workspace).and_then(|yours| nearest_to_yours(sweep, yours));
            let meaning = "Repetition is the share of three-token phrases that came before. The less likely the model found a token, the greater its surprise.";
            return Some(nearest.unwrap_or(meaning.into()));
        }
        let comparison = workspace.tasks.finished(RACE)?;
        let (greedy, sampled) = comparison.runs.runs.split_first()?;
        let is_simple =
            !workspace.desk.details && !self.ladder && sampled.iter().all(|run| run.why_no_answer().is_none());
        if is_simple && let Some(words) = sureness(comparison) {
            return Some(words);
        }
        Some(summary(greedy, sampled))
    }
}

/// Returns the continuation that the user wrote, as a run, once the model has finished scoring it.
fn own_run(workspace: &Workspace) -> Option<&Run> {
    workspace.tasks.latest(RACE)?.yours.as_ref().map(|yours| &yours.run).filter(|run| run.stop.is_some())
}

impl Screen for Compare {
    fn act(&mut self, action: Action, _workspace: &mut Workspace) {
        match action {
            Action::Ladder => {
                self.ladder ^= true;
                self.set_sweep(None);
            }
            Action::Sweep(swept) => self.set_sweep(Some(swept).filter(|&swept| self.swept() != Some(swept))),
            Action::CutTail => self.options.cuts_tail ^= true,
            Action::Runs(_) | Action::Length(_) => {
                self.list.act(action);
                self.set_sweep(self.swept());
            }
            _ => self.list.act(action),
        }
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        let comparison = self.comparison(workspace);
        if workspace.consent.allows_task(RACE.id) && workspace.tasks.status(RACE.id) != Some(&Status::Done) {
            workspace.tasks.forget(RACE.id);
        }
        workspace.want_experiment(RACE, comparison);
        if let Some(plan) = self.options.sweep {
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

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        // During a sweep, list two background tasks: the sweep's, and the one that makes the individual runs. One press
        // of Enter then allows both to send requests to a server.
        let tasks = if self.options.sweep.is_some() { vec![SWEEP.id, RACE.id] } else { vec![RACE.id] };
        Conditions { settings: self.settings(workspace), tasks, ..Conditions::usual(workspace) }
    }

    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit> {
        let lead = Lead::prompt(&workspace.shown_prompt(), &workspace.spelling());
        if let Some(view) = self.sweep_view(workspace) {
            workspace.tasks.latest(SWEEP).filter(|sweep| !sweep.points().is_empty())?;
            let note = format!("means of {}", view.title);
            let appendix = if extent == Extent::Whole { vec![Block::Table(view.grid())] } else { Vec::new() };
            return Some(Exhibit { appendix, ..Exhibit::of(lead, View::Sweep(view), [note]) });
        }
        let comparison = workspace.tasks.finished(RACE)?;
        let (greedy, sampled) = comparison.runs.runs.split_first()?;
        let mut appendix = Vec::new();
        if extent == Extent::Whole {
            appendix.extend([summary(greedy, sampled)].into_iter().chain(sureness(comparison)).map(Block::Words));
        }
        let notes = [
            "a bar is the model's own chance for the token that was written",
            "◆ leaves greedy",
            "↻ it repeats itself",
        ];
        Some(Exhibit {
            appendix,
            ..Exhibit::of(lead, View::Race(self.race_view(workspace, extent == Extent::Whole)?), notes)
        })
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let refusal = self.beam(workspace).and_then(Result::err).or_else(|| self.yours(workspace)?.err());
        match refusal {
            Some(why) => Remark::of(one_line(&format!("A row is left out: {why}.")), Tone::Error),
            None => {
                let status = workspace.tasks.status(self.conditions(workspace).main_task());
                status::sentence(status, status::running, || self.conclusion(workspace))
            }
        }
    }

    fn report(&self, workspace: &Workspace, mut request: Request) -> Option<Result<Report>> {
        let comparison = workspace.tasks.finished(RACE)?;
        let sweep = match self.options.sweep {
            Some(_) if workspace.tasks.is_running(SWEEP.id) => return None,
            Some(_) => Some(workspace.tasks.latest(SWEEP)?),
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
        if self.options.sweep.is_some() {
            return;
        }
        let Some(comparison) = workspace.tasks.latest(RACE) else { return };
        let Some(run) = comparison.rows().take(self.list.selected + 1).last().cloned() else { return };
        let greedy = comparison.runs.runs[0].clone();
        experiment::open_run(workspace, &run, &greedy);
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
