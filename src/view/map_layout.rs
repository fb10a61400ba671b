//! Lays out the map: decides which forks have their branches shown in the available space, and gives each branch's text
//! its row and column.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::analysis::answer::Ending;
use crate::exploration::growth::{Paths, Spot, TextKey};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TOKENS_A_WORD, TokenId};

/// How many tokens beyond the cursor, or beyond the end of the prompt if that is later, are searched for the first fork
/// to show on the map.
pub const HORIZON: usize = 24;
/// The width of a fork on the map, in terminal cells. It covers a space, the connecting line and the branch's chance.
pub const FORK_CELLS: usize = 8;
/// The width, in terminal cells, that is reserved at the end of each row if the map shows the paths' answers.
pub const ANSWER_CELLS: usize = 16;
/// The maximum number of tokens in a reply that is generated beyond the map's right edge in order to find its answer.
/// It equals the default limit of the `ties` command.
const LONGEST_REPLY: usize = 384;
/// The map shows a fork's branches only if at least this many terminal cells remain to the right of the fork for their
/// text.
const LEAST_TEXT: usize = 12;
/// Paths are generated this many terminal cells beyond the map's right edge, so that they still fill the map if its
/// size changes a little.
const SPARE_CELLS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapRoom {
    pub cells: usize,
    pub rows: usize,
}

impl MapRoom {
    /// Returns how many rows of branches the map tries to show. A tall map uses only half its height, so that every
    /// other row can stay blank.
    fn rows_to_fill(self) -> usize {
        self.rows.div_ceil(2).max(self.rows.min(7))
    }

    fn last_fork_column(self) -> usize {
        self.cells.saturating_sub(FORK_CELLS + LEAST_TEXT)
    }
}

/// The layout of one branch of the map. Its text runs from one fork whose branches are shown to the next such fork, or
/// to the map's right edge.
pub struct Stretch {
    pub spots: Vec<Spot>,
    /// The display text of each of this branch's tokens, which are listed in `spots`. It is left empty for a branch
    /// that isn't visible and has no fork.
    pub pieces: Vec<String>,
    /// The tokens just before this branch. They are needed to turn the branch's tokens into display text, because its
    /// first token may finish a word that they began.
    before: Vec<TokenId>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub column: usize,
    pub row: usize,
    /// The answer that the reply along this branch ends up giving, if the first branch is taken at every later fork. It
    /// is `None` if the map doesn't show answers.
    pub ending: Option<Ending>,
    /// The answer that this branch leads to (`ending`), formatted for display. It is set only for a branch that is the
    /// rightmost in a visible row of the map.
    pub answer: Option<String>,
}

impl Stretch {
    /// Returns the map column at which this branch's first `pieces` tokens end.
    pub fn column_after(&self, pieces: usize) -> usize {
        self.column + self.pieces.iter().take(pieces).map(|piece| cells::width(piece)).sum::<usize>()
    }

    pub fn last(&self) -> Spot {
        self.spots[self.spots.len() - 1]
    }
}

pub struct Map {
    pub room: MapRoom,
    /// The token positions along the current path, which starts at the beginning of the prompt and passes through the
    /// cursor.
    pub line: Vec<Spot>,
    /// The index, in the current path (`line`), of the first token that is visible on the map.
    pub start: usize,
    /// All the map's branches. The first is the text before any fork, and a parent comes before its children.
    pub stretches: Vec<Stretch>,
    pub rows: usize,
    pub shown_rows: Range<usize>,
    /// Where the cursor is: the index of its branch in `stretches`, and an index into that branch's tokens. The second
    /// index is `None` if the cursor isn't on the map.
    pub selected: (usize, Option<usize>),
    /// The positions of the text's closest races, which the map shows as forks if the text has no near-tie. Otherwise
    /// the vector is empty.
    pub closest_races: Vec<TextKey>,
    /// While the search for the map's first fork is unfinished, this is the path from the start of the prompt to the
    /// position that the model must score next.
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

    /// Returns the path from the start of the prompt through the map's branch at `index`, continued beyond the map's
    /// right edge as far as the reply has been generated.
    fn whole_path(&self, paths: &Paths, index: usize) -> Vec<Spot> {
        let stretch = &self.stretches[index];
        let mut path = self.path_to(index, stretch.spots.len() - 1);
        path.extend(paths.onward_from(stretch.last()));
        path
    }

    /// Works out the answer that each branch leads to. Children come after their parent in `stretches`, so going
    /// backwards means that a branch's children are done before the branch itself.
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

    /// Returns whether the branch `stretch` ends in a fork whose paths lead to different answers.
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

    /// Returns the index of the first token that the map shows. Earlier tokens are cut off, so that both the first fork
    /// and the cursor fit on the map.
    fn first_shown(&self, paths: &Paths, spelling: &Spelling) -> usize {
        let cursor = paths.tree[paths.cursor].depth;
        let prompt_end = paths.prompt_length().min(self.line.len() - 1);
        let is_fork = |depth: usize| self.is_fork(paths, self.line[depth]);
        let horizon = self.line.len().min(cursor.max(prompt_end) + HORIZON);
        let first_fork = (0..horizon).find(|&depth| is_fork(depth)).unwrap_or(prompt_end);
        // `fitting` returns the index of the earliest token from which the text up to token `end` fits into `room`
        // terminal cells.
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
            // The start of the text is cut off, so one cell is reserved for the ellipsis that shows this.
            _ => for_fork.max(fitting(cursor, self.room.last_fork_column() + FORK_CELLS - 1, true)),
        }
    }

    /// Adds a branch that starts at the token `first`. It gets enough of the following tokens to reach a little beyond
    /// the map's right edge.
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

    /// Shows the branches of as many forks as fit on the map, the earliest fork first. Forks that the user has made,
    /// and forks on the path to the cursor, get their branches even if the map is short of rows.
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

    /// Assigns a row of the map to each branch. A branch's first child continues in the same row.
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

    /// `key` is a hash of a text. This finds that text's last token on the map, and returns the index of its branch and
    /// its index within that branch, or `None` if the token isn't on the map.
    pub fn find(&self, key: TextKey) -> Option<(usize, usize)> {
        let place =
            |(index, stretch): (usize, &Stretch)| Some((index, stretch.spots.iter().position(|spot| spot.key == key)?));
        self.stretches.iter().enumerate().find_map(place)
    }

    /// Returns `index`, followed by the indexes of that branch's parent, its grandparent and so on, back to the map's
    /// first branch.
    pub fn ancestry(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(index), |&index| self.stretches[index].parent)
    }

    /// Returns the path from the start of the prompt to the last visible token of the map's branch at `index`.
    pub fn path_through(&self, index: usize) -> Vec<Spot> {
        let stretch = &self.stretches[index];
        let in_sight = (1..stretch.spots.len()).take_while(|&at| stretch.column_after(at) < self.room.cells).count();
        self.path_to(index, in_sight)
    }

    /// Returns the path from the start of the prompt to token number `at` of the map's branch at `index`.
    pub fn path_to(&self, index: usize, at: usize) -> Vec<Spot> {
        let mut parts: Vec<&[Spot]> = self.ancestry(index).map(|index| &self.stretches[index].spots[..]).collect();
        parts[0] = &parts[0][..=at];
        parts.push(&self.line[..self.start]);
        parts.into_iter().rev().flatten().copied().collect()
    }

    pub fn shown(&self) -> impl Iterator<Item = (usize, &Stretch)> {
        self.stretches.iter().enumerate().filter(|(_, stretch)| self.shown_rows.contains(&stretch.row))
    }

    /// Returns the paths whose next token the model still has to score before the map is complete.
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

/// Returns the text to show for each token position in `spots`. The markup that a chat template adds to the prompt is
/// hidden.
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
