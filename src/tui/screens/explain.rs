//! Why did it say that? A given reply, coloured by the model's chance for each token.

use anyhow::{Context, Result, ensure};
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::screen::Screen;
use super::{passage, status};
use crate::analysis::Job;
use crate::analysis::explain::{Explain, ExplainRecord, Explained};
use crate::analysis::given::as_continuation;
use crate::analysis::passage::Passage;
use crate::analysis::windows::Windows;
use crate::drawing::{Body, Drawing};
use crate::exploration::{ScreenId, ViewState};
use crate::report::{self, Block, Report, Request};
use crate::scorer::{Input, Prefix};
use crate::text::format::{UNKNOWN, count, percent};
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::passage::{LabelledBar, Mark, PassageView, draw_bars};
use crate::tui::widgets::text::{Colouring, heat_of};
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::workspace::state::Workspace;

const EXPLAIN: TaskSlot<Explain> = TaskSlot::new("explain", Priority::Experiment).stoppable();
const ROWS_A_PAGE: usize = 300;

#[derive(Default)]
pub struct ExplainScreen {
    /// Without one that fits the model, the reply on screen stands in.
    record: Option<ExplainRecord>,
    /// For the model and the settings on screen, as far as it has got.
    job: Option<Explain>,
    /// A position.
    selected: usize,
}

impl ExplainScreen {
    /// What follows the prompt on screen, or else its final assistant message.
    pub fn reply_on_screen(workspace: &Workspace) -> String {
        let passage = passage::on_screen(workspace).and_then(Result::ok).filter(|passage| !passage.reply().is_empty());
        let message = || workspace.document.chat()?.reply_start().map(Into::into);
        passage.map(|passage| workspace.vocabulary().text(passage.reply())).or_else(message).unwrap_or_default()
    }

    /// The reply on screen keeps its own tokens. Any other joins the tree, so that the next one doesn't lose it.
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
        workspace.may_send = true;
        Ok(())
    }

    fn plan(&mut self, workspace: &Workspace) -> Option<Explain> {
        let is_there = workspace.document.pending().is_none() && workspace.capabilities().reads_text;
        let model = workspace.model_info().filter(|_| is_there)?;
        let (source, sampling) = (workspace.document.source(), workspace.sampling());
        if self.job.as_ref().is_some_and(|job| (&job.source, &job.sampling) == (source, sampling)) {
            return self.job.take();
        }
        let own = self.record.clone().filter(|record| passage::fits(&record.passage, workspace));
        let on_screen = || passage::on_screen(workspace)?.ok().filter(|passage| !passage.reply().is_empty());
        let record = own.or_else(|| on_screen().map(ExplainRecord::new))?;
        Some(Explain::new(&record, source.clone(), sampling.clone(), model))
    }

    /// Done, or stopped part-way.
    fn finished(&self, workspace: &Workspace) -> Option<&Explain> {
        self.job
            .as_ref()
            .filter(|job| !job.tokens.is_empty() && (job.is_done() || !workspace.tasks.is_running(EXPLAIN.id)))
    }

    fn view<'a>(&self, job: &'a Explain, workspace: &Workspace) -> PassageView<'a> {
        let mark = |position| {
            let token = job.at(position)?;
            let heat = token.raw_probability.and_then(|chance| heat_of(Colouring::Probability, -chance));
            Some(Mark { heat: heat.unwrap_or(0), is_flagged: token.cut_by().is_some() })
        };
        PassageView {
            passage: &job.passage,
            last: job.passage.ids.len() - 1,
            selected: self.selected,
            mark: Box::new(mark),
            colouring: Colouring::Probability,
            flag: ("✗", "marks a cut token"),
            spelling: workspace.spelling(),
        }
    }

    fn draw_selected(
        &self,
        canvas: &mut Canvas,
        workspace: &Workspace,
        area: &mut Rect,
        job: &Explain,
        token: &Explained,
    ) {
        let spelling = workspace.spelling().after(&job.passage.ids[..self.selected]);
        let most = token.best.map_or(1.0, |(_, chance)| chance.max(token.raw_probability.unwrap_or(0.0)));
        let bar = |name: &str, id, chance: Option<f64>, note| LabelledBar {
            name: name.into(),
            label: spelling.label(id),
            length: chance.unwrap_or(0.0) / most,
            figure: percent(chance),
            note,
        };
        let note = format!("rank {}  {}", token.rank.map_or(UNKNOWN.into(), count), report::explain::fate(token));
        let style = if token.cut_by().is_some() { canvas.theme.error } else { PLAIN };
        let written = bar("written", job.passage.ids[self.selected], token.raw_probability, (note, style));
        let own = token.best.map(|(id, chance)| bar("greedy's choice", id, Some(chance), (String::new(), PLAIN)));
        let title = format!("Token {} of the reply", count(self.selected + 1 - job.passage.prompt_length));
        draw_bars(canvas, area, &title, &[written].into_iter().chain(own).collect::<Vec<_>>());
    }
}

fn places(job: &Explain) -> std::ops::RangeInclusive<usize> {
    job.passage.prompt_length..=job.passage.ids.len() - 1
}

impl Screen for ExplainScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Explain
    }

    fn bindings(&self) -> Vec<Binding> {
        let other = bind([(Char('y'), Action::Explain)], "another reply", "type or paste another reply");
        passage::keys("surprise", "surprise").into_iter().chain([other]).collect()
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        let Some(job) = &self.job else { return };
        let is_surprise = |position| job.at(position).is_some_and(Explained::is_surprise);
        match action {
            Action::Across(right) => self.select(workspace, if right { 1 } else { -1 }),
            Action::NextPlace(forward) => match passage::seek(self.selected, forward, places(job), is_surprise) {
                Some(position) => self.selected = position,
                None => workspace.inform("No token that has been scored is cut, or has a chance under 1%."),
            },
            _ => {}
        }
    }

    fn footer(&self) -> &'static [Action] {
        &[Action::NextPlace(true), Action::Across(true), Action::Open, Action::Explain, Action::Save]
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        if let Some(job) = self.job.as_ref().filter(|job| !job.is_done()) {
            workspace.want_experiment(EXPLAIN, job.clone());
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        let latest = workspace.tasks.take_latest(EXPLAIN);
        // A server answers with its own tokens, and so with another passage.
        let is_ours = |job: &&mut Explain| {
            latest.as_deref().is_some_and(|latest| {
                latest == *job || (latest.source == job.source && !latest.passage.seen.is_empty())
            })
        };
        if let Some((job, latest)) = self.job.as_mut().filter(is_ours).zip(latest.as_deref()) {
            *job = latest.clone();
            self.record
                .iter_mut()
                .filter(|record| passage::fits(&record.passage, workspace))
                .for_each(|record| *record = job.record());
        }
        self.job = if workspace.screen == self.id() { self.plan(workspace) } else { None };
        if let Some(job) = &self.job {
            self.selected = passage::step(self.selected, 0, places(job));
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let Some(job) = &self.job else { return };
        let notes = report::explain::notes(job);
        self.view(job, workspace).draw(canvas, &mut area, "Why did it say that?", 4 + notes.len());
        if let Some(token) = job.at(self.selected) {
            self.draw_selected(canvas, workspace, &mut area, job, token);
        }
        Flow::of(notes.join(" "), canvas.theme.dim).draw(canvas, area.skip_columns(2));
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let job = self.finished(workspace)?;
        let (mut bodies, part) = drawings::text::passage(&self.view(job, workspace));
        bodies.push(Body::sentence(report::explain::answer(job, &workspace.spelling())));
        let notes = part.into_iter().chain(["✗ marks a cut token".into()]).chain(report::explain::notes(job));
        Some(Drawing { text: Vec::new(), bodies, notes: notes.collect() })
    }

    fn blocks(&self, workspace: &Workspace) -> Option<Vec<Block>> {
        Some(report::explain::blocks(self.finished(workspace)?, &workspace.spelling(), ROWS_A_PAGE).split_off(1))
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let Some(job) = &self.job else {
            return Flow::of("Paste a reply to the prompt, or type one after y.", theme.tie);
        };
        let answer = || Some(report::explain::answer(job, &workspace.spelling()));
        let status = if job.is_done() { Some(&Status::Done) } else { workspace.tasks.status(EXPLAIN.id) };
        status::sentence(status, theme, status::running, answer)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let job = self.finished(workspace)?;
        let prompt = job.passage.before(job.passage.prompt_length, &job.source);
        Some(report::explain::report(&Request { prompt, ..request }, job))
    }

    fn select(&mut self, _: &mut Workspace, by: isize) {
        self.selected = self.selected.saturating_add_signed(by);
    }

    fn select_run(&mut self, position: usize) {
        self.selected = position;
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(job) = &self.job else { return };
        let position = passage::step(self.selected, 0, places(job));
        passage::open(workspace, &job.passage, job.windows, position, &job.source);
        workspace.token_to_select = Some(job.passage.ids[position]);
    }

    fn main_task(&self) -> SlotId {
        EXPLAIN.id
    }

    fn shows_cursor(&self) -> bool {
        false
    }

    fn store(&self, saved: &mut ViewState) {
        saved.explain = self.record.clone();
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self { record: saved.explain.clone(), ..Self::default() };
    }
}
