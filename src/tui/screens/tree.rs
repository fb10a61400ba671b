//! Screen 2: where the text is fragile, and every path explored.

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::screen::Screen;
use super::{futures, greedy_text, margin, status};
use crate::analysis::grow::Grow;
use crate::analysis::ties::{Departures, NearTie, near_ties};
use crate::exploration::tree::{ChosenBy, NodeId};
use crate::exploration::{ScreenId, ViewState};
use crate::report::{self, Report, Request};
use crate::scorer::Prefix;
use crate::text::format;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut, Target};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::tui::widgets::{outline, text, timeline};
use crate::tui::workspace::pipeline;
use crate::tui::workspace::state::Workspace;

const GROWTH: TaskSlot<Grow> = TaskSlot::new("growth", Priority::Growth);

#[derive(Default)]
pub struct TreeScreen {
    growth: Option<Growth>,
}

/// It goes on while the user looks elsewhere.
struct Growth {
    start: NodeId,
    job: Grow,
    /// How many of its branches are in the tree.
    grafted: usize,
}

impl Screen for TreeScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Tree
    }

    fn bindings(&self) -> Vec<Binding> {
        vec![
            bind([(Char('G'), Action::Grow)], "grow", "grow at every near-tie"),
            bind([(Char('F'), Action::Fold)], "fold", "fold, unfold"),
            bind([(Char('D'), Action::DeleteBranch), (Delete, Action::DeleteBranch)], "delete", "delete the branch"),
        ]
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        match action {
            Action::Grow => self.toggle_growth(workspace),
            Action::Fold => self.fold(workspace),
            Action::DeleteBranch => self.remove(workspace),
            _ => {}
        }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Select(1), NextTie, Grow, Open, Fold, DeleteBranch, Undo, Colour, Save]
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if !workspace.capabilities().costs_requests {
            margin::want(workspace);
        }
        futures::want(workspace, text);
    }

    fn update(&mut self, workspace: &mut Workspace) {
        self.growth = self.growth.take().and_then(|growth| growth.go_on(workspace));
        if workspace.screen == self.id() {
            greedy_text::continue_bare_prompt(workspace, &workspace.document.prompt());
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        if canvas.is_plain() {
            return draw_plain(canvas, workspace, area);
        }
        let is_roomy = area.lines() >= 50;
        if is_roomy {
            text::panel(canvas, area.take_top(5), &workspace.running_text(), 0);
        }
        let path = workspace.text_path();
        let top = area.take_top(if is_roomy { 11 } else { 7 });
        timeline::draw(canvas, top, &path, &workspace.sliders(), greedy_text::finished(workspace));
        let below = area.take_bottom(if is_roomy { 5 } else { 4 });
        if futures::are_due(workspace) {
            let text = workspace.document.tree().prefix(workspace.document.cursor()).line(&workspace.spelling());
            let title =
                format!("Near-tie after “{}”", crate::text::cells::tail(&text, below.cells().saturating_sub(22)));
            let panel = canvas.panel(below, &title);
            futures::draw(canvas, workspace, &panel);
        } else if is_roomy {
            area = area.union(below);
        } else {
            text::panel(canvas, below, &workspace.running_text(), 0);
        }
        if area.cells() >= 76 {
            tie_list(canvas, workspace, area.take_right((area.cells() / 3).clamp(29, 44)));
        }
        outline::draw(canvas, area, &path, &|scorer| workspace.models.vocabulary(scorer));
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        if self.growth.is_some() {
            let progress = |percent| format!("Growing at every near-tie: {percent}%. Esc stops.");
            return status::sentence(workspace.tasks.status(GROWTH.id), theme, progress, || None);
        }
        if !workspace.capabilities().scores_new_text {
            return Flow::of("This is the logged reply. n goes to its next near-tie.", PLAIN);
        }
        if workspace.capabilities().costs_requests {
            let words = "On a server, the tree grows only when you ask: G grows it at every near-tie, and “margin” in the : menu gives the verdict.";
            return Flow::of(words, PLAIN);
        }
        if margin::check(workspace).is_ok() {
            return margin::sentence(workspace, theme);
        }
        margin::greedy_progress(workspace, theme, || {
            Some(Departures::of(greedy_text::finished(workspace)?)?.in_words())
        })
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        Some(report::views::tree(&request, workspace.document.tree(), &|scorer| workspace.models.vocabulary(scorer)))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        let rows = workspace.document.tree().outline(true);
        let last = workspace.document.tree().segment_end(workspace.document.cursor());
        let row = rows.iter().position(|row| row.last == last).unwrap_or(0);
        workspace.go(rows[row.saturating_add_signed(by).min(rows.len() - 1)].last);
    }

    fn stop(&mut self) {
        self.growth = None;
    }

    fn sliders(&self, workspace: &Workspace) -> Vec<Slider> {
        [pipeline::sliders(workspace), vec![Slider::TieGap]].concat()
    }

    fn restore(&mut self, _saved: &ViewState) {
        self.stop();
    }
}

impl Growth {
    /// Adds the new branches to the tree. `None` once it has ended.
    fn go_on(mut self, workspace: &mut Workspace) -> Option<Self> {
        if let Some(grown) = workspace.tasks.take_latest(GROWTH) {
            for branch in &grown.branches[self.grafted..] {
                let added = workspace.document.fill_tree().graft_branch(self.start, branch, &grown.settings.sampling);
                workspace.attempt(added)?;
            }
            self.grafted = grown.branches.len();
        }
        if matches!(workspace.tasks.status(GROWTH.id), Some(Status::Done | Status::Failed(_))) {
            return None;
        }
        if workspace.can_score(&workspace.document.tree().root_of(self.start).source) {
            workspace.tasks.want(GROWTH, self.job.clone());
        }
        Some(self)
    }
}

impl TreeScreen {
    fn toggle_growth(&mut self, workspace: &mut Workspace) {
        if self.growth.take().is_none()
            && !workspace.is_context_full()
            && let Some(prefix) = workspace.prefix()
        {
            let job = Grow::new(prefix, workspace.settings());
            self.growth = Some(Growth { start: workspace.document.cursor(), job, grafted: 0 });
            workspace.document.note_edit();
        }
    }

    fn fold(&mut self, workspace: &mut Workspace) {
        let last = workspace.document.tree().segment_end(workspace.document.cursor());
        if !workspace.document.tree()[last].children.is_empty() {
            workspace.document.edit_tree().toggle_fold(last);
        }
    }

    fn remove(&mut self, workspace: &mut Workspace) {
        let tree = workspace.document.tree();
        let last = workspace.document.tree().segment_end(workspace.document.cursor());
        let Some(row) =
            tree.outline(true).into_iter().find(|row| row.last == last).filter(|_| workspace.document.has_text())
        else {
            return;
        };
        let top = tree.root_of(last).top;
        let refuge = match tree[row.first].edge() {
            Some(edge) if edge.how != ChosenBy::Given => tree[row.first].parent(),
            _ => tree.roots().filter(|root| root.top != top).last().map(|root| root.prompt_end),
        };
        let Some(refuge) = refuge else {
            return workspace.inform("This is the only prompt, so it stays. e starts another.");
        };
        let before = tree.len();
        workspace.go(refuge);
        self.growth = None;
        workspace.document.edit_tree().delete(row.first);
        workspace.inform(format!(
            "Deleted {}. u brings them back.",
            crate::text::format::counted(before - workspace.document.tree().len(), "node")
        ));
    }
}

/// The paths, and at a near-tie where each of its tokens leads.
fn draw_plain(canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
    let contenders = futures::count(workspace);
    if contenders > 0 && !canvas.is_slide() {
        let below = area.take_bottom((contenders + 2).min(area.lines().saturating_sub(4)));
        let panel = canvas.panel(below, "Near-tie here: how each token goes on, always taking the top one");
        futures::draw(canvas, workspace, &panel);
    }
    if area.lines() >= 14 && !canvas.is_slide() {
        text::panel(canvas, area.take_top(4), &workspace.running_text(), 0);
    }
    outline::draw(canvas, area, &workspace.text_path(), &|scorer| workspace.models.vocabulary(scorer));
}

/// The line's near-ties, closest first, with those inside the prompt set apart.
fn tie_list(canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
    let theme = canvas.theme;
    let tree = workspace.document.tree();
    let spelling = workspace.spelling();
    let prompt_length = workspace.document.reply_start();
    let line = workspace.document.line();
    let summaries = line.iter().enumerate().filter_map(|(position, &node)| Some((position, tree.summary(node)?)));
    let transcript = tree.transcript(tree.end(workspace.document.cursor()));
    let summaries = summaries.filter(|&(position, _)| !transcript.is_some_and(|chat| chat.is_template(position)));
    let ties = near_ties(summaries, prompt_length, workspace.settings().tie_gap);
    let mut inside = canvas.panel(area, &format::counted(ties.len(), "near-tie")).inside;
    let selected = ties.iter().position(|tie| line[tie.position] == workspace.document.cursor());
    let mut has_heading = false;
    for &NearTie { position, in_prompt, gap, ref contenders } in
        ties.iter().skip(selected.map_or(0, |index| (index + 2).saturating_sub(inside.lines()))).take(inside.lines())
    {
        let node = line[position];
        if in_prompt && !std::mem::replace(&mut has_heading, true) {
            canvas.fit(inside.take_top(1), "in the prompt, can't flip", theme.dim);
        }
        let mut row = inside.take_top(1);
        canvas.target(row, Target::Node(node));
        canvas.put(row.take_left(7), format::gap(Some(gap)), if in_prompt { theme.dim } else { theme.tie });
        let names: Vec<String> = contenders.iter().map(|&id| spelling.label(id)).collect();
        let style = if in_prompt { PLAIN } else { BOLD };
        canvas.fit(row, names.join(" "), if node == workspace.document.cursor() { REVERSED } else { style });
    }
}
