//! The map.

use crate::drawing::{Body, Branch};
use crate::tui::widgets::map::MapView;
use crate::tui::widgets::map_layout::Room;

/// What a slide holds in type that the back row can read.
pub const ROOM: Room = Room { cells: 76, rows: 7 };

pub fn branches(view: &MapView) -> Body {
    let MapView { map, paths, .. } = view;
    // A stretch that is out of sight gives way, unless one in sight hangs from it.
    let mut kept: Vec<usize> = map.shown().flat_map(|(index, _)| map.ancestry(index)).collect();
    kept.sort_unstable();
    kept.dedup();
    let is_best = |index: usize| {
        let stretch = &map.stretches[index];
        let fork = stretch.parent.map(|parent| map.stretches[parent].last());
        let best = |fork| paths.summary(fork)?.leaders.first().map(|&(token, _)| token);
        fork.is_none_or(|fork| stretch.spots[0].is_in_prompt || best(fork) == stretch.spots[0].token)
    };
    let branch = |&index: &usize| {
        let stretch = &map.stretches[index];
        let (name, rest) = stretch.pieces.split_at(usize::from(index > 0).min(stretch.pieces.len()));
        let ellipsis = if index == 0 && map.start > 0 { "…" } else { "" };
        Branch {
            parent: stretch.parent.and_then(|parent| kept.binary_search(&parent).ok()),
            name: name.concat().trim_start().into(),
            rest: format!("{ellipsis}{}", rest.concat()),
            chance: view.chance(stretch),
            is_cut: view.is_cut(index),
            is_greedy: index > 0 && map.ancestry(index).all(is_best),
        }
    };
    Body::Map(kept.iter().map(branch).collect())
}
