//! The Tree screen (tab 2), which shows the map of the text's paths and their forks.

pub mod moves;

use anyhow::Result;

use self::moves::Destination;
use super::screen::{Conditions, Screen};
use super::{greedy, status};
use crate::analysis::answer::AnswerRule;
use crate::analysis::grow::{ForkChances, Grow};
use crate::analysis::ties::{Departures, can_go_on};
use crate::exploration::growth::{Growth, Paths, Spot, TextKey};
use crate::exploration::tree::{NodeId, Tree};
use crate::exploration::{ScreenId, ViewState};
use crate::report::{self, Report, Request};
use crate::sampling::Settings;
use crate::scorer::{Prefix, ScorerId};
use crate::session::action::Action;
use crate::session::slider::Slider;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::{Status, TaskSlot};
use crate::session::way::Way;
use crate::session::workspace::desk::FrontEndSpace;
use crate::session::workspace::pipeline;
use crate::session::workspace::state::Workspace;
use crate::text::format::counted;
use crate::token::TokenId;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::grid::Block;
use crate::view::map::{ANSWERS_LEGEND, MapView, PAGE_ROOM, SLIDE_ROOM, chance_at_fork, own_paths};
use crate::view::map_layout::{HORIZON, Map, Stretch};
use crate::view::remark::{Remark, Tone};
use crate::view::text::Lead;

const GROW: TaskSlot<Grow> = TaskSlot::new("growth", Priority::Growth);
const CHANCES: TaskSlot<ForkChances> = TaskSlot::new("chances at forks", Priority::Chart);
/// The most tokens that one press of the `G` key adds to the map on a server, where each token costs a request.
const MOST_TOKENS_A_KEY: usize = 300;

#[derive(Default)]
pub struct TreeScreen {
    growth: Growth,
    /// This is `Some` while the map grows after the user has pressed `G`, the key that extends the map's paths and
    /// keeps them. The value is how many more tokens may be requested from a server. When growing ends, the map's
    /// tokens are added to the user's saved work, and this returns to `None`.
    keeping: Option<usize>,
}

impl Screen for TreeScreen {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        if action == Action::Cancel {
            self.keeping = self.keeping.map(|_| 0);
            return;
        }
        if !workspace.document.has_text() {
            return;
        }
        let paths = self.paths(workspace);
        let map = self.map(workspace, &paths);
        match action {
            Action::Across(Way::Forward) => self.visit(moves::right(&map), workspace),
            Action::Across(Way::Back) => self.visit(moves::left(&map, &paths), workspace),
            Action::Grow => self.keeping = self.keeping.xor(Some(MOST_TOKENS_A_KEY)),
            Action::Fold => self.fold(&map, workspace),
            Action::DeleteBranch => remove(&map, workspace),
            _ => {}
        }
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        let paths = self.paths(workspace);
        let FrontEndSpace { map, other_map, .. } = workspace.desk.space;
        let maps = [map, other_map].map(|room| Map::new(&paths, &workspace.spelling(), room));
        let tips = without_repeats(maps.iter().flat_map(|map| self.tips(workspace, &paths, map)));
        let tips: Vec<Prefix> = tips.into_iter().take(self.most_tips(workspace)).collect();
        if follows_sliders(workspace) {
            let forks = without_repeats(maps.iter().flat_map(|map| forks_without_chances(workspace, &paths, map)));
            if !forks.is_empty() {
                workspace.tasks.want(CHANCES, ForkChances::new(forks, &workspace.controls.settings.sampling));
            }
        }
        if !tips.is_empty() {
            workspace.tasks.want(GROW, Grow::new(tips, &workspace.controls.settings.sampling));
        }
        if !workspace.capabilities().costs_requests {
            greedy::want_greedy(workspace, workspace.shown_prompt());
            if workspace.desk.details {
                greedy::want_verdict(workspace);
            }
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.desk.screen != ScreenId::Tree {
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

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        Conditions {
            sliders: [pipeline::sliders(workspace), vec![Slider::TieGap]].concat(),
            ..Conditions::usual(workspace)
        }
    }

    fn exhibit(&self, workspace: &Workspace, extent: Extent) -> Option<Exhibit> {
        let paths = self.paths(workspace);
        let spelling = workspace.spelling();
        let map = Map::new(&paths, &spelling, if extent == Extent::Slide { SLIDE_ROOM } else { PAGE_ROOM });
        let view = MapView::of(&map, &paths, follows_sliders(workspace));
        let marks = if view.has_answers { ANSWERS_LEGEND } else { "a line is as thick as its token is likely" };
        let notes = [view.legend, &view.more_rows(), marks, "blue is the greedy path"].map(str::to_owned);
        let lead =
            if view.skips_start { Lead::prompt(&paths.text(&map.line[..map.start]), &spelling) } else { Lead::None };
        let mut exhibit = Exhibit::of(lead, View::Map(view), notes);
        if extent == Extent::Whole {
            let own_paths = own_paths(workspace.document.tree(), &|text| workspace.spelling_after(text));
            exhibit.appendix = vec![Block::Heading("Every path that was taken".into()), Block::Table(own_paths)];
        }
        Some(exhibit)
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let capabilities = workspace.capabilities();
        let words = match workspace.tasks.status(GROW.id) {
            failed @ Some(Status::Failed(_)) => return status::sentence(failed, status::running, || None),
            Some(_) if capabilities.costs_requests => return Remark::of("Growing the map. Esc stops.", Tone::Working),
            _ if let Some(verdict) = greedy::saved_verdict_in_words(workspace) => verdict,
            _ if !capabilities.scores_new_text => "This is the logged reply. n goes to its next near-tie.".into(),
            _ if capabilities.costs_requests => format!(
                "On a server, the map grows only when you press G, with a request for each token, up to {MOST_TOKENS_A_KEY}."
            ),
            _ if workspace.desk.details && greedy::check_verdict(workspace).is_ok() => {
                return greedy::verdict_sentence(workspace);
            }
            _ if workspace.desk.details => {
                greedy::greedy(workspace).and_then(Departures::of).map(|leaving| leaving.in_words()).unwrap_or_default()
            }
            _ if workspace.desk.answers.is_some() => format!("Paths fork at close rivals: {ANSWERS_LEGEND}."),
            _ if self.paths(workspace).closest_races(HORIZON).is_ok_and(|races| !races.is_empty()) => {
                format!("No near-tie in the next {HORIZON} tokens, so the map forks where the top two are closest.")
            }
            _ => "Paths fork where tokens nearly tie. Each goes on with the top token.".into(),
        };
        Remark::of(words, Tone::Plain)
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let paths = self.paths(workspace);
        let map = self.map(workspace, &paths);

        // The report lists only the paths that are part of the user's saved work. The map also generates branches only
        // for display, and those are included only after the user has kept them with the `G` key.
        let chance = |node: NodeId| {
            let starts_there = |stretch: &&Stretch| stretch.spots[0].node == Some(node);
            if follows_sliders(workspace) {
                chance_at_fork(&map, &paths, map.stretches.iter().find(starts_there)?, true)
            } else {
                None
            }
        };
        let vocabulary = |scorer: &ScorerId| workspace.models.vocabulary(scorer);
        let margin = greedy::saved_verdict(workspace).map(|saved| &saved.margin);
        Some(report::views::tree(&request, workspace.document.tree(), margin, &chance, &vocabulary))
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        let paths = self.paths(workspace);
        if let Some(destination) = moves::down(&self.map(workspace, &paths), &paths, by) {
            self.visit(destination, workspace);
        }
    }

    fn restore(&mut self, _saved: &ViewState) {
        self.keeping = None;
    }
}

impl TreeScreen {
    pub fn paths<'a>(&'a self, workspace: &'a Workspace) -> Paths<'a> {
        let (tree, cursor) = workspace.shown_tree();
        Paths {
            tree,
            growth: &self.growth,
            cursor,
            tie_gap: workspace.settings().tie_gap,
            scorer: workspace.scorer_info(),
            reader: workspace.desk.answers.as_ref().map(AnswerRule::reader),
            sampling: workspace.sampling(),
        }
    }

    /// Lays the map out at the size at which the user interface currently displays it.
    fn map(&self, workspace: &Workspace, paths: &Paths) -> Map {
        Map::new(paths, &workspace.spelling(), workspace.desk.space.map)
    }

    fn most_tips(&self, workspace: &Workspace) -> usize {
        if workspace.capabilities().costs_requests { self.keeping.unwrap_or(0) } else { usize::MAX }
    }

    /// Returns the full text of each branch of the map that should be extended by another token.
    fn tips(&self, workspace: &Workspace, paths: &Paths, map: &Map) -> Vec<Prefix> {
        let mut tips = map.tips(paths);
        // The detailed display shows the gaps along the whole greedy reply, so also extend the cursor's path until that
        // reply has its full length.
        let end = map.line[map.line.len() - 1];
        let is_short = workspace.desk.details && end.depth < paths.prompt_length() + greedy::GREEDY_TOKENS;
        if is_short && paths.is_tip(end) && tips.iter().all(|tip| tip.last() != Some(&end)) {
            tips.push(map.line.clone());
        }
        let most = self.most_tips(workspace);
        tips.iter().map(|tip| paths.text(tip)).filter(|text| can_go_on(text, &paths.scorer)).take(most).collect()
    }

    /// Adds every path on the map to `tree`, including the tokens that the map generated only for display, which aren't
    /// yet part of the user's saved work.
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
                workspace.inform(format!("Your work now includes the map: {}.", counted(added, "more token")));
            }
        }
    }

    /// Moves the cursor to a position on the map. The path to that position may have tokens that the map generated only
    /// for display, and those are first added to the user's saved work.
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

    /// Moves the cursor to the token that was clicked. The token is either on the map, or on the cursor's path, which
    /// the detailed display shows separately.
    pub fn go_to(&self, key: TextKey, workspace: &mut Workspace) {
        let map = self.map(workspace, &self.paths(workspace));
        let on_line =
            || map.line.iter().position(|spot| spot.key == key).map(|depth| (map.line[..=depth].into(), depth));
        if let Some(destination) = map.find(key).map(|(index, at)| moves::at(&map, index, at)).or_else(on_line) {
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

fn without_repeats<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.contains(&item) {
            kept.push(item);
        }
    }
    kept
}

/// Whether the chances at the map's forks are recomputed when the sliders move. This needs a loaded model that scores
/// every token, and a server returns too few tokens for it.
pub fn follows_sliders(workspace: &Workspace) -> bool {
    workspace.capabilities().scores_every_token && workspace.can_score(workspace.document.source())
}

/// Returns the visible forks whose chances haven't been computed for the current settings. Each fork is given as the
/// text before it, and the first token of each branch that lacks a chance.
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

/// Deletes the selected branch of the map. If the selection is before the first fork, it deletes the reply that the
/// cursor is in. If the cursor is in no reply, it deletes the whole prompt, unless that is the only prompt.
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
