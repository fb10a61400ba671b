//! Which forks the map opens in the room that it has, and where each stretch of text goes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::analysis::answer::Ending;
use crate::exploration::growth::{Paths, Spot, TextKey};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TOKENS_A_WORD, TokenId};

/// How many tokens ahead the map looks for its first fork.
pub const HORIZON: usize = 24;
/// The cells that a fork takes: a space, the joint and a chance.
pub const FORK_CELLS: usize = 8;
/// Where answers are read, they take so many cells at the end of each row.
pub const ANSWER_CELLS: usize = 16;
/// A path grows past the edge until its answer is complete, but to no more tokens than `ties` reads by default.
const LONGEST_REPLY: usize = 384;
/// A fork opens only with this much room for its texts.
const LEAST_TEXT: usize = 12;
/// Paths grow a little past the edge, so that they also fill a somewhat different room.
const SPARE_CELLS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapRoom {
    pub cells: usize,
    pub rows: usize,
}

impl MapRoom {
    /// Gives how many rows the map tries to fill. In a tall room, every other row stays blank.
    fn rows_to_fill(self) -> usize {
        self.rows.div_ceil(2).max(self.rows.min(7))
    }

    fn last_fork_column(self) -> usize {
        self.cells.saturating_sub(FORK_CELLS + LEAST_TEXT)
    }
}

/// The text from one open fork to the next, or to the edge.
pub struct Stretch {
    pub spots: Vec<Spot>,
    /// The text of each spot. The list is empty for a stretch that is out of sight and has no fork.
    pub pieces: Vec<String>,
    /// The tokens just before the stretch, whose last word it may finish.
    before: Vec<TokenId>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub column: usize,
    pub row: usize,
    /// Where answers are read: the one that it leads to, along the first way at each of its forks.
    pub ending: Option<Ending>,
    /// That answer as it is shown, for a stretch that ends a row in sight.
    pub answer: Option<String>,
}

impl Stretch {
    /// Gives the column after this many of the stretch's pieces.
    pub fn column_after(&self, pieces: usize) -> usize {
        self.column + self.pieces.iter().take(pieces).map(|piece| cells::width(piece)).sum::<usize>()
    }

    pub fn last(&self) -> Spot {
        self.spots[self.spots.len() - 1]
    }
}

pub struct Map {
    pub room: MapRoom,
    /// The path from the root, through the cursor.
    pub line: Vec<Spot>,
    /// The index in `line` of the first spot that is in sight.
    pub start: usize,
    /// The stretches. The first is the trunk, and a parent comes before its children.
    pub stretches: Vec<Stretch>,
    pub rows: usize,
    pub shown_rows: Range<usize>,
    /// The stretch that has the cursor, and where in it, unless that is out of sight.
    pub selected: (usize, Option<usize>),
    /// The closest races, which stand in for near-ties if the text has none.
    pub closest_races: Vec<TextKey>,
    /// The path from the root to where the search for a first fork goes on.
    searching: Option<Vec<Spot>>,
}

impl Map {
    pub fn new(paths: &Paths, spelling: &Spelling, mut room: MapRoom) -> Self {
        if paths.reader.is_some() {
            room.cells = room.cells.saturating_sub(ANSWER_CELLS).max(1);
        }
        let (closest_races, searching) = match paths.closest_races(HORIZON) {
            Ok(races) => (races, None),
            Err(path) => (Vec::new(), Some(path)),
        };
        let mut map = Self {
            room,
            line: paths.line(),
            start: 0,
            stretches: Vec::new(),
            rows: 1,
            shown_rows: 0..0,
            selected: (0, None),
            closest_races,
            searching,
        };
        map.start = map.first_shown(paths, spelling);
        let before = last_tokens(&[], &map.line[..map.start]);
        map.add_stretch(paths, map.line[map.start], before, None, usize::from(map.start > 0));
        map.open_forks(paths, spelling);
        map.place_rows();
        map.find_cursor(paths);
        for index in 0..map.stretches.len() {
            if map.shown_rows.contains(&map.stretches[index].row) {
                map.spell(index, paths, spelling);
            }
        }
        if paths.reader.is_some() {
            map.read_answers(paths, spelling);
        }
        map
    }

    /// From the root through this stretch, and on past the edge as far as the reply is known.
    fn whole_path(&self, paths: &Paths, index: usize) -> Vec<Spot> {
        let stretch = &self.stretches[index];
        let mut path = self.path_to(index, stretch.spots.len() - 1);
        path.extend(paths.onward_from(stretch.last()));
        path
    }

    /// Children come after their parent, so going backwards finds each fork's ways already read.
    fn read_answers(&mut self, paths: &Paths, spelling: &Spelling) {
        for index in (0..self.stretches.len()).rev() {
            if let Some(&first_way) = self.stretches[index].children.first() {
                self.stretches[index].ending = self.stretches[first_way].ending.clone();
                continue;
            }
            let ending = paths.ending(&self.whole_path(paths, index));
            let stretch = &mut self.stretches[index];
            if self.shown_rows.contains(&stretch.row) {
                stretch.answer = ending.as_ref().map(|ending| match ending {
                    Ending::Answer(text) => spelling.mask.apply(&one_line(text)),
                    Ending::NoAnswer => "no answer".into(),
                    Ending::Unfinished => "…".into(),
                });
            }
            stretch.ending = ending;
        }
    }

    /// Whether this stretch ends in a fork whose ways lead to different answers.
    pub fn decides(&self, stretch: &Stretch) -> bool {
        let endings = || stretch.children.iter().filter_map(|&way| self.stretches[way].ending.as_ref());
        endings().any(|ending| endings().any(|other| ending.differs_from(other)))
    }

    fn ways(&self, paths: &Paths, spot: Spot) -> Vec<Spot> {
        paths.ways(spot, self.closest_races.contains(&spot.key))
    }

    fn is_fork(&self, paths: &Paths, spot: Spot) -> bool {
        !paths.is_folded(spot) && (paths.own_children(spot).len() > 1 || self.ways(paths, spot).len() > 1)
    }

    /// Gives the depth at which the trunk starts, so that there is room for the first fork and for the cursor.
    fn first_shown(&self, paths: &Paths, spelling: &Spelling) -> usize {
        let cursor = paths.tree[paths.cursor].depth;
        let prompt_end = paths.prompt_length().min(self.line.len() - 1);
        let is_fork = |depth: usize| self.is_fork(paths, self.line[depth]);
        let horizon = self.line.len().min(cursor.max(prompt_end) + HORIZON);
        let first_fork = (0..horizon).find(|&depth| is_fork(depth)).unwrap_or(prompt_end);
        // The earliest depth from which the text up to `end` fits.
        let fitting = |end: usize, room: usize, counts_forks: bool| {
            let from = end.saturating_sub(2 * self.room.cells);
            let pieces = spell(&self.line[from..=end], &last_tokens(&[], &self.line[..from]), paths, spelling);
            let mut used = 0;
            let fits = |&depth: &usize| {
                let piece = &pieces[depth - from];
                let is_way = counts_forks && depth > 0 && is_fork(depth - 1);
                used += if counts_forks && depth == end { 0 } else { cells::width(piece) };
                used += if is_way { FORK_CELLS + usize::from(!piece.starts_with(' ') && depth < end) } else { 0 };
                used <= room
            };
            (from..=end).rev().take_while(fits).last().unwrap_or(end)
        };
        let for_fork = fitting(first_fork, self.room.cells * 2 / 5, false);
        let for_cursor = fitting(cursor, self.room.last_fork_column() + FORK_CELLS, true);
        match for_fork.max(for_cursor) {
            0 => 0,
            // An ellipsis takes a cell.
            _ => for_fork.max(fitting(cursor, self.room.last_fork_column() + FORK_CELLS - 1, true)),
        }
    }

    /// Adds a stretch that starts at `first`, with as much of what follows as may be needed.
    fn add_stretch(&mut self, paths: &Paths, first: Spot, before: Vec<TokenId>, parent: Option<usize>, column: usize) {
        let mut spots = vec![first];
        let mut end = column;
        for spot in paths.onward_from(first).take(2 * self.room.cells) {
            if end >= self.room.cells + SPARE_CELLS || paths.is_folded(spots[spots.len() - 1]) {
                break;
            }
            if !spot.is_in_prompt
                && let Some(token) = spot.token
            {
                end += paths.scorer.vocabulary.token_text(token).chars().count();
            }
            spots.push(spot);
        }
        self.stretches.push(Stretch {
            spots,
            pieces: Vec::new(),
            before,
            parent,
            children: Vec::new(),
            column,
            row: 0,
            ending: None,
            answer: None,
        });
    }

    fn spell(&mut self, index: usize, paths: &Paths, spelling: &Spelling) {
        let stretch = &mut self.stretches[index];
        if stretch.pieces.is_empty() {
            stretch.pieces = spell(&stretch.spots, &stretch.before, paths, spelling);
            if stretch.parent.is_some() && !stretch.pieces[0].starts_with(' ') {
                stretch.pieces[0].insert(0, ' ');
            }
        }
    }

    /// Opens the forks that there is room for, the earliest first. The user's own forks, and those on the way to the
    /// cursor, open even if rows are short.
    fn open_forks(&mut self, paths: &Paths, spelling: &Spelling) {
        let cursor = paths.tree[paths.cursor].depth;
        let next_fork = |map: &Self, index: usize, from: usize| {
            let spots = &map.stretches[index].spots;
            let at = (from..spots.len()).find(|&at| map.is_fork(paths, spots[at]))?;
            Some(Reverse((spots[at].depth, index, at)))
        };
        let mut waiting = BinaryHeap::from_iter(next_fork(self, 0, 0));
        while let Some(Reverse((depth, index, at))) = waiting.pop() {
            self.spell(index, paths, spelling);
            let fork = self.stretches[index].spots[at];
            let column = self.stretches[index].column_after(at + 1);
            if column > self.room.last_fork_column() {
                continue;
            }
            let ways = self.ways(paths, fork);
            let is_needed = paths.own_children(fork).len() > 1 || (depth < cursor && self.line[depth] == fork);
            if !is_needed && self.rows + ways.len() - 1 > self.room.rows_to_fill() {
                waiting.extend(next_fork(self, index, at + 1));
                continue;
            }
            self.rows += ways.len() - 1;
            let children = self.stretches.len()..self.stretches.len() + ways.len();
            let stretch = &mut self.stretches[index];
            stretch.spots.truncate(at + 1);
            stretch.pieces.truncate(at + 1);
            stretch.children = children.collect();
            let before = last_tokens(&stretch.before, &stretch.spots);
            for way in ways {
                self.add_stretch(paths, way, before.clone(), Some(index), column + FORK_CELLS);
                waiting.extend(next_fork(self, self.stretches.len() - 1, 0));
            }
        }
    }

    /// Gives each stretch its row. A first child goes on in its parent's row.
    fn place_rows(&mut self) {
        let mut row = 0;
        let mut waiting = vec![0];
        while let Some(index) = waiting.pop() {
            let stretch = &mut self.stretches[index];
            stretch.row = row;
            row += usize::from(stretch.children.is_empty());
            waiting.extend(stretch.children.iter().rev());
        }
    }

    fn find_cursor(&mut self, paths: &Paths) {
        let cursor = self.line[paths.tree[paths.cursor].depth];
        self.selected = self.find(cursor.key).map_or((0, None), |(index, at)| (index, Some(at)));
        let row = self.stretches[self.selected.0].row;
        let first = (row + 1).saturating_sub(self.room.rows - self.room.rows / 4);
        let first = first.min(self.rows.saturating_sub(self.room.rows));
        self.shown_rows = first..self.rows.min(first + self.room.rows);
    }

    /// The stretch that has this text's last token, and where in it.
    pub fn find(&self, key: TextKey) -> Option<(usize, usize)> {
        let place =
            |(index, stretch): (usize, &Stretch)| Some((index, stretch.spots.iter().position(|spot| spot.key == key)?));
        self.stretches.iter().enumerate().find_map(place)
    }

    /// Gives the index of this stretch, and those of its ancestors back to the trunk.
    pub fn ancestry(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.stretches[index].parent)
    }

    /// Gives the path from the root to the last token of this stretch that is in sight.
    pub fn path_through(&self, index: usize) -> Vec<Spot> {
        let stretch = &self.stretches[index];
        let in_sight = (1..stretch.spots.len()).take_while(|&at| stretch.column_after(at) < self.room.cells).count();
        self.path_to(index, in_sight)
    }

    /// Gives the path from the root to one spot of this stretch.
    pub fn path_to(&self, index: usize, at: usize) -> Vec<Spot> {
        let mut parts: Vec<&[Spot]> = self.ancestry(index).map(|index| &self.stretches[index].spots[..]).collect();
        parts[0] = &parts[0][..=at];
        parts.push(&self.line[..self.start]);
        parts.into_iter().rev().flatten().copied().collect()
    }

    pub fn shown(&self) -> impl Iterator<Item = (usize, &Stretch)> {
        self.stretches.iter().enumerate().filter(|(_, stretch)| self.shown_rows.contains(&stretch.row))
    }

    /// Gives the paths to the spots that must be scored before the map is whole.
    pub fn tips(&self, paths: &Paths) -> Vec<Vec<Spot>> {
        let mut tips = Vec::from_iter(self.searching.clone());
        for (index, stretch) in self.shown() {
            let in_reach = |&at: &usize| stretch.column_after(at + 1) < self.room.cells + SPARE_CELLS;
            let unscored =
                (0..stretch.spots.len().min(2 * self.room.cells)).filter(|&at| paths.is_tip(stretch.spots[at]));
            let is_new =
                |&at: &usize| self.searching.as_ref().is_none_or(|path| path.last() != Some(&stretch.spots[at]));
            tips.extend(unscored.take_while(in_reach).filter(is_new).map(|at| self.path_to(index, at)));
            if stretch.children.is_empty() && stretch.ending == Some(Ending::Unfinished) {
                let path = self.whole_path(paths, index);
                let end = path[path.len() - 1];
                let is_due = paths.is_tip(end) && end.depth < paths.prompt_length() + LONGEST_REPLY;
                if is_due && tips.iter().all(|tip| tip.last() != Some(&end)) {
                    tips.push(path);
                }
            }
        }
        tips
    }
}

fn last_tokens(before: &[TokenId], spots: &[Spot]) -> Vec<TokenId> {
    let spots = &spots[spots.len().saturating_sub(TOKENS_A_WORD)..];
    let all: Vec<TokenId> = before.iter().copied().chain(spots.iter().filter_map(|spot| spot.token)).collect();
    all[all.len().saturating_sub(TOKENS_A_WORD)..].into()
}

/// Gives one piece of text for each spot, with a chat's template folded away.
fn spell(spots: &[Spot], before: &[TokenId], paths: &Paths, spelling: &Spelling) -> Vec<String> {
    let root = paths.tree.root_of(paths.cursor);
    let (top, tokens) = spots.split_at(usize::from(spots[0].token.is_none()));
    let ids: Vec<TokenId> = tokens.iter().filter_map(|spot| spot.token).collect();
    let mut pieces = spelling.after(before).pieces(&ids);
    if let Some((transcript, first)) = root.transcript.as_ref().zip(tokens.first()) {
        transcript.fold(first.depth - 1, &mut pieces[..tokens.iter().take_while(|spot| spot.is_in_prompt).count()]);
    }
    if paths.scorer.vocabulary.is_spaced()
        && let Some(first) = pieces.first_mut()
    {
        first.insert(0, ' ');
    }
    let name = if root.source.scorer.reads_text() { "" } else { "typed-in scores:" };
    top.iter().map(|_| name.into()).chain(pieces).collect()
}
