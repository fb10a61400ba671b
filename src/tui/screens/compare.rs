//! Screen 3: the greedy run beside sampled ones.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::experiment::{self, RunList};
use super::screen::Screen;
use super::status;
use crate::analysis::compare::{self, Lineup, find_loop};
use crate::analysis::runs::{Run, Runs};
use crate::analysis::ties::Departures;
use crate::exploration::{ScreenId, ViewState};
use crate::lesson::Figure;
use crate::report::compare::{departure, loop_note, name, summary};
use crate::report::{self, Report, Request};
use crate::scorer::Prefix;
use crate::text::format::{self, count, percent};
use crate::token::shared_start;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::runs::{self, RunRow};
use crate::tui::widgets::theme::Theme;
use crate::tui::workspace::state::Workspace;

const RUNS: TaskSlot<Runs> = TaskSlot::new("compare", Priority::Experiment).stoppable();

pub struct Compare {
    list: RunList,
    /// One seed at several temperatures, in place of several seeds.
    pub ladder: bool,
}

impl Compare {
    pub fn new(saved: &ViewState) -> Self {
        Self { list: RunList::new(saved.compare), ladder: saved.ladder }
    }

    fn lineup(&self) -> Lineup {
        if self.ladder { Lineup::Ladder } else { Lineup::Seeds(self.list.size.runs) }
    }

    /// The first run that gets a row: the ladder's first rung repeats the greedy run.
    fn first_row(&self) -> usize {
        usize::from(self.ladder)
    }
}

/// The greedy run, and the sampled ones.
fn finished(workspace: &Workspace) -> Option<(&Run, &[Run])> {
    workspace.tasks.finished(RUNS)?.runs.split_first()
}

impl Screen for Compare {
    fn id(&self) -> ScreenId {
        ScreenId::Compare
    }

    fn bindings(&self) -> Vec<Binding> {
        let ladder = bind([(Char('l'), Action::Ladder)], "ladder", "seeds or a ladder of T");
        [ladder].into_iter().chain(experiment::size_keys()).collect()
    }

    fn handle(&mut self, action: Action, _workspace: &mut Workspace) {
        self.ladder ^= action == Action::Ladder;
        self.list.resize(action);
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Select(1), Open, Ladder, Reseed, Runs(true), Length(true), Greedy, Edit]
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        let runs =
            compare::plan(&workspace.document.prompt(), workspace.settings(), self.lineup(), self.list.size.length);
        workspace.want_experiment(RUNS, Runs::new(runs));
    }

    fn update(&mut self, workspace: &mut Workspace) {
        experiment::keep_running(workspace, RUNS.id);
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
        let title = if self.ladder { "The same draws up a ladder of temperatures" } else { "Greedy against sampled" };
        let mut panel = canvas.panel(area, title);
        let prompt = workspace.document.prompt();
        let spelling = workspace.spelling().after(&prompt.ids);
        let is_plain = canvas.is_plain();
        if is_plain {
            canvas.label_right(panel.bottom, "◆ parts from greedy   ↻ repeats itself", canvas.theme.dim);
        } else {
            canvas.label_right(panel.top, "repeats  log p", canvas.theme.dim);
            canvas.label_right(panel.bottom, "◆ leaves greedy   ↻ loop   log p: mean per token", canvas.theme.dim);
        }
        let top = panel.inside.take_top(if area.lines() > 28 { 2 } else { 1 });
        runs::prompt(canvas, top, &prompt, &workspace.spelling());
        let Some(all) = workspace.tasks.latest(RUNS).map(|runs| &runs.runs) else { return };
        let greedy = &all[0];
        let first = self.first_row();
        let entry = |(index, run): (usize, &Run)| {
            let ids = run.ids();
            let leaves = departure(greedy, run, &spelling);
            let looping = find_loop(&ids);
            RunRow {
                row: index,
                name: name(index, run, self.lineup()),
                aside: String::new(),
                shared: if index <= first { 0 } else { shared_start(&greedy.ids(), &ids) },
                looping,
                parts: leaves.is_some(),
                detail: if index <= first {
                    looping.map(loop_note)
                } else {
                    leaves.or(Some("keeps to the greedy text".into()))
                },
                figures: if is_plain {
                    String::new()
                } else {
                    format!(
                        "{:4.0}% {:>6}",
                        100.0 * compare::repetition(&ids),
                        format::decimal(compare::mean_log_probability(run).map(|mean| mean.clamp(-99.0, 0.0)), 2)
                    )
                },
                ids,
            }
        };
        let rows: Vec<RunRow> = all.iter().enumerate().skip(first).map(entry).collect();
        runs::draw(canvas, panel, &rows, self.list.selected, &spelling, workspace.look.big_text);
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let conclusion = || finished(workspace).map(|(greedy, runs)| summary(greedy, runs));
        status::sentence(workspace.tasks.status(RUNS.id), theme, status::running, conclusion)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let runs = &workspace.tasks.finished(RUNS)?.runs;
        Some(report::compare::report(&request, runs, self.lineup(), self.list.size.length))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        self.list.select(by, workspace.tasks.latest(RUNS).map_or(1, |runs| runs.runs.len()));
        self.list.selected = self.list.selected.max(self.first_row());
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(Runs { runs, .. }) = workspace.tasks.latest(RUNS).cloned() else { return };
        experiment::open_run(workspace, &runs[self.list.selected.min(runs.len() - 1)], &runs[0]);
    }

    fn select_run(&mut self, row: usize) {
        self.list.selected = row;
    }

    fn main_task(&self) -> SlotId {
        RUNS.id
    }

    fn shows_cursor(&self) -> bool {
        false
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let (greedy, sampled) = finished(workspace)?;
        match figure {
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
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self::new(saved);
    }
}
