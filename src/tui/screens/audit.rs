//! Screen 5: many prompts, the worst first.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::screen::Screen;
use super::status;
use crate::analysis::audit::{Audit, Finding, Plan, Record, Subject};
use crate::analysis::margin;
use crate::drawing::Drawing;
use crate::exploration::tree::{ChosenBy, Edge};
use crate::exploration::{ScreenId, ViewState};
use crate::kernels::Precision;
use crate::lesson::{self, Figure};
use crate::prompts::{Frame, PromptSet, REVIEWS, Recipe};
use crate::report::audit::listing::{self, Extent};
use crate::report::audit::sentences;
use crate::report::margin::quoted;
use crate::report::{self, Block, Report, Request};
use crate::scorer::{Input, Prefix};
use crate::text::format::{count, counted, percent};
use crate::text::{cells, one_line};
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut, Panel};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::widgets::{confusion, fields, findings};
use crate::tui::workspace::state::Workspace;

const AUDIT: TaskSlot<Audit> = TaskSlot::new("audit", Priority::Idle).stoppable();

#[derive(Default)]
pub struct AuditScreen {
    /// Until the user gives prompts, some examples stand in.
    record: Option<Record>,
    /// For the model on screen, ready to go on from what has been found.
    job: Option<Audit>,
    /// A saved audit is shown as it was found, until the user asks for the rest.
    is_at_rest: bool,
    selected: usize,
}

/// Rows become what the prompt on screen is: plain text, or messages after the same system message.
pub fn recipe(workspace: &Workspace) -> Recipe {
    let chat = workspace.document.chat();
    let system = chat.and_then(|chat| chat.system()).map(Into::into);
    Recipe { frame: Frame { is_chat: chat.is_some(), system, ..Frame::default() }, ..Recipe::default() }
}

fn examples(workspace: &Workspace) -> Result<PromptSet> {
    let recipe = recipe(workspace);
    let prompts: Vec<String> = if recipe.frame.is_chat {
        REVIEWS.lines().map(|review| format!("{review} Is that good or bad?")).collect()
    } else {
        lesson::examples().into_iter().map(|example| example.prompt).collect()
    };
    PromptSet::of_texts("examples", prompts.iter().map(String::as_str), &recipe)
}

impl AuditScreen {
    pub fn show(&mut self, subject: Subject) {
        *self = Self { record: Some(Record::new(subject)), ..Self::default() };
    }

    /// That of its prompts.
    pub fn name(&self) -> Option<String> {
        Some(one_line(&self.job.as_ref()?.set().name))
    }

    /// `None` while the plan stays as it is, or the model isn't there.
    fn new_plan(&self, workspace: &Workspace) -> Option<Result<Plan>> {
        let model =
            workspace.model_info().filter(|_| margin::check_scorer(&workspace.document.source().scorer).is_ok())?;
        let arithmetic = workspace.document.arithmetic();
        let sampling = workspace.sampling().to_greedy();
        let is_same = |Audit { plan, .. }: &Audit| {
            plan.model.spec == model.spec && plan.arithmetic == arithmetic && plan.sampling == sampling
        };
        if self.job.as_ref().is_some_and(is_same) {
            return None;
        }
        let subject = match &self.record {
            Some(record) => Ok(record.subject.clone()),
            None => examples(workspace).map(Subject::from),
        };
        Some(subject.and_then(|subject| Plan::new(subject, model, arithmetic, &sampling)))
    }

    /// As far as it has got.
    fn audit<'a>(&'a self, workspace: &'a Workspace) -> Option<&'a Audit> {
        self.job.as_ref().filter(|_| self.is_at_rest || workspace.tasks.status(AUDIT.id).is_some())
    }

    fn finished<'a>(&'a self, workspace: &'a Workspace) -> Option<&'a Audit> {
        let has_ended = matches!(workspace.tasks.status(AUDIT.id), Some(Status::Done | Status::Stopped));
        self.job.as_ref().filter(|_| self.is_at_rest || has_ended)
    }

    fn check_the_rest(&mut self, workspace: &mut Workspace) {
        self.is_at_rest = false;
        workspace.tasks.forget(AUDIT.id);
        workspace.may_send = true;
        if self.record.is_some() {
            workspace.document.note_edit();
        }
        if workspace.is_cut_off(workspace.model()) {
            self.is_at_rest = true;
            workspace.inform("That needs the server. “connect” in the : menu names it.");
        }
    }
}

/// The selected prompt's wording above the list, and its labels' chances below.
fn draw_selected(canvas: &mut Canvas, workspace: &Workspace, panel: &mut Panel, audit: &Audit, finding: &Finding) {
    let mask = &workspace.mask;
    let case = audit.case(finding);
    if let Some(template) = case.wording() {
        let mut wording = Flow::of(mask.apply(&one_line(&template.source)), canvas.theme.fork);
        if let Input::Chat(chat) = case.input()
            && let Some(start) = chat.reply_start()
        {
            wording.push(format!("  reply begun with {}", quoted(&mask.apply(start), 24)), canvas.theme.accent);
        }
        wording.draw(canvas, panel.inside.take_top(wording.wrap(panel.inside.cells(), false).len().min(2)));
    }
    if let Some(other) = finding.other_replies.first() {
        let words = format!("In a repeat, the server replied {}", quoted(&mask.apply(&other.reply), 200));
        canvas.fit(panel.inside.take_bottom(1), words, canvas.theme.tie);
    }
    if let [expected, answer] = listing::expected_and_answer(audit, finding)
        && !answer.is_empty()
    {
        let expected = if expected.is_empty() { expected } else { format!("; expected {expected}") };
        canvas.fit(panel.inside.take_bottom(1), mask.apply(&one_line(&format!("Answered {answer}{expected}"))), PLAIN);
    }
    if let Some(chances) = &finding.labels {
        let chance = |(name, chance): (&String, &Option<f64>)| {
            format!("{} {}", one_line(name), chance.map_or("?".into(), percent))
        };
        let all: Vec<String> = audit.label_names().iter().zip(&chances.probabilities).map(chance).collect();
        let among = if workspace.capabilities().scores_every_token { "" } else { "among those shown: " };
        canvas.label_right(panel.bottom, &mask.apply(&format!("{among}{}", all.join("  "))), PLAIN);
    }
}

impl Screen for AuditScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Audit
    }

    fn bindings(&self) -> Vec<Binding> {
        vec![
            bind([(Char('i'), Action::ReadPrompts)], "your file", "audit a file of prompts"),
            bind([(Char('C'), Action::CheckTheRest)], "check", "check the unchecked prompts"),
        ]
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        if action == Action::CheckTheRest {
            self.check_the_rest(workspace);
        }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Select(1), Open, ReadPrompts, Save]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        let is_for_text = |job: &&Audit| text.source.scorer.model() == Some(&job.plan.model.spec);
        if let Some(job) = self
            .job
            .as_ref()
            .filter(is_for_text)
            .filter(|_| !self.is_at_rest && margin::check_scorer(&workspace.document.source().scorer).is_ok())
        {
            workspace.want_experiment(AUDIT, job.clone());
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.screen == self.id()
            && let Some(plan) = self.new_plan(workspace)
        {
            let plan = workspace.attempt(plan);
            let found = self.record.as_ref().zip(plan.as_ref()).and_then(|(record, plan)| record.results_for(plan));
            self.is_at_rest = found.is_some();
            self.job = plan.map(|plan| Audit::resume(plan, found.unwrap_or_default()));
            self.selected = 0;
        }
        let Some(job) = self.job.as_mut().filter(|_| !self.is_at_rest) else { return };
        if let Some(latest) = workspace.tasks.latest(AUDIT).filter(|&latest| latest == job) {
            job.results = latest.results.clone();
            // What was found with another model is kept until this one has found something.
            if job.findings().next().is_some() {
                self.record.iter_mut().for_each(|record| *record = Record::of(job));
            }
        }
        if workspace.document.source().scorer.model() == Some(&job.plan.model.spec) {
            workspace.tasks.keep(AUDIT.id);
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let audit = self.audit(workspace);
        let ranked = audit.map(Audit::worst_first).unwrap_or_default();
        let selected = ranked.get(self.selected);
        let template = audit.zip(selected).and_then(|(audit, finding)| audit.case(finding).template);
        let field_tallies = audit.map(|audit| audit.field_tallies(template)).unwrap_or_default();
        match audit.and_then(|audit| Some((audit.label_names(), audit.confusion(template)?))) {
            _ if !field_tallies.is_empty() => fields::draw(canvas, &mut area, field_tallies, &workspace.mask),
            _ if area.lines() < 14 => {}
            Some((labels, table)) if confusion::fits(&table, area) => {
                let number = template.filter(|_| audit.is_some_and(|audit| audit.set().templates.len() > 1));
                confusion::draw(canvas, &mut area, &table, labels, number, &workspace.mask);
            }
            // A short list is worth more whole than its histogram is.
            _ if canvas.is_plain() && (area.lines().saturating_sub(10)..area.lines() - 4).contains(&ranked.len()) => {}
            _ => findings::histogram(canvas, area.take_bottom((area.lines() / 4).max(5)), &ranked),
        }
        let set = self.job.as_ref().map(Audit::set);
        let order =
            if set.is_some_and(PromptSet::has_expected) { "Wrong answers first" } else { "The most fragile first" };
        let name = cells::head(&one_line(set.map_or("", |set| &set.name)), 24);
        let mut panel = canvas.panel(area, &format!("{order}: {name}"));
        let Some(audit) = audit else { return };
        if let Some(finding) = selected {
            draw_selected(canvas, workspace, &mut panel, audit, finding);
        }
        let unchecked = self.finished(workspace).map(Audit::unchecked).unwrap_or_default();
        if let Some(first) = unchecked.first() {
            let again = if unchecked.iter().any(|row| row.case.is_some()) { "; C checks again" } else { "" };
            let words = format!(
                "{} unchecked{again}. Line {}: {}",
                counted(unchecked.len(), "prompt"),
                first.line,
                one_line(&audit.without_address(first.why()))
            );
            canvas.fit(panel.inside.take_bottom(1), words, canvas.theme.error);
        } else if let Some(note) = audit.set().notes.first() {
            canvas.fit(panel.inside.take_bottom(1), format!("In this file, {}", one_line(note)), canvas.theme.dim);
        }
        findings::list(canvas, panel, audit, &ranked, self.selected, &workspace.spelling());
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let audit = self.finished(workspace)?;
        let against = audit
            .margins()
            .next()
            .map(|margin| format!("measured against {}", report::margin::measure(margin.measure)));
        Some(Drawing {
            text: Vec::new(),
            bodies: drawings::audit::audit(audit, &workspace.mask),
            notes: Vec::from_iter(against),
        })
    }

    fn blocks(&self, workspace: &Workspace) -> Option<Vec<Block>> {
        let audit = self.finished(workspace)?;
        let mask = &workspace.mask;
        let masked = |block| match block {
            Block::Heading(words) => Block::Heading(words),
            Block::Words(words) => Block::Words(mask.apply(&audit.without_address(&words))),
            Block::Table(grid) => Block::Table(grid.map_cells(|cell| mask.apply(cell))),
        };
        Some(listing::blocks(audit, Extent::PAGE).into_iter().map(masked).collect())
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        if let Err(why) = margin::check_scorer(&workspace.document.source().scorer) {
            return Flow::of(format!("There is no audit here: {why}."), theme.tie);
        }
        if workspace.is_cut_off(workspace.model()) && !self.is_at_rest {
            return Flow::of("This view needs a server. “connect” in the : menu names one.", theme.tie);
        }
        let conclusion = || {
            let audit = self.finished(workspace)?;
            let meaning = match workspace.capabilities().takes_arithmetic {
                false if sentences::saw_no_drift(audit) => report::margin::NO_DRIFT,
                false => "A reply flips if a repeat on the server gave another, or tied.",
                true if workspace.capabilities().served_in == Precision::Ggml => {
                    "A reply flips if a simulated llama.cpp's rounding lets another token win."
                }
                true => "A reply flips if a simulated busy server's rounding lets another token win.",
            };
            let more = sentences::winner(audit).or_else(|| sentences::warning(audit, None)).unwrap_or(meaning.into());
            Some(workspace.mask.apply(&format!("{} {more}", sentences::summary(&audit.tally(None)))))
        };
        status::sentence(workspace.tasks.status(AUDIT.id), theme, status::running, conclusion)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let audit = self.finished(workspace)?;
        let mut request = Request { prompt: Prefix { source: request.prompt.source, ..Prefix::default() }, ..request };
        request.setup.settings.sampling = audit.plan.sampling.clone();
        Some(report::audit::report(&request, audit, None))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        let count = self.audit(workspace).map_or(0, |audit| audit.findings().count());
        self.selected = self.selected.saturating_add_signed(by).min(count.saturating_sub(1));
    }

    fn select_run(&mut self, row: usize) {
        self.selected = row;
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(audit) = &self.job else { return };
        let Some(finding) = audit.worst_first().get(self.selected).copied() else { return };
        let tree = workspace.document.edit_tree();
        let greedy = |token| Edge { how: ChosenBy::Greedy, ..Edge::given(token) };
        let start = audit.plan.prompt(audit.case(finding)).and_then(|(prompt, _)| tree.add_prompt(&prompt));
        let end =
            start.and_then(|start| finding.reply.iter().try_fold(start, |node, &token| tree.add(node, greedy(token))));
        let position = finding.margin.map_or(finding.prompt_length, |margin| margin.closest.position);
        if let Some(end) = workspace.attempt(end) {
            workspace.document.fill_tree().visit(end);
            workspace.go(workspace.document.tree().path(end).get(position).copied().unwrap_or(end));
        }
    }

    fn main_task(&self) -> SlotId {
        AUDIT.id
    }

    fn shows_cursor(&self) -> bool {
        false
    }

    /// Its replies are greedy, so only penalties and bias count, which the header names.
    fn sliders(&self, _: &Workspace) -> Vec<Slider> {
        Vec::new()
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        match figure {
            Figure::Prompts => Some(count(self.job.as_ref()?.set().case_count())),
            Figure::Fragile => Some(count(self.finished(workspace)?.tally(None).fragile())),
            _ => None,
        }
    }

    fn store(&self, saved: &mut ViewState) {
        saved.audit = self.record.clone();
    }

    fn restore(&mut self, saved: &ViewState) {
        *self = Self { record: saved.audit.clone(), ..Self::default() };
    }
}
