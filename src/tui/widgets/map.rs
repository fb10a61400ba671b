//! Paints the map of paths, in which the text runs from left to right and branches at each fork.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut, Target};
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::text::cells;
use crate::text::format::count;
use crate::view::map::{Branch, DECIDES, MapView};
use crate::view::map_layout::{ANSWER_CELLS, FORK_CELLS};

pub fn draw(canvas: &mut Canvas, mut area: Rect, map: &MapView) {
    // Put a blank row between the paths if there is enough space.
    let pitch = if 2 * map.rows - 1 <= area.lines() { 2 } else { 1 };
    area.take_top(area.lines().saturating_sub(pitch * map.rows) / 3);
    let row = |row: usize| area.row(pitch * row.saturating_sub(map.shown_rows.start));
    for fork in map.branches.iter().filter(|branch| !branch.children.is_empty()) {
        joints(canvas, area, map, fork, pitch);
    }
    for branch in map.branches.iter().filter(|branch| map.shown_rows.contains(&branch.row)) {
        let mut row = row(branch.row);
        let end = row.take_right(if map.has_answers { ANSWER_CELLS } else { 0 });
        text(canvas, row, branch, map.skips_start);
        if let Some(answer) = &branch.answer {
            canvas.fit(end, format!(" → {answer}"), if branch.has_other_answer { canvas.theme.tie } else { BOLD });
        }
    }
}

fn joints(canvas: &mut Canvas, area: Rect, map: &MapView, fork: &Branch, pitch: usize) {
    let column = map.branches[fork.children[0]].column - FORK_CELLS + 1;
    let lines: Vec<usize> = fork.children.iter().map(|&child| pitch * map.branches[child].row).collect();
    let lit = fork.children.iter().position(|&child| map.branches[child].leads_to_cursor).map(|place| lines[place]);
    let shown = pitch * map.shown_rows.start..pitch * map.shown_rows.end;
    let (first, last) = (lines[0], lines[lines.len() - 1]);
    for line in first.max(shown.start)..shown.end.min(last + 1) {
        let joint = match lines.binary_search(&line) {
            Ok(0) if fork.decides => DECIDES,
            Ok(0) => "┬",
            Ok(_) if line == last => "└",
            Ok(_) => "├",
            Err(_) => "│",
        };
        let style = match joint {
            DECIDES => canvas.theme.tie,
            _ if lit.is_some_and(|lit| line <= lit) => canvas.theme.accent,
            _ => canvas.theme.dim,
        };
        canvas.put(area.row(line - shown.start).skip_columns(column), joint, style);
    }
}

fn text(canvas: &mut Canvas, mut row: Rect, branch: &Branch, skips_start: bool) {
    let theme = canvas.theme;
    let (is_cut, is_trunk) = (branch.is_cut, branch.parent.is_none());
    let cut_style = if theme.has_colour { theme.faint } else { theme.dim };
    let style = match (is_cut, branch.leads_to_cursor && !is_trunk) {
        (true, _) => cut_style,
        (false, true) => theme.accent.not_bold(),
        (false, false) => PLAIN,
    };
    if branch.more_paths > 0 {
        let note = format!(" +{}", count(branch.more_paths));
        canvas.put(row.take_right(cells::width(&note)), note, theme.fork);
    }
    if !is_trunk {
        let cell = row.skip_columns(branch.column + 2 - FORK_CELLS).take_left(FORK_CELLS - 2);
        let ink = if branch.is_tie { theme.tie.not_bold() } else { PLAIN };
        canvas.put_right(cell, branch.chance_in_words(), if is_cut { cut_style } else { ink });
        canvas.target(cell, Target::Spot(branch.tokens[0].key));
    } else if skips_start {
        canvas.put(row, "…", theme.dim);
    }
    let mut rest = row.skip_columns(branch.column);
    let is_long =
        branch.column + branch.tokens.iter().map(|token| cells::width(&token.text)).sum::<usize>() > row.cells();
    let ellipsis = rest.take_right(usize::from(is_long));
    for (at, token) in branch.tokens.iter().enumerate() {
        let piece = &token.text;
        let is_name = at == 0 && !is_trunk;
        let word = piece.strip_prefix(' ').filter(|word| !word.is_empty()).unwrap_or(piece);
        if cells::width(piece) > rest.cells() && !is_name {
            break;
        }
        let space = if is_name && branch.has_twin { "␣" } else { &piece[..piece.len() - word.len()] };
        let start = canvas.put(rest, space, style);
        let style = if token.is_selected {
            style.patch(REVERSED)
        } else if (is_name || token.is_in_prompt) && !is_cut {
            style.patch(BOLD)
        } else {
            style
        };
        let after = canvas.put(start, word, style);
        canvas.target(Rect { width: after.x - rest.x, ..rest }, Target::Spot(token.key));
        rest = after;
    }
    if is_long {
        canvas.put(rest.union(ellipsis), "…", theme.dim);
    } else if branch.is_folded {
        canvas.put(rest, " [folded]", theme.fork);
    }
}
