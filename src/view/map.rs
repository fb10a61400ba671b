//! Builds the view of the map, which shows where the text's paths fork, and the chance of each branch.

use std::ops::Range;

use super::grid::Grid;
use super::map_layout::{Map, MapRoom, Stretch};
use crate::exploration::growth::{Paths, Spot, TextKey};
use crate::exploration::tree::{Segment, Tree};
use crate::scorer::Prefix;
use crate::text::format::{count, percent};
use crate::token::Spelling;

/// The size of the map on a slide, in character cells and rows. It is small enough for the letters to be read from the
/// back of a classroom.
pub const SLIDE_ROOM: MapRoom = MapRoom { cells: 76, rows: 7 };

/// The size of the map on a page, in character cells and rows. The map shows the branches of the same forks as on a
/// slide, and the extra rows are for more of the paths that the user has made.
pub const PAGE_ROOM: MapRoom = MapRoom { cells: 76, rows: 14 };

/// The symbol that marks a fork whose branches lead to different answers.
pub const DECIDES: &str = "◆";
/// The legend for a map that shows answers, which explains the map's two symbols.
pub const ANSWERS_LEGEND: &str = "→ is a path's answer, and ◆ a fork that decides it";

pub struct MapToken {
    pub text: String,
    pub key: TextKey,
    pub is_in_prompt: bool,
    pub is_selected: bool,
}

/// One branch of the map. Its text runs from one fork that is shown to the next, or to the map's right edge.
#[derive(Default)]
pub struct Branch {
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub row: usize,
    /// The horizontal position at which the branch starts, in terminal cells from the map's left edge.
    pub column: usize,
    /// Whether this branch, or one of its descendants, is in the visible rows. The fields below are filled in only if
    /// this is true.
    pub is_needed: bool,
    pub tokens: Vec<MapToken>,
    /// The chance of the branch's first token at its fork.
    pub chance: Option<f64>,
    /// Whether the branch's fork is a near-tie.
    pub is_tie: bool,
    /// Whether the sampling settings cut the branch's first token, or the first token of one of its ancestors.
    pub is_cut: bool,
    /// Whether the top token was taken at every fork on the way to the branch.
    pub is_greedy: bool,
    pub leads_to_cursor: bool,
    pub is_folded: bool,
    /// Whether the branch's first token differs from that of another branch at the same fork only by a leading space.
    pub has_twin: bool,
    /// The number of further paths that the user has made, which fork off this branch but aren't shown on the map.
    pub more_paths: usize,
    /// The answer that the reply along this branch ends up giving. It is `None` unless the map shows answers and this
    /// is the rightmost branch in its row of the map.
    pub answer: Option<String>,
    /// Whether this branch's path leads to a different answer from the path in the map's first row.
    pub has_other_answer: bool,
    /// Whether this branch ends in a fork whose paths lead to different answers.
    pub decides: bool,
}

impl Branch {
    pub fn chance_in_words(&self) -> String {
        self.chance.map(|chance| if chance > 0.0 { percent(chance) } else { "cut".into() }).unwrap_or_default()
    }
}

pub struct MapView {
    /// All the map's branches. The first is the text before any fork, and a parent comes before its children.
    pub branches: Vec<Branch>,
    pub rows: usize,
    pub shown_rows: Range<usize>,
    /// Whether the start of the text is cut off at the map's left edge.
    pub skips_start: bool,
    /// Whether the map shows each path's answer at the end of its row.
    pub has_answers: bool,
    /// A note on how to read the forks, such as whether their chances are the model's own or those under the current
    /// settings.
    pub legend: &'static str,
    /// A note on how the selected branch's first token was chosen, with the gap at its fork.
    pub selection: Option<String>,
}

/// Returns the chance of the first token of the branch `stretch`, or `None` if it is unknown or the branch has no
/// parent. This is the chance under the current settings if `follows_sliders` is true, and otherwise the model's own
/// chance.
pub fn chance_at_fork(map: &Map, paths: &Paths, stretch: &Stretch, follows_sliders: bool) -> Option<f64> {
    let fork = map.stretches[stretch.parent?].last();
    if follows_sliders {
        paths.growth.chance(stretch.spots[0]).map(|(chance, _)| chance.probability)
    } else {
        paths.own_chance(fork, stretch.spots[0])
    }
}

impl MapView {
    /// Makes the view of a map. It shows the chances under the current settings if `follows_sliders` is true, and
    /// otherwise the model's own chances.
    pub fn of(map: &Map, paths: &Paths, follows_sliders: bool) -> Self {
        let outline = |stretch: &Stretch| Branch {
            parent: stretch.parent,
            children: stretch.children.clone(),
            row: stretch.row,
            column: stretch.column,
            ..Branch::default()
        };
        let mut branches: Vec<Branch> = map.stretches.iter().map(outline).collect();
        for index in map.shown().flat_map(|(index, _)| map.ancestry(index)) {
            branches[index].is_needed = true;
        }
        for index in map.ancestry(map.selected.0) {
            branches[index].leads_to_cursor = true;
        }
        for (index, stretch) in map.stretches.iter().enumerate() {
            if !branches[index].is_needed {
                continue;
            }
            let first = stretch.spots[0];
            let fork = stretch.parent.map(|parent| map.stretches[parent].last());
            let best = fork.and_then(|fork| paths.summary(fork)?.leaders.first().map(|&(token, _)| token));
            let (is_parent_cut, is_parent_greedy) =
                stretch.parent.map_or((false, true), |parent| (branches[parent].is_cut, branches[parent].is_greedy));
            let branch = &mut branches[index];
            branch.chance = chance_at_fork(map, paths, stretch, follows_sliders);
            branch.is_tie = fork.is_some_and(|fork| paths.is_tie(fork));
            branch.is_cut = is_parent_cut || (follows_sliders && !first.is_in_prompt && branch.chance == Some(0.0));
            branch.is_greedy = is_parent_greedy && (fork.is_none() || first.is_in_prompt || best == first.token);
            branch.is_folded = paths.is_folded(stretch.last());
            branch.has_twin = has_twin(map, paths, index);
            branch.answer.clone_from(&stretch.answer);
            let endings = stretch.ending.as_ref().zip(map.stretches[0].ending.as_ref());
            branch.has_other_answer = endings.is_some_and(|(own, first)| own.differs_from(first));
            branch.decides = map.decides(stretch);
            branch.more_paths = paths_out_of_sight(paths, stretch);
            let token = |(at, (spot, piece)): (usize, (&Spot, &String))| MapToken {
                text: piece.clone(),
                key: spot.key,
                is_in_prompt: spot.is_in_prompt,
                is_selected: map.selected == (index, Some(at)) && (index > 0 || !spot.is_in_prompt),
            };
            branch.tokens = stretch.spots.iter().zip(&stretch.pieces).enumerate().map(token).collect();
        }
        let legend = match (follows_sliders, map.closest_races.is_empty()) {
            _ if map.rows == 1 => "",
            (true, true) => "chances at these settings",
            (false, true) => "the model's own chances",
            (true, false) => "no near-tie: the closest races",
            (false, false) => "no near-tie: the closest races, with the model's own chances",
        };
        let (rows, shown_rows) = (map.rows, map.shown_rows.clone());
        Self {
            branches,
            rows,
            shown_rows,
            skips_start: map.start > 0,
            has_answers: paths.reader.is_some(),
            legend,
            selection: selection(map, paths),
        }
    }

    /// Returns a note on how many of the map's rows are scrolled out of view, above and below.
    pub fn more_rows(&self) -> String {
        let sides = [("↑", self.shown_rows.start), ("↓", self.rows - self.shown_rows.end)];
        let notes = sides
            .into_iter()
            .filter(|&(_, rows)| rows > 0)
            .map(|(arrow, rows)| format!("{arrow} {} more", count(rows)));
        notes.collect::<Vec<_>>().join("  ")
    }
}

fn has_twin(map: &Map, paths: &Paths, index: usize) -> bool {
    let stretches = &map.stretches;
    let bytes = |index: usize| stretches[index].spots[0].token.map(|token| paths.scorer.vocabulary.bytes(token));
    let word = bytes(index).and_then(|bytes| bytes.strip_prefix(b" "));
    let mut ways = stretches[index].parent.iter().flat_map(|&parent| &stretches[parent].children);
    word.is_some() && ways.any(|&other| bytes(other) == word)
}

fn paths_out_of_sight(paths: &Paths, stretch: &Stretch) -> usize {
    match stretch.spots[0].node {
        Some(node) if stretch.children.is_empty() => {
            paths.tree.below(node).filter(|&node| paths.tree[node].children.is_empty()).count() - 1
        }
        _ => 0,
    }
}

fn selection(map: &Map, paths: &Paths) -> Option<String> {
    let stretch = &map.stretches[map.selected.0];
    let how = paths.tree[stretch.spots[0].node?].edge()?.how.name();
    let gap = paths.summary(map.stretches[stretch.parent?].last()).map(|summary| summary.shown_gap());
    Some(gap.map_or(how.into(), |gap| format!("{how} · gap {gap}")))
}

/// Returns a table of all the paths that the user has made, with their full text. Each row is one branch, and gives the
/// number of the row that it continues.
pub fn own_paths(tree: &Tree, spelling_of: &dyn Fn(&Prefix) -> Spelling) -> Grid {
    let row = |(number, segment): (usize, &Segment)| {
        let nodes = tree.segment_nodes(segment);
        let first = &tree[segment.first];
        let before = tree.prefix(first.parent().unwrap_or(segment.first));
        let spelling = spelling_of(&before);
        let mut pieces = spelling.pieces(&tree.tokens(&nodes));
        if let Some(transcript) = &tree.root_of(segment.first).transcript {
            let given = nodes.iter().filter(|&&node| tree[node].edge().is_some() && tree[node].is_in_prompt()).count();
            transcript.fold(before.ids.len(), &mut pieces[..given]);
            super::text::hide_start(&mut pieces[..given]);
        }
        [
            count(number),
            segment.parent.map(|parent| count(parent + 1)).unwrap_or_default(),
            pieces.concat(),
            first.edge().map_or("prompt", |edge| edge.how.name()).into(),
            first.edge().and_then(|edge| edge.standing).map(|it| percent(it.raw_probability)).unwrap_or_default(),
        ]
    };
    let headings = [">path", ">after path", "text", "its first token", ">the model's chance"];
    Grid::new(headings, (1..).zip(&tree.outline()).map(row)).filled()
}
