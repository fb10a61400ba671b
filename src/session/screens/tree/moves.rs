//! Works out where each arrow key moves the cursor on the map.

use crate::exploration::growth::{Paths, Spot};
use crate::exploration::tree::{NodeId, Tree};
use crate::view::map_layout::Map;

/// A position on the map to move the cursor to. It consists of a path of tokens from the start of the prompt, and the
/// index on that path at which to put the cursor.
pub type Destination = (Vec<Spot>, usize);

pub fn at(map: &Map, index: usize, at: usize) -> Destination {
    let through = map.path_through(index);
    let path = map.path_to(index, at);
    let depth = path.len() - 1;
    (if through.len() > depth { through } else { path }, depth)
}

/// Returns where to put the cursor to select the map's branch at `index`. That is the branch's first token. Index 0 is
/// the text before any fork, and selecting it puts the cursor on its last token.
fn stretch(map: &Map, index: usize) -> Destination {
    at(map, index, if index == 0 { map.stretches[0].spots.len() - 1 } else { 0 })
}

/// An exploration can have several prompts. This returns the node of each other prompt's last token, in two lists: the
/// prompts before the one that the cursor belongs to, and the prompts after it.
pub fn neighbours(tree: &Tree, cursor: NodeId) -> (Vec<NodeId>, Vec<NodeId>) {
    let own = tree.root_of(cursor).prompt_end;
    let ends = || tree.roots().filter(|root| root.has_prompt() || root.prompt_end == own).map(|root| root.prompt_end);
    (ends().take_while(|&end| end != own).collect(), ends().skip_while(|&end| end != own).skip(1).collect())
}

/// Returns where the cursor goes when it moves `by` rows down the map, or up if `by` is negative. Moving past the first
/// or the last row leads to the exploration's previous or next prompt, or gives `None` if there is no such prompt.
pub fn down(map: &Map, paths: &Paths, by: isize) -> Option<Destination> {
    let (selected, _) = map.selected;
    let from = &map.stretches[selected];
    let (earlier, later) = neighbours(paths.tree, paths.cursor);
    let prompt = |&end: &NodeId| (paths.path_to(end), paths.tree[end].depth);
    let row = match (selected, by < 0) {
        (0, true) => return earlier.last().map(prompt),
        (0, false) if !from.children.is_empty() => by.unsigned_abs() - 1,
        (_, true) if from.row == 0 => return Some(stretch(map, 0)),
        (_, false) if from.row + 1 == map.rows => return later.first().map(prompt),
        _ => from.row.saturating_add_signed(by),
    };
    let in_row = (1..map.stretches.len()).filter(|&index| map.stretches[index].row == row.min(map.rows - 1));
    in_row.min_by_key(|&index| map.stretches[index].column.abs_diff(from.column)).map(|index| stretch(map, index))
}

/// Returns where the right arrow key moves the cursor on the map: to the first token after the next fork. If no fork
/// follows, the cursor goes to the end of the selected path.
pub fn right(map: &Map) -> Destination {
    let (selected, _) = map.selected;
    let children = &map.stretches[selected].children;
    let is_on_line = |&&child: &&usize| {
        let first = map.stretches[child].spots[0];
        map.line.get(first.depth) == Some(&first)
    };
    match children.iter().find(is_on_line).or(children.first()) {
        Some(&child) => stretch(map, child),
        None => {
            let path = map.path_through(selected);
            let depth = path.len() - 1;
            (path, depth)
        }
    }
}

/// Returns where the left arrow key moves the cursor on the map: to the start of the selected branch, or to the start
/// of its parent if the cursor is there already. Before the first fork, the key moves back into earlier text that the
/// map doesn't show.
pub fn left(map: &Map, paths: &Paths) -> Destination {
    let cursor = paths.tree[paths.cursor].depth;
    match (map.selected, map.stretches[map.selected.0].parent) {
        ((_, Some(0)), Some(parent)) => stretch(map, parent),
        ((selected, _), Some(_)) => stretch(map, selected),
        (_, None) => {
            let prompt_end = paths.prompt_length();
            let depth =
                if cursor > prompt_end { map.start.min(cursor - 1).max(prompt_end) } else { cursor.saturating_sub(1) };
            (map.line[..=depth].into(), depth)
        }
    }
}
