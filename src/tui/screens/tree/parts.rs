//! Paints what surrounds the map on the Tree screen: the exploration's other prompts, and in the detailed view the list
//! of near-ties.

use ratatui::layout::Rect;

use crate::analysis::ties::{NearTie, near_ties};
use crate::exploration::growth::{Paths, Spot};
use crate::exploration::tree::NodeId;
use crate::scorer::Prefix;
use crate::session::screens::tree::moves;
use crate::session::workspace::state::Workspace;
use crate::text::cells;
use crate::text::format::{self, counted};
use crate::token::Spelling;
use crate::tui::widgets::canvas::{Canvas, Cut, Target, span};
use crate::tui::widgets::map;
use crate::tui::widgets::theme::{BOLD, PLAIN, REVERSED};
use crate::view::map::MapView;

/// The map's area, divided from top to bottom into four parts: a row for the exploration's previous prompt, a row for
/// the start of the text if the map has no space for it, the map itself, and a row for the exploration's next prompt.
pub struct Rows {
    earlier: Rect,
    skipped: Rect,
    pub map: Rect,
    later: Rect,
}

impl Rows {
    pub fn of(mut area: Rect, workspace: &Workspace) -> Self {
        let (earlier, later) = neighbours(workspace);
        let earlier = area.take_top(earlier.len().min(1));
        let later = area.take_bottom(later.len().min(1));
        let skipped = area.take_top(usize::from(area.lines() > 4));
        Self { earlier, skipped, map: area, later }
    }

    /// Paints the map, with the exploration's neighbouring prompts above and below it. `skipped` is the start of the
    /// text, which the map has no space for.
    pub fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, skipped: &Prefix, view: &MapView) {
        let (earlier, later) = neighbours(workspace);
        other_prompt(canvas, self.earlier, workspace, "↑", earlier.last(), earlier.len());
        other_prompt(canvas, self.later, workspace, "↓", later.first(), later.len());
        if view.skips_start {
            let from = (skipped.ids.len() + 1).saturating_sub(2 * self.skipped.cells());
            let mut text = skipped.clone();
            if text.transcript.is_none() {
                text.ids = text.ids[from.min(text.ids.len())..].into();
            }
            let line = text.line(&workspace.spelling());
            let line = if line.trim().is_empty() { line } else { format!("{}…", line.trim_end()) };
            canvas.put(self.skipped, cells::tail(&line, self.skipped.cells()), canvas.theme.dim);
        }
        map::draw(canvas, self.map, view);
    }
}

fn neighbours(workspace: &Workspace) -> (Vec<NodeId>, Vec<NodeId>) {
    let (tree, cursor) = workspace.shown_tree();
    moves::neighbours(tree, cursor)
}

/// Paints the row, above or below the map, that shows the exploration's previous or next prompt. `end` is the node of
/// that prompt's last token. The row names the prompt's model if it isn't the current one, any non-default arithmetic,
/// and `all`, the number of prompts in that direction.
fn other_prompt(
    canvas: &mut Canvas,
    mut row: Rect,
    workspace: &Workspace,
    arrow: &str,
    end: Option<&NodeId>,
    all: usize,
) {
    let Some(&end) = end else { return };
    let theme = canvas.theme;
    let tree = workspace.document.tree();
    let text = tree.prefix(tree.end(end));
    canvas.target(row, Target::Node(end));
    let notes = [
        (text.source.scorer != workspace.document.source().scorer)
            .then(|| workspace.provenance(&text.source.scorer).public_title()),
        (!text.source.arithmetic.is_default()).then(|| text.source.arithmetic.to_string()),
        Some(counted(all, "other prompt")),
    ];
    let notes = cells::head(&notes.into_iter().flatten().collect::<Vec<_>>().join(" · "), row.cells() / 2);
    canvas.put_right(row.take_right(cells::width(&notes) + 1), notes, theme.dim);
    let spelling = Spelling::new(workspace.models.vocabulary(&text.source.scorer), workspace.mask.clone());
    // Chats all start alike and differ further on, so show the end of a chat's prompt, and the start of any other
    // prompt.
    let start = if text.transcript.is_some() { tree.prefix(end) } else { text.cut(text.ids.len().min(row.cells())) };
    let cut = if text.transcript.is_some() { cells::tail } else { cells::head };
    let line = cut(start.line(&spelling).trim_end(), row.cells().saturating_sub(2));
    canvas.spans(row, [span(format!("{arrow} "), theme.accent), span(line, theme.dim)]);
}

/// Paints a list of the near-ties along the current path, with the smallest gap first. Near-ties inside the prompt get
/// a heading of their own, since they can't flip.
pub fn tie_list(canvas: &mut Canvas, area: Rect, paths: &Paths, line: &[Spot], spelling: &Spelling) {
    let theme = canvas.theme;
    let tree = paths.tree;
    let summaries = line.iter().enumerate().filter_map(|(position, &spot)| Some((position, paths.summary(spot)?)));
    let transcript = tree.transcript(tree.end(paths.cursor));
    let summaries = summaries.filter(|&(position, _)| !transcript.is_some_and(|chat| chat.is_template(position)));
    let ties = near_ties(summaries, tree.reply_start(paths.cursor), paths.tie_gap);
    let mut inside = canvas.panel(area, &counted(ties.len(), "near-tie")).inside;
    let cursor = tree[paths.cursor].depth;
    let selected = ties.iter().position(|tie| tie.position == cursor);
    let mut has_heading = false;
    for &NearTie { position, in_prompt, gap, ref contenders } in
        ties.iter().skip(selected.map_or(0, |index| (index + 2).saturating_sub(inside.lines()))).take(inside.lines())
    {
        if in_prompt && !std::mem::replace(&mut has_heading, true) {
            canvas.fit(inside.take_top(1), "in the prompt, can't flip", theme.dim);
        }
        let mut row = inside.take_top(1);
        canvas.target(row, Target::Spot(line[position].key));
        canvas.put(row.take_left(7), format::gap(Some(gap)), if in_prompt { theme.dim } else { theme.tie });
        let names: Vec<String> = contenders.iter().map(|&id| spelling.label(id)).collect();
        let style = if in_prompt { PLAIN } else { BOLD };
        canvas.fit(row, names.join(" "), if position == cursor { REVERSED } else { style });
    }
}
