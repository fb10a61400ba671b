//! Screen 2: a map of where the text's paths part.

use std::cell::Cell;

use anyhow::Result;
use crossterm::event::KeyCode::*;
use ratatui::layout::{Margin, Rect};

use super::map_moves::{self, Destination};
use super::screen::Screen;
use super::tree_parts::{self, Rows};
use super::{status, ties};
use crate::analysis::grow::{ForkChances, Grow};
use crate::analysis::ties::{Departures, can_go_on};
use crate::drawing::Drawing;
use crate::exploration::growth::{Growth, Paths, Spot, TextKey};
use crate::exploration::tree::{NodeId, Tree};
use crate::exploration::{ScreenId, ViewState};
use crate::report::{self, Report, Request};
use crate::sampling::Settings;
use crate::scorer::{Prefix, ScorerId};
use crate::text::format::counted;
use crate::token::TokenId;
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::Priority;
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::map::MapView;
use crate::tui::widgets::map_layout::{HORIZON, Map, Room, Stretch};
use crate::tui::widgets::plain_bars::MARGIN;
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::widgets::{text, timeline};
use crate::tui::workspace::pipeline;
use crate::tui::workspace::state::Workspace;

const GROW: TaskSlot<Grow> = TaskSlot::new("growth", Priority::Growth);
const CHANCES: TaskSlot<ForkChances> = TaskSlot::new("chances at forks", Priority::Chart);
/// On a server, each is a request.
const MOST_TOKENS_A_KEY: usize = 300;
/// The header, a slider, the sentence and the footer take at least so many.
const ROWS_AROUND: u16 = 4;

#[derive(Default)]
pub struct TreeScreen {
    growth: Growth,
    /// After `G`: how many more tokens it may grow. Then the map joins the user's work.
    keeping: Option<usize>,
    /// Its area in the last frame, with the size of that.
    drawn_in: Cell<Option<((u16, u16), Rect)>>,
}

/// The parts of the screen. Those of the details are empty in the plain view.
#[derive(Default)]
struct Areas {
    text: Rect,
    timeline: Rect,
    tie_list: Rect,
    panel: Rect,
    paths: Rect,
    legend: Rect,
}

impl Areas {
    fn of(mut area: Rect, is_plain: bool) -> Self {
        if is_plain {
            area = area.skip_columns(MARGIN);
            area.take_right(1);
            let legend = area.take_bottom(1);
            return Self { paths: area, legend, ..Self::default() };
        }
        let text = area.take_top(if area.lines() >= 28 { 4 } else { 0 });
        let timeline = area.take_top(if area.lines() >= 45 { 11 } else { 7 }.min(area.lines().saturating_sub(5)));
        let tie_list = area.take_right(if area.cells() >= 110 { 32 } else { 0 });
        Self { text, timeline, tie_list, panel: area, paths: area.inner(Margin::new(2, 1)), legend: Rect::default() }
    }
}

impl Screen for TreeScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Tree
    }

    fn bindings(&self) -> Vec<Binding> {
        vec![
            bind([(Left, Action::Across(false)), (Right, Action::Across(true))], "forks", "to the last, the next fork")
                .named(["go back a fork", "go through the next fork"]),
            bind([(Char('G'), Action::Grow)], "keep all", "grow the map, and keep all of it"),
            bind([(Char('F'), Action::Fold)], "fold", "fold, unfold"),
            bind([(Char('D'), Action::DeleteBranch), (Delete, Action::DeleteBranch)], "delete", "delete the branch"),
        ]
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        if !workspace.document.has_text() {
            return;
        }
        let paths = self.paths(workspace);
        let map = self.map(workspace, &paths);
        match action {
            Action::Across(true) => self.visit(map_moves::right(&map), workspace),
            Action::Across(false) => self.visit(map_moves::left(&map, &paths), workspace),
            Action::Grow => self.keeping = self.keeping.xor(Some(MOST_TOKENS_A_KEY)),
            Action::Fold => self.fold(&map, workspace),
            Action::DeleteBranch => remove(&map, workspace),
            _ => {}
        }
    }

    fn footer(&self) -> &'static [Action] {
        use Action::*;
        &[Select(1), Across(true), Open, Edit, NextTie, Undo, Fold, DeleteBranch, Grow, Save]
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        let paths = self.paths(workspace);
        // The next frame may have more room than the last. Without any frame, a figure may be wanted.
        let last = match self.drawn_in.get() {
            Some(_) => self.map(workspace, &paths),
            None => Map::new(&paths, &workspace.spelling(), drawings::map::ROOM),
        };
        let maps = [last, map_in(largest_area(workspace), workspace, &paths)];
        let tips = without_repeats(maps.iter().flat_map(|map| self.tips(workspace, &paths, map)));
        let tips: Vec<Prefix> = tips.into_iter().take(self.most_tips(workspace)).collect();
        let forks = maps.iter().filter(|_| follows_sliders(workspace));
        let forks = without_repeats(forks.flat_map(|map| forks_without_chances(workspace, &paths, map)));
        if !forks.is_empty() {
            workspace.tasks.want(CHANCES, ForkChances::new(forks, &workspace.controls.settings.sampling));
        }
        if !tips.is_empty() {
            workspace.tasks.want(GROW, Grow::new(tips, &workspace.controls.settings.sampling));
        }
        if !workspace.capabilities().costs_requests {
            ties::want_greedy(workspace, workspace.shown_prompt());
            if workspace.details {
                ties::want_verdict(workspace);
            }
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.screen != self.id() {
            self.keeping = None;
            return;
        }
        if let Some(grown) = workspace.tasks.take_latest(GROW) {
            self.growth.add(&grown);
            self.keeping = self.keeping.map(|left| left.saturating_sub(grown.summaries.len()));
        }
        if let Some(forks) = workspace.tasks.take_latest(CHANCES) {
            self.growth.add_chances(&forks);
        }
        self.growth.follow(workspace.shown_prompt(), workspace.sampling());
        if self.keeping.is_some() {
            self.keep_once_grown(workspace);
        }
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, area: Rect) {
        let theme = canvas.theme;
        self.drawn_in.set(Some((workspace.size, area)));
        let areas = Areas::of(area, canvas.is_plain());
        let paths = self.paths(workspace);
        let rows = Rows::of(areas.paths, &paths);
        let spelling = workspace.spelling();
        let map = Map::new(&paths, &spelling, room(rows.map));
        let view = MapView { map: &map, paths: &paths, follows_sliders: follows_sliders(workspace) };
        if canvas.is_plain() {
            let rest = canvas.put(areas.legend, tree_parts::more_rows(&map), theme.accent);
            canvas.put_right(rest, tree_parts::legend(&view), theme.dim);
        } else {
            text::panel(canvas, areas.text, &workspace.running_text(), 0);
            let greedy = ties::greedy(workspace);
            timeline::draw(canvas, areas.timeline, (&paths, &map.line), &spelling, &workspace.sliders(), greedy);
            tree_parts::tie_list(canvas, areas.tie_list, &paths, &map.line, &spelling);
            let panel = canvas.panel(areas.panel, "Paths");
            if map.rows > 1 {
                canvas.label_right(panel.top, tree_parts::legend(&view), theme.dim);
            }
            let notes = [
                Some(tree_parts::more_rows(&map)),
                tree_parts::selection(&view),
                Some(counted(paths.tree.len(), "node")),
            ];
            let notes: Vec<String> = notes.into_iter().flatten().filter(|note| !note.is_empty()).collect();
            canvas.label_right(panel.bottom, &notes.join(" · "), theme.dim);
        }
        if workspace.document.has_text() {
            rows.draw(canvas, workspace, &view);
        }
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let paths = self.paths(workspace);
        let map = Map::new(&paths, &workspace.spelling(), drawings::map::ROOM);
        let view = MapView { map: &map, paths: &paths, follows_sliders: follows_sliders(workspace) };
        let notes = [
            tree_parts::legend(&view),
            &tree_parts::more_rows(&map),
            "a line is as thick as its token is likely",
            "blue is greedy's way",
        ];
        Some(Drawing {
            text: if map.start > 0 {
                drawings::text::prompt(&paths.text(&map.line[..map.start]), &workspace.spelling())
            } else {
                Vec::new()
            },
            bodies: vec![drawings::map::branches(&view)],
            notes: notes.into_iter().filter(|note| !note.is_empty()).map(Into::into).collect(),
        })
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        let capabilities = workspace.capabilities();
        let words = match workspace.tasks.status(GROW.id) {
            failed @ Some(Status::Failed(_)) => return status::sentence(failed, theme, status::running, || None),
            Some(_) if capabilities.costs_requests => return Flow::of("Growing the map. Esc stops.", theme.accent),
            _ if let Some(verdict) = ties::saved_verdict_in_words(workspace) => verdict,
            _ if !capabilities.scores_new_text => "This is the logged reply. n goes to its next near-tie.".into(),
            _ if capabilities.costs_requests => format!(
                "On a server, the map grows only when you press G, with a request for each token, up to {MOST_TOKENS_A_KEY}."
            ),
            _ if workspace.details && ties::check_verdict(workspace).is_ok() => {
                return ties::verdict_sentence(workspace, theme);
            }
            _ if workspace.details => {
                ties::greedy(workspace).and_then(Departures::of).map(|leaving| leaving.in_words()).unwrap_or_default()
            }
            _ if self.paths(workspace).closest_races(HORIZON).is_ok_and(|races| !races.is_empty()) => {
                format!("No near-tie in the next {HORIZON} tokens, so the closest races stand in for them.")
            }
            _ => "Paths fork where tokens nearly tie. Each goes on with the top token.".into(),
        };
        Flow::of(words, PLAIN)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let paths = self.paths(workspace);
        let map = self.map(workspace, &paths);
        let view = MapView { map: &map, paths: &paths, follows_sliders: follows_sliders(workspace) };
        // The data holds the user's own paths. What the map has grown beside them joins it only once `G` has kept it.
        let chance = |node: NodeId| {
            let starts_there = |stretch: &&Stretch| stretch.spots[0].node == Some(node);
            if view.follows_sliders { view.chance(map.stretches.iter().find(starts_there)?) } else { None }
        };
        let vocabulary = |scorer: &ScorerId| workspace.models.vocabulary(scorer);
        let margin = ties::saved_verdict(workspace).map(|saved| &saved.margin);
        Some(report::views::tree(&request, workspace.document.tree(), margin, &chance, &vocabulary))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        let paths = self.paths(workspace);
        if let Some(destination) = map_moves::down(&self.map(workspace, &paths), &paths, by) {
            self.visit(destination, workspace);
        }
    }

    fn stop(&mut self) {
        self.keeping = self.keeping.map(|_| 0);
    }

    fn sliders(&self, workspace: &Workspace) -> Vec<Slider> {
        [pipeline::sliders(workspace), vec![Slider::TieGap]].concat()
    }

    fn restore(&mut self, _saved: &ViewState) {
        self.keeping = None;
    }
}

impl TreeScreen {
    fn paths<'a>(&'a self, workspace: &'a Workspace) -> Paths<'a> {
        let (tree, cursor) = workspace.shown_tree();
        Paths {
            tree,
            growth: &self.growth,
            cursor,
            tie_gap: workspace.settings().tie_gap,
            scorer: workspace.scorer_info(),
        }
    }

    /// As the next frame will have it.
    fn map(&self, workspace: &Workspace, paths: &Paths) -> Map {
        let drawn = self.drawn_in.get().filter(|&(size, _)| size == workspace.size);
        map_in(drawn.map_or(largest_area(workspace), |(_, area)| area), workspace, paths)
    }

    fn most_tips(&self, workspace: &Workspace) -> usize {
        if workspace.capabilities().costs_requests { self.keeping.unwrap_or(0) } else { usize::MAX }
    }

    /// The texts that it grows next.
    fn tips(&self, workspace: &Workspace, paths: &Paths, map: &Map) -> Vec<Prefix> {
        let mut tips = map.tips(paths);
        // The details show the gaps along the whole greedy text.
        let end = map.line[map.line.len() - 1];
        let is_short = workspace.details && end.depth < paths.prompt_length() + ties::GREEDY_TOKENS;
        if is_short && paths.is_tip(end) && tips.iter().all(|tip| tip.last() != Some(&end)) {
            tips.push(map.line.clone());
        }
        let most = self.most_tips(workspace);
        tips.iter().map(|tip| paths.text(tip)).filter(|text| can_go_on(text, &paths.scorer)).take(most).collect()
    }

    /// Adds all that the map shows to a tree, and gives the first node of each stretch.
    fn graft_map(&self, map: &Map, tree: &mut Tree, settings: &Settings) -> Result<()> {
        for index in 0..map.stretches.len() {
            self.growth.graft(tree, &map.path_through(index), settings)?;
        }
        Ok(())
    }

    fn keep_once_grown(&mut self, workspace: &mut Workspace) {
        let paths = self.paths(workspace);
        let map = self.map(workspace, &paths);
        let has_failed = matches!(workspace.tasks.status(GROW.id), Some(Status::Failed(_)));
        if has_failed || workspace.scorable_prefix().is_none() || self.tips(workspace, &paths, &map).is_empty() {
            self.keeping = None;
            let before = workspace.document.tree().len();
            let grafted = self.graft_map(&map, workspace.document.edit_tree(), &workspace.controls.settings);
            let added = workspace.document.tree().len() - before;
            if workspace.attempt(grafted).is_some() && !has_failed {
                workspace.inform(format!("{} of the map joined your work.", counted(added, "more token")));
            }
        }
    }

    /// What was only grown on the way becomes the user's.
    fn visit(&self, (path, depth): Destination, workspace: &mut Workspace) {
        if let Some(nodes) = self.graft(&path, workspace) {
            workspace.document.fill_tree().visit(nodes[nodes.len() - 1]);
            workspace.go(nodes[depth]);
        }
    }

    fn graft(&self, path: &[Spot], workspace: &mut Workspace) -> Option<Vec<NodeId>> {
        if let Some(nodes) = path.iter().map(|spot| spot.node).collect() {
            return Some(nodes);
        }
        let nodes = self.growth.graft(workspace.document.edit_tree(), path, &workspace.controls.settings);
        workspace.attempt(nodes)
    }

    /// A click on the map, or on the line that the details show.
    pub fn go_to(&self, key: TextKey, workspace: &mut Workspace) {
        let map = self.map(workspace, &self.paths(workspace));
        let on_line =
            || map.line.iter().position(|spot| spot.key == key).map(|depth| (map.line[..=depth].into(), depth));
        if let Some(destination) = map.find(key).map(|(index, at)| map_moves::at(&map, index, at)).or_else(on_line) {
            self.visit(destination, workspace);
        }
    }

    fn fold(&self, map: &Map, workspace: &mut Workspace) {
        let (index, _) = map.selected;
        let stretch = &map.stretches[index];
        let is_folded = self.paths(workspace).is_folded(stretch.last());
        if (is_folded || !stretch.children.is_empty())
            && let Some(nodes) = self.graft(&map.path_to(index, stretch.spots.len() - 1), workspace)
        {
            workspace.document.edit_tree().toggle_fold(nodes[nodes.len() - 1]);
        }
    }
}

fn largest_area(workspace: &Workspace) -> Rect {
    let (columns, rows) = workspace.size;
    Rect::new(0, 0, columns, rows.saturating_sub(ROWS_AROUND))
}

fn map_in(area: Rect, workspace: &Workspace, paths: &Paths) -> Map {
    Map::new(paths, &workspace.spelling(), room(Rows::of(Areas::of(area, !workspace.details).paths, paths).map))
}

fn without_repeats<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

fn room(area: Rect) -> Room {
    Room { cells: area.cells().max(1), rows: area.lines().max(1) }
}

/// A server shows too few tokens for that.
fn follows_sliders(workspace: &Workspace) -> bool {
    workspace.capabilities().scores_every_token && workspace.can_score(workspace.document.source())
}

/// Those in sight whose chances aren't known at the present settings, each with its tokens.
fn forks_without_chances(workspace: &Workspace, paths: &Paths, map: &Map) -> Vec<(Prefix, Vec<TokenId>)> {
    let is_known = |spot| paths.growth.chance(spot).is_some_and(|(_, sampling)| sampling == workspace.sampling());
    let mut due: Vec<usize> = map.shown().flat_map(|(index, _)| map.ancestry(index)).collect();
    due.retain(|&index| index > 0 && !is_known(map.stretches[index].spots[0]));
    due.sort_unstable();
    due.dedup();
    let fork = |ways: &[usize]| {
        let parent = map.stretches[ways[0]].parent?;
        let text = paths.text(&map.path_to(parent, map.stretches[parent].spots.len() - 1));
        let tokens = ways.iter().filter_map(|&way| map.stretches[way].spots[0].token).collect();
        (text.source.first_scored()..=paths.scorer.context).contains(&text.ids.len()).then_some((text, tokens))
    };
    due.chunk_by(|&a, &b| map.stretches[a].parent == map.stretches[b].parent).filter_map(fork).collect()
}

/// The selected branch, or from the trunk the part after the prompt that the cursor is in, or else the whole prompt.
fn remove(map: &Map, workspace: &mut Workspace) {
    let tree = workspace.document.tree();
    let cursor = workspace.document.cursor();
    let first = map.stretches[map.selected.0].spots[0].depth;
    let branch = tree.path(cursor).into_iter().skip(first).find(|&node| !tree[node].is_in_prompt());
    let top = tree.root_of(cursor).top;
    let refuge = match branch {
        Some(branch) => tree[branch].parent(),
        None => tree.roots().filter(|root| root.top != top).last().map(|root| root.prompt_end),
    };
    let Some(refuge) = refuge else {
        return workspace.inform("This is the only prompt, so it stays. e starts another.");
    };
    let before = tree.len();
    workspace.go(refuge);
    workspace.document.edit_tree().delete(branch.unwrap_or(top));
    workspace
        .inform(format!("Deleted {}. u brings them back.", counted(before - workspace.document.tree().len(), "node")));
}
