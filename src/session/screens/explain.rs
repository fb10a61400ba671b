//! The Explain screen. It shows a given reply, with each token coloured by the chance that the model gave it.

use anyhow::{Context, Result, ensure};

use super::screen::{Conditions, Screen};
use super::{passage, status};
use crate::analysis::Job;
use crate::analysis::explain::{Explain, ExplainRecord, Explained};
use crate::analysis::given::as_continuation;
use crate::analysis::passage::Passage;
use crate::analysis::windows::Windows;
use crate::exploration::{ScreenId, ViewState};
use crate::report::{self, Report, Request};
use crate::scorer::{Input, Prefix};
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::{Status, TaskSlot};
use crate::session::workspace::state::Workspace;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::explain::{self, ExplainView};
use crate::view::grid::Block;
use crate::view::passage::Span;
use crate::view::remark::{Remark, Tone};
use crate::view::text::Lead;

const EXPLAIN: TaskSlot<Explain> = TaskSlot::new("explain", Priority::Experiment).stoppable();

#[derive(Default)]
pub struct ExplainScreen {
    /// The reply that the user has given, and the results for it. If this is `None` or its tokens don't belong to the
    /// current model's vocabulary, the reply in Explore is explained instead.
    record: Option<ExplainRecord>,
    /// The background job that scores the reply with the current model and settings, with its results so far.
    job: Option<Explain>,
    /// The position of the selected token, counted from the start of the prompt.
    selected: usize,
}

impl ExplainScreen {
    /// Returns the text that follows the prompt on the current path. If nothing follows and the prompt is a chat that
    /// ends in an assistant message, returns that message. Otherwise the result is empty.
    pub fn reply_on_screen(workspace: &Workspace) -> String {
        let passage = passage::on_screen(workspace).and_then(Result::ok).filter(|passage| !passage.reply().is_empty());
        let message = || workspace.document.chat()?.reply_start().map(Into::into);
        passage.map(|passage| workspace.vocabulary().text(passage.reply())).or_else(message).unwrap_or_default()
    }

    /// Sets the reply to explain. If `reply` equals the reply on the current path, that path's tokens are used as they
    /// are. Any other reply is tokenised and, for a local model, added to the exploration as a path, so that it isn't
    /// lost when the user gives the next reply.
    pub fn set_reply(&mut self, reply: &str, workspace: &mut Workspace) -> Result<()> {
        let ready = passage::on_screen(workspace).zip(workspace.model_info().cloned());
        let (on_screen, model) = ready.context("the model hasn't loaded yet")?;
        let mut passage = on_screen?;
        if passage.reply().is_empty() || reply != Self::reply_on_screen(workspace) {
            ensure!(!workspace.is_cut_off(workspace.model()), "another reply needs a model or a server to score it");
            let mut prompt = workspace.document.prompt();
            if let Some(mut chat) = workspace.document.chat().cloned()
                && chat.take_reply().as_deref() == Some(reply)
                && let Some(read) = Input::Chat(chat).read(Some(&model), prompt.source.arithmetic)
            {
                (prompt, _) = read?;
            }
            let reply =
                if prompt.transcript.is_some() { reply.into() } else { as_continuation(&prompt, reply, &model) };
            workspace.mask.spare(&reply);
            passage = Passage::of_reply(&prompt, &reply, &model)?;
            if workspace.capabilities().scores_every_token {
                let windows = Windows::new(&passage, passage.prompt_length, &[&model]);
                passage::open(workspace, &passage, windows, passage.prompt_length, &prompt.source);
            }
        }
        *self = Self { record: Some(ExplainRecord::new(passage)), ..Self::default() };
        workspace.document.note_edit();
        workspace.consent.allow_tasks([EXPLAIN.id]);
        Ok(())
    }

    fn plan(&mut self, workspace: &Workspace) -> Option<Explain> {
        if workspace.document.pending().is_some() || !workspace.capabilities().reads_text {
            return None;
        }
        let model = workspace.model_info()?;
        let (source, sampling) = (workspace.document.source(), workspace.sampling());
        if self.job.as_ref().is_some_and(|job| (&job.source, &job.sampling) == (source, sampling)) {
            return self.job.take();
        }
        let own = self.record.clone().filter(|record| passage::fits(&record.passage, workspace));
        let on_screen = || passage::on_screen(workspace)?.ok().filter(|passage| !passage.reply().is_empty());
        let record = own.or_else(|| on_screen().map(ExplainRecord::new))?;
        Some(Explain::new(&record, source.clone(), sampling.clone(), model))
    }

    /// Returns the view of the results so far, limited to `most` tokens, together with notes on how the reply was
    /// tokenised and scored.
    pub fn view(&self, workspace: &Workspace, most: usize) -> Option<(ExplainView, Vec<String>)> {
        let job = self.job.as_ref()?;
        Some((ExplainView::of(job, Span { selected: self.selected, most }, &workspace.spelling()), explain::notes(job)))
    }

    /// Returns the background job that scores the reply, if it has results and is no longer running, because it has
    /// finished or was stopped part-way.
    fn finished(&self, workspace: &Workspace) -> Option<&Explain> {
        self.job
            .as_ref()
            .filter(|job| !job.tokens.is_empty() && (job.is_done() || !workspace.tasks.is_running(EXPLAIN.id)))
    }
}

fn places(job: &Explain) -> std::ops::RangeInclusive<usize> {
    job.passage.prompt_length..=job.passage.ids.len() - 1
}

impl Screen for ExplainScreen {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        let Some(job) = &self.job else { return };
        let is_surprise = |position| job.at(position).is_some_and(Explained::is_surprise);
        match action {
            Action::Across(way) => self.select(workspace, way.step()),
            Action::SelectRow(position) => self.selected = position,
            Action::NextPlace(way) => match passage::seek(self.selected, way, places(job), is_surprise) {
                Some(position) => self.selected = position,
                None => workspace.inform("No token that has been scored is cut, or has a chance under 1%."),
            },
            _ => {}
        }
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        if let Some(job) = self.job.as_ref().filter(|job| !job.is_done()) {
            workspace.want_experiment(EXPLAIN, job.clone());
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        let latest = workspace.tasks.take_latest(EXPLAIN);
        // Accept results from the background thread only if they are for the reply that this screen is scoring
        // (`self.job`). A server splits the reply into tokens in its own way, so its results don't compare equal to
        // `self.job`, and are matched by their model and arithmetic instead.
        let is_ours = |job: &&mut Explain| {
            latest.as_deref().is_some_and(|latest| {
                latest == *job || (latest.source == job.source && !latest.passage.seen.is_empty())
            })
        };
        if let Some((job, latest)) = self.job.as_mut().filter(is_ours).zip(latest.as_deref()) {
            *job = latest.clone();
            if let Some(record) = &mut self.record
                && passage::fits(&record.passage, workspace)
            {
                *record = job.record();
            }
        }
        self.job = if workspace.desk.screen == ScreenId::Explain { self.plan(workspace) } else { None };
        if let Some(job) = &self.job {
            self.selected = passage::step(self.selected, 0, places(job));
        }
    }

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        Conditions::of_task(workspace, EXPLAIN.id)
    }

    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit> {
        let job = self.finished(workspace)?;
        let (mut view, notes) = self.view(workspace, passage::most_tokens(extent))?;
        if job.passage.transcript.is_some() {
            view.passage.hide_start_of_prompt(job.passage.prompt_length);
        }
        let (appendix, notes) = match extent {
            Extent::Slide => (vec![Block::Words(explain::answer(job, &workspace.spelling()))], notes),
            Extent::Whole => (explain::blocks(job, &workspace.spelling(), usize::MAX), Vec::new()),
        };
        let notes = [view.passage.notes(), notes].concat();
        Some(Exhibit { appendix, ..Exhibit::of(Lead::None, View::Explain(view), notes) })
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let Some(job) = &self.job else {
            return Remark::of("Paste a reply to this prompt, or press y and type one.", Tone::Caution);
        };
        let answer = || Some(explain::answer(job, &workspace.spelling()));
        let status = if job.is_done() { Some(&Status::Done) } else { workspace.tasks.status(EXPLAIN.id) };
        status::sentence(status, status::running, answer)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let job = self.finished(workspace)?;
        let prompt = job.passage.before(job.passage.prompt_length, &job.source);
        Some(report::explain::report(&Request { prompt, ..request }, job))
    }

    fn select(&mut self, _: &mut Workspace, by: isize) {
        self.selected = self.selected.saturating_add_signed(by);
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(job) = &self.job else { return };
        let position = passage::step(self.selected, 0, places(job));
        passage::open(workspace, &job.passage, job.windows, position, &job.source);
        workspace.charts.token_to_select = Some(job.passage.ids[position]);
    }

    fn store(&self, saved: &mut ViewState) {
        saved.explain = self.record.clone();
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self { record: saved.explain.clone(), ..Self::default() };
    }
}
