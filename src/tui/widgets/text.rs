//! Paints the prompt and the reply, with their colours and their marks for near-ties and forks. While the prompt editor
//! is open, it is painted in their place.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::canvas::{Canvas, Cut, Panel, Target, span};
use super::editor::{self, EditorView};
use super::flow::Flow;
use super::theme::{BOLD, PLAIN, Theme};
use crate::sampling::Summary;
use crate::text::{cells, one_line};
use crate::view::colouring::{Colouring, scale};
use crate::view::text::{RunningText, TextPath};

/// Limits how much of a long text is laid out: at most this many tokens after the cursor, and at most twice as many
/// before it.
const WINDOW: usize = 1024;

pub struct TextOnScreen<'a> {
    pub running: RunningText<'a>,
    /// The prompt editor, if it is open. It is then shown in place of the prompt and the reply.
    pub editor: Option<EditorView<'a>>,
}

impl TextOnScreen<'_> {
    pub fn is_chat(&self) -> bool {
        self.editor.map_or(self.running.path.tree.transcript(self.running.path.cursor).is_some(), |editor| {
            editor.messages.is_some()
        })
    }
}

pub fn legend(colouring: Colouring, theme: &Theme) -> Vec<Span<'static>> {
    match scale(colouring) {
        None => vec![
            span("≈", theme.tie),
            span(" near-tie  ", theme.dim),
            span("◆", theme.fork),
            span(" branch", theme.dim),
        ],
        Some((name, labels, _)) => {
            let swatches = labels.into_iter().zip(theme.heat).map(|(label, style)| span(format!(" {label} "), style));
            [span(format!("{name}:"), theme.dim)].into_iter().chain(swatches).collect()
        }
    }
}

/// Paints the prompt and the reply in a box, with the legend for their colours. The bottom `reserved` rows are left
/// empty for the caller, and are the inside of the returned `Panel`.
pub fn panel(canvas: &mut Canvas, area: Rect, text: &TextOnScreen, reserved: usize) -> Panel {
    let theme = canvas.theme;
    let mut panel = match text.editor {
        Some(_) => field(canvas, area, "Edit the prompt"),
        None => {
            let panel = canvas.panel(area, "Text");
            canvas.label_spans(panel.top, legend(text.running.colouring, theme), true);
            panel
        }
    };
    let spare = panel.inside.take_bottom(reserved);
    draw(canvas, panel.inside, text, &|_| None);
    Panel { inside: spare, ..panel }
}

/// Paints the highlighted box that surrounds the prompt editor, which shows that the editor has the focus.
pub fn field(canvas: &mut Canvas, area: Rect, title: &str) -> Panel {
    let panel = canvas.panel_in(area, title, canvas.theme.accent);
    canvas.label_right(panel.bottom, "Enter when you're done", canvas.theme.accent);
    panel
}

/// Paints the prompt and the reply, or the prompt editor, scrolled so that the cursor is visible. For each token's
/// position, `mark` may return a symbol to show there, which replaces any `≈` for a near-tie.
pub fn draw(
    canvas: &mut Canvas,
    area: Rect,
    text: &TextOnScreen,
    mark: &dyn Fn(usize) -> Option<(&'static str, Style)>,
) {
    canvas.target(area, Target::Text);
    let (flow, cursor) = shown_flow(canvas, text, mark);
    let keeps_lines = if flow.has_turns() {
        area.lines() > 1
    } else if text.is_chat() {
        // The user has chosen to see the markup that the chat template adds, which has many short lines. Keep its line
        // breaks only if the whole text then fits.
        flow.wrap(area.cells(), true).len() <= area.lines()
    } else {
        area.lines() > 3 || text.editor.is_some()
    };
    let wrapped = flow.wrap(area.cells(), keeps_lines);
    wrapped.draw(canvas, area, wrapped.scroll_to(cursor, area.lines()));
}

pub fn rows_needed(canvas: &Canvas, text: &TextOnScreen, width: usize) -> usize {
    let (flow, _) = shown_flow(canvas, text, &|_| None);
    flow.wrap(width, text.editor.is_some() || flow.has_turns()).len()
}

fn shown_flow(
    canvas: &Canvas,
    text: &TextOnScreen,
    mark: &dyn Fn(usize) -> Option<(&'static str, Style)>,
) -> (Flow, usize) {
    match (text.editor, text.running.waiting) {
        (Some(editor), _) => editor::flow(editor, &text.running.path.spelling.mask, canvas.theme),
        (_, Some(prompt)) => {
            (Flow::of(cells::tail(&text.running.path.spelling.mask.apply(&one_line(prompt)), 4000), BOLD), 0)
        }
        _ => text_flow(&text.running, canvas, mark),
    }
}

/// Lays out the prompt and the reply as styled pieces, and returns them with the index of the piece that holds the
/// cursor.
fn text_flow(
    text: &RunningText,
    canvas: &Canvas,
    mark: &dyn Fn(usize) -> Option<(&'static str, Style)>,
) -> (Flow, usize) {
    let TextPath { tree, cursor, ref spelling, tie_gap } = text.path;
    let theme = canvas.theme;
    let line = tree.line(cursor);
    let here = tree[cursor].depth;

    let transcript = tree.transcript(tree.end(cursor));
    // Hide the tokens that a chat template adds, unless the user asked to see tokens or the cursor is inside the
    // prompt, where it may be on one of them.
    let folded = transcript.filter(|transcript| !text.shows_tokens && here >= transcript.length);
    let first = (here / WINDOW).saturating_sub(1) * WINDOW;
    let shown = &line[first..line.len().min(here + WINDOW)];
    let pieces = spelling.pieces(&tree.tokens(&shown[1..]));
    let mut flow = Flow::default();
    let mut cursor = 0;
    if pieces.is_empty()
        && let Some(list) = text.typed_scores()
    {
        flow.push("Typed-in scores: ", theme.dim);
        flow.push(list + " ", BOLD);
    }
    for (index, &id) in shown.iter().enumerate() {
        let position = first + index;
        let before = &tree[id];
        if position == here {
            cursor = flow.push("▌", theme.accent);
            if text.ends_at_cursor {
                break;
            }
        }
        let Some((piece, node)) = pieces.get(index).zip(shown.get(index + 1).map(|&next| &tree[next])) else { break };
        if let Some(speaker) = folded.and_then(|transcript| transcript.speaker_at(position)) {
            flow.start_turn(&speaker, theme.dim);
        }
        let is_template = transcript.is_some_and(|transcript| transcript.is_template(position));
        if is_template && folded.is_some() {
            continue;
        }
        let contends = |summary: &Summary| {
            summary.is_tie(tie_gap)
                && summary.contenders(tie_gap).any(|(id, _)| node.edge().is_some_and(|edge| edge.token == id))
        };
        let is_tie = tree.summary(id).is_some_and(contends);
        let is_given = node.is_in_prompt();
        // A token in the prompt can't flip, so it isn't marked as a near-tie.
        let own_mark = mark(position).or((is_tie && !is_given).then_some(("≈", theme.tie)));
        let marks: Vec<_> =
            (before.children.len() > 1).then_some(("◆", theme.fork)).into_iter().chain(own_mark).collect();
        let style = match text.heat(node) {
            Some(heat) => theme.heat[heat],
            None if position >= here => theme.dim,
            None if is_template => theme.fork,
            None if is_given => BOLD,
            None => theme.accent,
        };
        let piece = match piece.strip_suffix(' ') {
            Some(start) if position + 1 == here => format!("{start}␣"),
            _ => piece.clone(),
        };
        if text.shows_tokens
            && !is_template
            && let Some(edge) = node.edge()
        {
            let shown = if piece.is_empty() { spelling.label(edge.token) } else { piece.replace(' ', "␣") };
            flow.push_target(shown, style.patch(theme.token), Some(Target::Node(id)));
            flow.push(" ", PLAIN);
        } else if folded.is_some()
            && !is_given
            && node.edge().is_some_and(|edge| spelling.vocabulary.is_stop(edge.token))
        {
            flow.push_marked(" ‹end›", &marks, theme.fork, Some(Target::Node(id)));
        } else if is_given {
            flow.push_target(piece, Flow::marked_style(style, &marks), Some(Target::Node(id)));
        } else {
            flow.push_marked(&piece, &marks, style, Some(Target::Node(id)));
        }
    }
    (flow, cursor)
}
