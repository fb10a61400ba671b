//! Screen 5: many prompts, the most fragile first.

use std::sync::Arc;

use anyhow::Result;
use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::screen::{Handler, OwnKeys, Screen};
use super::{margin, status};
use crate::analysis::audit::{Audit, DEFAULT_LENGTH, Finding, Plan};
use crate::analysis::labels::Labels;
use crate::exploration::ScreenId;
use crate::exploration::tree::{Edge, How};
use crate::lesson::{self, Figure};
use crate::prompts::{Frame, PromptSet, REVIEWS, Recipe};
use crate::report::margin::quoted;
use crate::report::{self, Report, Request};
use crate::scorer::{Input, Prefix};
use crate::text::format::{count, counted, percent};
use crate::text::{cells, one_line};
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::TaskSlot;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::findings;
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::workspace::state::Workspace;

const AUDIT: TaskSlot<Audit> = TaskSlot::new("audit", Priority::Idle).stoppable();

/// What to audit.
#[derive(Clone)]
pub struct AuditSubject {
    pub set: Arc<PromptSet>,
    pub length: usize,
    pub labels: Option<Arc<[String]>>,
}

impl From<PromptSet> for AuditSubject {
    fn from(set: PromptSet) -> Self {
        Self { set: Arc::new(set), length: DEFAULT_LENGTH, labels: None }
    }
}

#[derive(Clone, Default)]
pub struct AuditScreen {
    /// Until the user gives prompts, some examples stand in.
    subject: Option<AuditSubject>,
    /// The subject as the model on screen takes it.
    plan: Option<Plan>,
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
    pub fn show(&mut self, subject: AuditSubject) {
        *self = Self { subject: Some(subject), ..Self::default() };
    }

    /// `None` while the plan stays as it is, or the model isn't there.
    fn new_plan(&self, workspace: &Workspace) -> Option<Result<Plan>> {
        let model = workspace.model_info().filter(|_| margin::check(workspace).is_ok())?;
        let arithmetic = workspace.document.arithmetic();
        let sampling = workspace.sampling().to_greedy();
        let is_same =
            |plan: &Plan| plan.model.spec == model.spec && plan.arithmetic == arithmetic && plan.sampling == sampling;
        if self.plan.as_ref().is_some_and(is_same) {
            return None;
        }
        let subject = self.subject.clone().map_or_else(|| examples(workspace).map(AuditSubject::from), Ok);
        Some(subject.and_then(|AuditSubject { set, length, labels }| {
            let labels = labels.map(|names| Labels::new(&names, &model.tokenizer).map(Arc::new)).transpose()?;
            Ok(Plan { set, model: model.clone(), arithmetic, sampling, length, labels })
        }))
    }

    fn selected<'a>(&self, audit: &'a Audit) -> Option<&'a Finding> {
        audit.most_fragile_first().get(self.selected).copied()
    }
}

impl OwnKeys for AuditScreen {
    fn own_keys() -> Vec<Binding<Handler<Self>>> {
        vec![bind([(KeyCode::Char('i'), Handler::Shared(Action::ReadPrompts))], "your file", "audit a file of prompts")]
    }
}

impl Screen for AuditScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Audit
    }

    fn footer(&self) -> &'static [&'static str] {
        &["select", "open", "your file", "save"]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if let Some(plan) = self
            .plan
            .as_ref()
            .filter(|plan| text.source.scorer.model() == Some(&plan.model.spec) && margin::check(workspace).is_ok())
        {
            workspace.want_experiment(AUDIT, Audit::new(plan.clone()));
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.screen == self.id()
            && let Some(plan) = self.new_plan(workspace)
        {
            self.plan = workspace.attempt(plan);
            self.selected = 0;
        }
        if self.plan.as_ref().is_some_and(|plan| workspace.document.source().scorer.model() == Some(&plan.model.spec)) {
            workspace.tasks.keep(AUDIT.id);
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let audit = workspace.tasks.latest(AUDIT);
        let ranked = audit.map(Audit::most_fragile_first).unwrap_or_default();
        let histogram = area.take_bottom(if area.lines() < 14 { 0 } else { (area.lines() / 4).max(5) });
        findings::histogram(canvas, histogram, &ranked);
        let name = self.plan.as_ref().map_or("", |plan| &plan.set.name);
        let mut panel = canvas.panel(area, &format!("The most fragile first: {}", cells::head(&one_line(name), 24)));
        let Some(audit) = audit else { return };
        let finding = ranked.get(self.selected);
        if let Some(template) = finding.and_then(|finding| audit.case(finding).template) {
            let source = workspace.setup.mask.apply(&one_line(&audit.plan.set.templates[template].source));
            let mut wording = Flow::of(source, canvas.theme.fork);
            if let Some(Input::Chat(chat)) = finding.map(|finding| audit.case(finding).input())
                && let Some(start) = chat.reply_start()
            {
                wording.push(
                    format!("  reply begun with {}", quoted(&workspace.setup.mask.apply(start), 24)),
                    canvas.theme.accent,
                );
            }
            wording.draw(canvas, panel.inside.take_top(wording.wrap(panel.inside.cells(), false).len().min(2)));
        }
        if let Some((labels, chances)) =
            audit.plan.labels.as_ref().zip(finding.and_then(|finding| finding.labels.as_ref()))
        {
            let chance = |(name, &chance): (&String, &Option<f64>)| {
                format!("{} {}", one_line(name), chance.map_or("?".into(), percent))
            };
            let all: Vec<String> = labels.names().iter().zip(&chances.probabilities).map(chance).collect();
            let among = if audit.plan.model.server.is_some() { "among those shown: " } else { "" };
            canvas.label_right(panel.bottom, &workspace.setup.mask.apply(&format!("{among}{}", all.join("  "))), PLAIN);
        }
        if let Some((line, why)) = audit.problems().first() {
            let words = format!("{} left out. Line {line}: {}", counted(audit.problems().len(), "row"), one_line(why));
            canvas.fit(panel.inside.take_bottom(1), words, canvas.theme.error);
        }
        findings::list(canvas, panel, audit, &ranked, self.selected, &workspace.spelling());
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        if let Err(why) = margin::check(workspace) {
            return Flow::of(format!("There is no audit here: {why}."), theme.tie);
        }
        let conclusion = || {
            let audit = workspace.tasks.finished(AUDIT)?;
            let meaning = match audit.plan.model.server {
                Some(_) if report::audit::saw_no_drift(audit) => report::margin::NO_DRIFT,
                Some(_) => "A reply flips if a repeat on the server gave another, or tied.",
                None => "A reply flips if a simulated busy server's rounding lets another token win or tie.",
            };
            let more = report::audit::firmest(audit).unwrap_or(meaning.into());
            Some(format!("{} {more}", report::audit::summary(&audit.tally(None))))
        };
        status::sentence(workspace.tasks.status(AUDIT.id), theme, status::running, conclusion)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let audit = workspace.tasks.finished(AUDIT)?;
        let mut request = Request { prompt: Prefix { source: request.prompt.source, ..Prefix::default() }, ..request };
        request.setup.settings.sampling = audit.plan.sampling.clone();
        Some(report::audit::report(&request, audit, None))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        let count = workspace.tasks.latest(AUDIT).map_or(0, |audit| audit.findings.len());
        self.selected = self.selected.saturating_add_signed(by).min(count.saturating_sub(1));
    }

    fn select_run(&mut self, row: usize) {
        self.selected = row;
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(audit) = workspace.tasks.latest(AUDIT) else { return };
        let Some(finding) = self.selected(audit) else { return };
        let tree = &mut workspace.document.tree;
        let greedy = |token| Edge { how: How::Greedy, ..Edge::given(token) };
        let start = audit.plan.prompt(audit.case(finding)).and_then(|(prompt, _)| tree.add_prompt(&prompt));
        let end =
            start.and_then(|start| finding.reply.iter().try_fold(start, |node, &token| tree.add(node, greedy(token))));
        let position = finding.margin.closest.position;
        if let Some(end) = workspace.attempt(end) {
            workspace.document.tree.visit(end);
            workspace.go(workspace.document.tree.path(end)[position]);
            workspace.document.is_changed = true;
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
        let tally = workspace.tasks.finished(AUDIT)?.tally(None);
        match figure {
            Figure::Prompts => Some(count(tally.count)),
            Figure::Fragile => Some(count(tally.fragile())),
            _ => None,
        }
    }
}
