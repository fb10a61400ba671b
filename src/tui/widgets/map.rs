//! The paths as a map, read from left to right.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Target};
use super::map_layout::{FORK_CELLS, Map, Stretch};
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::exploration::growth::Paths;
use crate::text::cells;
use crate::text::format::{count, percent};

pub struct MapView<'a> {
    pub map: &'a Map,
    pub paths: &'a Paths<'a>,
    /// If not, the chances are the model's own.
    pub follows_sliders: bool,
}

impl MapView<'_> {
    /// Of a stretch's first token, at its fork.
    pub fn chance(&self, stretch: &Stretch) -> Option<f64> {
        let fork = self.map.stretches[stretch.parent?].last();
        match self.follows_sliders {
            true => self.paths.growth.chance(stretch.spots[0]).map(|(chance, _)| chance.probability),
            false => self.paths.own_chance(fork, stretch.spots[0]),
        }
    }

    /// Whether the sliders cut it, or a token on the way to it.
    pub fn is_cut(&self, index: usize) -> bool {
        let is_cut = |stretch: &Stretch| !stretch.spots[0].is_in_prompt && self.chance(stretch) == Some(0.0);
        self.follows_sliders && self.map.ancestry(index).any(|index| is_cut(&self.map.stretches[index]))
    }

    pub fn draw(&self, canvas: &mut Canvas, mut area: Rect) {
        let map = self.map;
        // With room to spare, a blank row sets the paths apart.
        let pitch = if 2 * map.rows - 1 <= area.lines() { 2 } else { 1 };
        area.take_top(area.lines().saturating_sub(pitch * map.rows) / 3);
        let row = |row: usize| area.row(pitch * row.saturating_sub(map.shown_rows.start));
        let to_cursor: Vec<usize> = map.ancestry(map.selected.0).collect();
        for stretch in map.stretches.iter().filter(|stretch| !stretch.children.is_empty()) {
            self.joints(canvas, area, stretch, pitch, &to_cursor);
        }
        for (index, stretch) in map.shown() {
            self.text(canvas, row(stretch.row), index, to_cursor.contains(&index));
        }
    }

    fn joints(&self, canvas: &mut Canvas, area: Rect, fork: &Stretch, pitch: usize, to_cursor: &[usize]) {
        let map = self.map;
        let column = map.stretches[fork.children[0]].column - FORK_CELLS + 1;
        let lines: Vec<usize> = fork.children.iter().map(|&child| pitch * map.stretches[child].row).collect();
        let lit = fork.children.iter().position(|child| to_cursor.contains(child)).map(|place| lines[place]);
        let shown = pitch * map.shown_rows.start..pitch * map.shown_rows.end;
        let (first, last) = (lines[0], lines[lines.len() - 1]);
        for line in first.max(shown.start)..shown.end.min(last + 1) {
            let joint = match lines.binary_search(&line) {
                Ok(0) => "┬",
                Ok(_) if line == last => "└",
                Ok(_) => "├",
                Err(_) => "│",
            };
            let style = if lit.is_some_and(|lit| line <= lit) { canvas.theme.accent } else { canvas.theme.dim };
            canvas.put(area.row(line - shown.start).skip_columns(column), joint, style);
        }
    }

    fn text(&self, canvas: &mut Canvas, mut row: Rect, index: usize, leads_to_cursor: bool) {
        let theme = canvas.theme;
        let Self { map, paths, .. } = *self;
        let stretch = &map.stretches[index];
        let is_cut = self.is_cut(index);
        let cut_style = if theme.has_colour { theme.faint } else { theme.dim };
        let style = match (is_cut, leads_to_cursor && index > 0) {
            (true, _) => cut_style,
            (false, true) => theme.accent.not_bold(),
            (false, false) => PLAIN,
        };
        let more = self.paths_out_of_sight(stretch);
        if more > 0 {
            let note = format!(" +{}", count(more));
            canvas.put(row.take_right(cells::width(&note)), note, theme.fork);
        }
        if let Some(parent) = stretch.parent {
            let cell = row.skip_columns(stretch.column + 2 - FORK_CELLS).take_left(FORK_CELLS - 2);
            let is_tie = paths.is_tie(map.stretches[parent].last());
            let chance = self.chance(stretch).map(|chance| if chance > 0.0 { percent(chance) } else { "cut".into() });
            let ink = if is_tie { theme.tie.not_bold() } else { PLAIN };
            canvas.put_right(cell, chance.unwrap_or_default(), if is_cut { cut_style } else { ink });
            canvas.target(cell, Target::Spot(stretch.spots[0].key));
        } else if map.start > 0 {
            canvas.put(row, "…", theme.dim);
        }
        let mut rest = row.skip_columns(stretch.column);
        let is_long = stretch.column_after(stretch.pieces.len()) > row.cells();
        let ellipsis = rest.take_right(usize::from(is_long));
        for (at, (spot, piece)) in stretch.spots.iter().zip(&stretch.pieces).enumerate() {
            let is_name = at == 0 && index > 0;
            let word = piece.strip_prefix(' ').filter(|word| !word.is_empty()).unwrap_or(piece);
            if cells::width(piece) > rest.cells() && !is_name {
                break;
            }
            let space = if is_name && self.has_twin(index) { "␣" } else { &piece[..piece.len() - word.len()] };
            let start = canvas.put(rest, space, style);
            let style: Style = match map.selected {
                selected if selected == (index, Some(at)) && (index > 0 || !spot.is_in_prompt) => style.patch(REVERSED),
                _ if (is_name || spot.is_in_prompt) && !is_cut => style.patch(BOLD),
                _ => style,
            };
            let after = canvas.put(start, word, style);
            canvas.target(Rect { width: after.x - rest.x, ..rest }, Target::Spot(spot.key));
            rest = after;
        }
        if is_long {
            canvas.put(rest.union(ellipsis), "…", theme.dim);
        } else if paths.is_folded(stretch.last()) {
            canvas.put(rest, " [folded]", theme.fork);
        }
    }

    /// Whether its first token differs from that of another way only by the space that it starts with.
    fn has_twin(&self, index: usize) -> bool {
        let stretches = &self.map.stretches;
        let bytes =
            |index: usize| stretches[index].spots[0].token.map(|token| self.paths.scorer.vocabulary.bytes(token));
        let word = bytes(index).and_then(|bytes| bytes.strip_prefix(b" "));
        let mut ways = stretches[index].parent.iter().flat_map(|&parent| &stretches[parent].children);
        word.is_some() && ways.any(|&other| bytes(other) == word)
    }

    /// How many more of the user's own paths part from a stretch that has no open fork.
    fn paths_out_of_sight(&self, stretch: &Stretch) -> usize {
        let tree = self.paths.tree;
        let Some(node) = stretch.spots[0].node.filter(|_| stretch.children.is_empty()) else { return 0 };
        tree.below(node).filter(|&node| tree[node].children.is_empty()).count() - 1
    }
}
