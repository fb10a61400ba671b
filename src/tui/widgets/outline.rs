//! The tree, one unbranched segment to a row.

use std::sync::Arc;

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut, Target, span};
use super::text::TextPath;
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::exploration::tree::{NodeId, Root, Segment};
use crate::scorer::ScorerId;
use crate::text::format::{self, counted, percent};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TOKENS_A_WORD, Vocabulary};

pub fn draw(canvas: &mut Canvas, area: Rect, path: &TextPath, vocabulary: &dyn Fn(&ScorerId) -> Arc<Vocabulary>) {
    let tree = path.tree;
    let rows = tree.outline(true);
    let last = tree.segment_end(path.cursor);
    let selected = rows.iter().position(|row| row.last == last).unwrap_or(0);
    let panel = canvas.panel(area, "Paths");
    let height = panel.inside.lines();
    let first = selected.saturating_sub(height / 2).min(rows.len().saturating_sub(height));
    let place = format!("row {} of {}", selected + 1, format::count(rows.len()));
    if canvas.is_plain() {
        canvas.label_right(panel.top, "chance of the first token", canvas.theme.dim);
        if rows.len() > height {
            canvas.label_right(panel.bottom, &format!("{} more", format::count(rows.len() - height)), canvas.theme.dim);
        }
    } else {
        canvas.label_right(panel.bottom, &format!("{place} · {}", counted(tree.len(), "node")), canvas.theme.dim);
        canvas.label_right(panel.top, "model  chosen  forks at gap", canvas.theme.dim);
    }
    // Deep branches slide left, so that the selected one stays on screen.
    let levels = panel.inside.cells() / 12;
    let hidden = rows.get(selected).map_or(0, |row| row.level.saturating_sub(levels));
    for (line, index) in panel.inside.rows().zip(first..rows.len()) {
        canvas.target(line, Target::Node(rows[index].last));
        let is_selected = index == selected && !canvas.is_slide();
        let rest = canvas.put(line, if is_selected { "►" } else { " " }, BOLD);
        let rest = canvas.put(rest, guides(&rows, index, hidden, levels + 2), canvas.theme.faint);
        segment(canvas, rest, path, vocabulary, &rows[index], is_selected);
    }
}

fn guides(rows: &[Segment], index: usize, hidden: usize, most: usize) -> String {
    let ancestors = std::iter::successors(Some(&rows[index]), |row| row.parent.map(|parent| &rows[parent]));
    let guide = |(up, row): (usize, &Segment)| match (up, row.is_last_sibling) {
        (0, true) => "└ ",
        (0, false) => "├ ",
        (_, true) => "  ",
        (_, false) => "│ ",
    };
    let guides: Vec<&str> = ancestors.take_while(|row| row.level > hidden).take(most).enumerate().map(guide).collect();
    guides.into_iter().rev().collect()
}

fn segment(
    canvas: &mut Canvas,
    mut row: Rect,
    path: &TextPath,
    vocabulary: &dyn Fn(&ScorerId) -> Arc<Vocabulary>,
    segment: &Segment,
    is_selected: bool,
) {
    let theme = canvas.theme;
    let tree = path.tree;
    let first = &tree[segment.first];
    let last = &tree[segment.last];
    let source = &tree.root_of(segment.first).source;
    // The plain view has room for the probability alone, or for a root's unusual arithmetic.
    let gap = row.take_right(if canvas.is_plain() { 0 } else { 9 });
    let is_unusual_root = first.edge().is_none() && !source.arithmetic.is_default();
    let mut origin = row.take_right(if canvas.is_plain() && !is_unusual_root { 7 } else { 15 });
    if let Some(summary) = tree.summary(segment.last).filter(|_| last.children.len() > 1) {
        let is_tie = summary.is_tie(path.tie_gap);
        canvas.put_right(
            gap,
            format!("{}{}", if is_tie { "≈" } else { "" }, summary.shown_gap()),
            if is_tie { theme.tie } else { PLAIN },
        );
    }
    match first.edge() {
        Some(edge) => {
            canvas.put_right(
                origin.take_left(7),
                edge.standing.map(|standing| percent(standing.raw_probability)).unwrap_or_default(),
                PLAIN,
            );
            canvas.put(origin.skip_columns(1), edge.how.name(), theme.dim);
        }
        None if source.arithmetic.is_default() => _ = canvas.put(origin.skip_columns(8), "prompt", theme.dim),
        None if source.arithmetic.has_chance() => canvas.put_right(
            origin,
            format!("{} run {} ", source.arithmetic.precision.name(), source.arithmetic.run + 1),
            theme.fork,
        ),
        None => canvas.put_right(origin, format!("{} ", source.arithmetic), theme.fork),
    }
    if last.folded {
        canvas.put_right(
            row.take_right(4),
            format!("[{}]", cells::head(&format!("+{}", last.children.len()), 2)),
            theme.fork,
        );
    }

    let has_other_model = |root: &Root| root.source.scorer.reads_text() && root.source.scorer != source.scorer;
    if first.edge().is_none() && source.scorer.reads_text() && tree.roots().any(has_other_model) {
        row = canvas.put(row, cells::head(&one_line(&source.scorer.name()), 24) + "  ", theme.fork);
    }

    // Only the tokens that can fit are spelled out: the start, or for a cursor further on, those around it.
    let nodes = tree.segment_nodes(segment);
    let nodes = &nodes[usize::from(first.edge().is_none())..];
    let before_cursor = nodes
        .iter()
        .position(|&node| node == path.cursor)
        .map(|index| index + 1)
        .filter(|_| !canvas.is_slide())
        .filter(|_| path.cursor != segment.last || first.edge().is_none());
    let skipped = before_cursor.map_or(0, |count| count.saturating_sub(row.cells()));
    let shown = &nodes[skipped..nodes.len().min(skipped + 2 * row.cells())];
    let mut before: Vec<NodeId> = std::iter::successors(shown.first().copied(), |&node| tree[node].parent())
        .skip(1)
        .take(TOKENS_A_WORD)
        .collect();
    before.reverse();
    let spelling = Spelling::new(vocabulary(&source.scorer), path.spelling.mask.clone());
    let mut pieces = spelling.after(&tree.tokens(&before)).pieces(&tree.tokens(shown));
    let transcript = tree.transcript(segment.last).filter(|_| first.is_in_prompt());
    if let Some((transcript, &start)) = transcript.zip(shown.first()) {
        transcript.fold(tree[start].depth - 1, &mut pieces);
    }
    let style = if is_selected {
        REVERSED
    } else if first.is_in_prompt() {
        BOLD
    } else {
        PLAIN
    };
    match before_cursor {
        _ if !source.scorer.reads_text() && pieces.is_empty() => canvas.fit(row, "typed-in scores", style),
        Some(count) => {
            let (before, after) = pieces.split_at((count - skipped).min(pieces.len()));
            let room = if after.is_empty() { row.cells() } else { row.cells() * 2 / 3 };
            let before = cells::tail(before.concat().trim_start(), room.saturating_sub(1));
            canvas.spans(row, [span(before, style), span("▌", theme.accent), span(after.concat(), theme.dim)])
        }
        // Chats start alike, and differ at their ends.
        None if transcript.is_some() => {
            canvas.fit(row, cells::tail(tree.prefix(segment.last).line(&spelling).trim_end(), row.cells()), style)
        }
        None => canvas.fit(row, pieces.concat().strip_prefix(' ').unwrap_or(&pieces.concat()), style),
    };
}
