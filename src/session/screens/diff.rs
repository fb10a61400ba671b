//! The Diff screen, which shows where two models disagree. Each token of a text is coloured by how much the models'
//! predictions differ at that position.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::screen::{Conditions, Screen};
use super::{passage, status};
use crate::analysis::Job;
use crate::analysis::diff::{Diff, DiffRecord, Difference, Versus};
use crate::analysis::passage::Passage;
use crate::exploration::{Pin, ScreenId, ViewState};
use crate::lesson::Figure;
use crate::limits;
use crate::report::{self, Report, Request};
use crate::sampling::Sampling;
use crate::scorer::Prefix;
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::{Status, TaskSlot};
use crate::session::workspace::state::Workspace;
use crate::text::format::percent;
use crate::text::one_line;
use crate::view::diff::{self, DiffView, answer, flips_in_words};
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::grid::Block;
use crate::view::passage::Span;
use crate::view::remark::{Remark, Tone};
use crate::view::text::Lead;

const DIFF: TaskSlot<Diff> = TaskSlot::new("diff", Priority::Experiment).stoppable();

#[derive(Default)]
pub struct DiffScreen {
    pub versus: Versus,
    /// The text that the user chose to compare, and the results for it. If this is `None` or its tokens don't belong to
    /// the current model's vocabulary, Explore's text is compared instead.
    record: Option<DiffRecord>,
    /// The background job that compares the two models, with its results so far, or the reason why they can't be
    /// compared. It is `None` while another screen is shown or a model is loading.
    job: Option<Result<Diff, String>>,
    /// The position of the selected token in the compared text. It is 0 until a token has been selected.
    selected: usize,
}

impl DiffScreen {
    /// Opens the Diff screen to compare the current model with `versus`, which is another model or precision. The text
    /// to compare is the one that this screen already shows, or else Explore's text.
    pub fn compare_with(&mut self, versus: Versus, workspace: &mut Workspace) -> Result<()> {
        versus.source(workspace.document.source()).map_err(anyhow::Error::msg)?;
        let record = if workspace.desk.screen == ScreenId::Diff { self.own_record(workspace) } else { None };
        let passage = match self.diff().map(|diff| &diff.passage).or(record.map(|record| &record.passage)) {
            Some(passage) => (**passage).clone(),
            None => passage::on_screen(workspace).context("the model hasn't loaded yet")??,
        };
        self.show(DiffRecord::new(passage, versus), workspace);
        Ok(())
    }

    pub fn set_text(&mut self, text: &str, workspace: &mut Workspace) -> Result<()> {
        let passage = Passage::of_text(text, workspace.model_info().context("the model hasn't loaded yet")?)?;
        workspace.mask.spare(text);
        self.show(DiffRecord::new(passage, self.versus.clone()), workspace);
        Ok(())
    }

    fn show(&mut self, record: DiffRecord, workspace: &mut Workspace) {
        *self = Self { versus: record.versus.clone(), record: Some(record), ..Self::default() };
        workspace.models.forget_failures();
        workspace.document.note_edit();
        workspace.desk.screen = ScreenId::Diff;
    }

    fn diff(&self) -> Option<&Diff> {
        self.job.as_ref()?.as_ref().ok()
    }

    fn own_record(&self, workspace: &Workspace) -> Option<&DiffRecord> {
        self.record.as_ref().filter(|record| passage::fits(&record.passage, workspace))
    }

    /// Returns the view of the results so far, limited to `most` tokens. It comes with a note if the text was longer
    /// than the context, and so was scored in several windows.
    pub fn view(&self, workspace: &Workspace, most: usize) -> Option<(DiffView, Option<String>)> {
        let diff = self.diff()?;
        Some((
            DiffView::of(diff, Span { selected: self.selected, most }, &workspace.spelling()),
            diff.windows.in_words(),
        ))
    }

    /// Returns the comparison if it has results and is no longer running, because it has finished or was stopped
    /// part-way.
    fn finished(&self, workspace: &Workspace) -> Option<&Diff> {
        self.diff()
            .filter(|diff| !diff.positions.is_empty() && (diff.is_done() || !workspace.tasks.is_running(DIFF.id)))
    }

    fn plan(&mut self, workspace: &Workspace) -> Option<Result<Diff, String>> {
        if workspace.document.pending().is_some() {
            return None;
        }
        let source = workspace.document.source();
        if self.diff().is_some_and(|diff| diff.sources[0] == *source && diff.versus == self.versus) {
            return self.job.take();
        }
        if let Err(why) = self.versus.source(source) {
            return Some(Err(why.into()));
        }
        let first = workspace.model_info()?;
        let second = self.versus.model().map_or(Some(first), |model| workspace.models.info(model))?;
        let record = match self.own_record(workspace).cloned() {
            Some(record) => Ok(DiffRecord { versus: self.versus.clone(), ..record }),
            None => passage::on_screen(workspace)?.map(|passage| DiffRecord::new(passage, self.versus.clone())),
        };
        Some(record.and_then(|record| Diff::new(&record, source, [first, second])).map_err(|error| error.to_string()))
    }
}

impl Screen for DiffScreen {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        let Some(diff) = self.diff() else { return };
        let is_parting = |position| diff.at(position).is_some_and(Difference::is_parting);
        match action {
            Action::Across(way) => self.select(workspace, way.step()),
            Action::SelectRow(position) => self.selected = position,
            Action::NextPlace(way) => match passage::seek(self.selected, way, 1..=diff.positions.len(), is_parting) {
                Some(position) => self.selected = position,
                None => workspace.inform("Their top tokens are the same at every place that has been compared."),
            },
            _ => {}
        }
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        if let Some(diff) = self.diff().filter(|diff| !diff.is_done() && workspace.can_score(&diff.sources[1])) {
            workspace.tasks.want(DIFF, diff.clone());
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if let Some(latest) = workspace.tasks.take_latest(DIFF).filter(|latest| self.diff() == Some(latest)) {
            if let Some(record) = &mut self.record
                && Arc::ptr_eq(&record.passage, &latest.passage)
            {
                *record = latest.record();
            }
            self.job = Some(Ok(Arc::unwrap_or_clone(latest)));
        }
        workspace.models.versus = self.versus.model().cloned();
        self.job = if workspace.desk.screen == ScreenId::Diff { self.plan(workspace) } else { None };
        let Some(diff) = self.diff() else { return };
        // If nothing is selected yet, select the first position where the models' top tokens differ, as soon as one is
        // found. If the comparison ends without one, select position 1.
        let first = diff.partings().next().map(|(position, _)| position).or(diff.is_done().then_some(1));
        self.selected = if self.selected == 0 { first.unwrap_or(0) } else { self.selected.min(diff.passage.ids.len()) };
    }

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        let settings = workspace.settings().with(Sampling::default());
        Conditions { settings, sliders: Vec::new(), ..Conditions::of_task(workspace, DIFF.id) }
    }

    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit> {
        let job = self.finished(workspace)?;
        let (view, windows) = self.view(workspace, passage::most_tokens(extent))?;
        let appendix = match extent {
            Extent::Slide => vec![Block::Words(answer(job))],
            Extent::Whole => diff::blocks(job, &workspace.spelling(), usize::MAX),
        };
        let notes = view.passage.notes().into_iter().chain(windows);
        Some(Exhibit { appendix, ..Exhibit::of(Lead::None, View::Diff(view), notes) })
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        match &self.job {
            None => Remark::default(),
            Some(Err(why)) => Remark::of(one_line(&format!("! There is no diff: {why}.")), Tone::Error),
            Some(Ok(diff)) => {
                let status = if diff.is_done() { Some(&Status::Done) } else { workspace.tasks.status(DIFF.id) };
                status::sentence(status, status::running, || Some(answer(diff)))
            }
        }
    }

    fn report(&self, workspace: &Workspace, mut request: Request) -> Option<Result<Report>> {
        let diff = self.finished(workspace)?;
        request.setup.settings = self.conditions(workspace).settings;
        request.prompt = diff.passage.before(diff.passage.ids.len(), &diff.sources[0]);
        Some(report::diff::report(&request, diff))
    }

    fn select(&mut self, _: &mut Workspace, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).max(1);
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(diff) = self.diff() else { return };
        let position = passage::step(self.selected, 0, 1..=diff.passage.ids.len());
        passage::open(workspace, &diff.passage, diff.windows, position, &diff.sources[0]);
        let prefix = Prefix { source: diff.sources[1].clone(), ..workspace.prefix().unwrap_or_default() };
        let pin = Pin { prefix, sampling: workspace.sampling().clone() };
        // Pin the second model's chart, replacing any earlier pin of the same model and arithmetic. The user's other
        // pins stay, unless the oldest must go to keep within `limits::PINS`.
        let pins = workspace.document.edit_pins();
        pins.retain(|other| other.prefix.source != pin.prefix.source);
        pins.push(pin);
        pins.drain(..pins.len().saturating_sub(limits::PINS));
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let diff = self.finished(workspace)?;
        let [closest, .., widest] = diff.by_gap();
        match figure {
            Figure::SameTop => Some(percent(diff.same_top())),
            Figure::TieFlips => Some(flips_in_words(&closest)),
            Figure::ClearFlips => Some(flips_in_words(&widest)),
            _ => None,
        }
    }

    fn store(&self, saved: &mut ViewState) {
        saved.diff = self.record.clone();
    }

    fn restore(&mut self, saved: &ViewState) {
        let versus = saved.diff.as_ref().map(|record| record.versus.clone()).unwrap_or_default();
        *self = Self { versus, record: saved.diff.clone(), ..Self::default() };
    }
}
