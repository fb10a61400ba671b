//! The Audit screen (tab 5), which checks many prompts and lists those with the worst results first.

use anyhow::Result;

use super::screen::{Conditions, Screen};
use super::status;
use crate::analysis::answer::AnswerRule;
use crate::analysis::audit::{Audit, Plan, Record, Subject};
use crate::analysis::verdict;
use crate::exploration::tree::{ChosenBy, Edge};
use crate::exploration::{ScreenId, ViewState};
use crate::lesson::{self, Figure};
use crate::prompts::{Frame, PromptSet, REVIEWS, Recipe};
use crate::report::{self, Report, Request};
use crate::scorer::Prefix;
use crate::session::action::Action;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::{Status, TaskSlot};
use crate::session::workspace::state::Workspace;
use crate::text::format::{count, counted};
use crate::text::one_line;
use crate::view::audit::{AuditView, listing, sentences};
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::grid::Block;
use crate::view::remark::{Remark, Tone};
use crate::view::text::Lead;

const AUDIT: TaskSlot<Audit> = TaskSlot::new("audit", Priority::Idle).stoppable();

const ROWS_A_SLIDE: usize = 10;

#[derive(Default)]
pub struct AuditScreen {
    /// The prompts that the user has given, and the audit's results for them. While this is `None`, built-in example
    /// prompts are audited.
    record: Option<Record>,
    /// The audit for the current model and settings, as a background job that has its results so far and can resume
    /// from them.
    job: Option<Audit>,
    /// Whether the screen shows saved results without running the audit. This stays true until the user asks to check
    /// the remaining prompts.
    is_at_rest: bool,
    selected: usize,
}

/// Returns the rules for turning each row of a file into a prompt of the same kind as the current prompt. A row becomes
/// either plain text, or a chat message after the current system message.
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

    /// Gives the name of the set of prompts that is being audited.
    pub fn name(&self) -> Option<String> {
        Some(one_line(&self.job.as_ref()?.set().name))
    }

    /// Makes a new `Plan`, which says what to audit and with which model and settings, if there is none yet or if the
    /// model, the arithmetic or the sampling settings have changed. Returns `None` if the current plan is still valid,
    /// or if there is no model that can be audited.
    fn new_plan(&self, workspace: &Workspace) -> Option<Result<Plan>> {
        if verdict::check_scorer(&workspace.document.source().scorer).is_err() {
            return None;
        }
        let model = workspace.model_info()?;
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

    pub fn selected(&self) -> usize {
        self.selected
    }

    pub fn has_expected(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.set().has_expected())
    }

    /// Returns the note that goes under the audit. The note counts the unchecked prompts and says why the first one is
    /// unchecked. If there are none, it gives the first warning from reading the file of prompts.
    pub fn footnote(&self, workspace: &Workspace) -> Option<Remark> {
        let audit = self.audit(workspace)?;
        let unchecked = self.finished(workspace).map(Audit::unchecked).unwrap_or_default();
        let Some(first) = unchecked.first() else {
            return Some(Remark::of(format!("In this file, {}", one_line(audit.set().notes.first()?)), Tone::Quiet));
        };
        let again = if unchecked.iter().any(|row| row.case.is_some()) { "; C checks again" } else { "" };
        let why = one_line(&audit.without_address(first.why()));
        Some(Remark::of(
            format!("{} unchecked{again}. Line {}: {why}", counted(unchecked.len(), "prompt"), first.line),
            Tone::Error,
        ))
    }

    /// Returns the audit with its results so far, or `None` if it has neither been requested nor restored from saved
    /// results.
    pub fn audit<'a>(&'a self, workspace: &'a Workspace) -> Option<&'a Audit> {
        if self.is_at_rest || workspace.tasks.status(AUDIT.id).is_some() { self.job.as_ref() } else { None }
    }

    fn finished<'a>(&'a self, workspace: &'a Workspace) -> Option<&'a Audit> {
        let has_ended = matches!(workspace.tasks.status(AUDIT.id), Some(Status::Done | Status::Stopped));
        if self.is_at_rest || has_ended { self.job.as_ref() } else { None }
    }

    fn check_the_rest(&mut self, workspace: &mut Workspace) {
        self.is_at_rest = false;
        workspace.tasks.forget(AUDIT.id);
        workspace.consent.allow_tasks([AUDIT.id]);
        if self.record.is_some() {
            workspace.document.note_edit();
        }
        if workspace.is_cut_off(workspace.model()) {
            self.is_at_rest = true;
            workspace.inform("That needs the server. “connect” in the : menu names it.");
        }
    }
}

impl Screen for AuditScreen {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        match action {
            Action::CheckTheRest => self.check_the_rest(workspace),
            Action::SelectRow(row) => self.selected = row,
            _ => {}
        }
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if let Some(job) = &self.job
            && text.source.scorer.model() == Some(&job.plan.model.spec)
            && !self.is_at_rest
            && verdict::check_scorer(&workspace.document.source().scorer).is_ok()
        {
            workspace.want_experiment(AUDIT, job.clone());
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.desk.screen == ScreenId::Audit
            && let Some(plan) = self.new_plan(workspace)
        {
            let plan = workspace.attempt(plan);
            let found = self.record.as_ref().zip(plan.as_ref()).and_then(|(record, plan)| record.results_for(plan));
            self.is_at_rest = found.is_some();
            self.job = plan.map(|plan| Audit::resume(plan, found.unwrap_or_default()));
            self.selected = 0;
        }
        if self.is_at_rest {
            return;
        }
        let Some(job) = &mut self.job else { return };
        if let Some(latest) = workspace.tasks.latest(AUDIT).filter(|&latest| latest == job) {
            job.results = latest.results.clone();
            // Overwrite the saved results only once the running audit has a result of its own, so that the results from
            // another model aren't lost before then.
            if job.findings().next().is_some()
                && let Some(record) = &mut self.record
            {
                *record = Record::of(job);
            }
        }
        if workspace.document.source().scorer.model() == Some(&job.plan.model.spec) {
            workspace.tasks.keep(AUDIT.id);
        }
    }

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        // Show no sliders. An audit's replies are greedy, so only penalties and biases affect them, and the header at
        // the top of the window already lists the penalties and biases.
        Conditions { sliders: Vec::new(), ..Conditions::of_task(workspace, AUDIT.id) }
    }

    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit> {
        let audit = self.finished(workspace)?;
        let rows = if extent == Extent::Slide { ROWS_A_SLIDE } else { usize::MAX };
        let view = AuditView::of(audit, 0..rows, None, &workspace.spelling());
        let against =
            audit.margins().next().map(|margin| format!("measured against {}", crate::view::margin::measure(margin)));
        let mut exhibit = Exhibit::of(Lead::None, View::Audit(Box::new(view)), against);
        if extent == Extent::Whole {
            let masked = |block| match block {
                Block::Heading(words) => Block::Heading(words),
                Block::Words(words) => Block::Words(workspace.mask.apply(&audit.without_address(&words))),
                Block::Table(grid) => Block::Table(grid.map_cells(|cell| workspace.mask.apply(cell))),
            };
            exhibit.appendix = listing::conclusions(audit).into_iter().map(masked).collect();
        }
        Some(exhibit)
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        if let Err(why) = verdict::check_scorer(&workspace.document.source().scorer) {
            return Remark::of(format!("There is no audit here: {why}."), Tone::Caution);
        }
        if workspace.is_cut_off(workspace.model()) && !self.is_at_rest {
            return Remark::of("This view needs a server. “connect” in the : menu names one.", Tone::Caution);
        }
        let conclusion = || {
            let audit = self.finished(workspace)?;
            let meaning = match sentences::share_of_changes(audit) {
                _ if sentences::saw_no_drift(audit) => crate::view::margin::NO_DRIFT.into(),
                share => share.unwrap_or_default(),
            };
            let more = sentences::winner(audit).or_else(|| sentences::warning(audit, None)).unwrap_or(meaning);
            Some(workspace.mask.apply(&format!("{} {more}", sentences::summary(&audit.tally(None)))))
        };
        status::sentence(workspace.tasks.status(AUDIT.id), status::running, conclusion)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let audit = self.finished(workspace)?;
        let mut request = Request { prompt: Prefix { source: request.prompt.source, ..Prefix::default() }, ..request };
        request.setup.settings.sampling = audit.plan.sampling.clone();
        Some(report::audit::report(&request, audit, None, None))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        let count = self.audit(workspace).map_or(0, |audit| audit.findings().count());
        self.selected = self.selected.saturating_add_signed(by).min(count.saturating_sub(1));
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
            let Subject { labels, rule, .. } = &audit.plan.subject;
            workspace.desk.answers = AnswerRule::new(labels.clone(), rule.clone());
            workspace.document.fill_tree().visit(end);
            workspace.go(workspace.document.tree().path(end).get(position).copied().unwrap_or(end));
        }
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
