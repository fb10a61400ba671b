//! The running text with its marks and colours, or the prompt editor in its place.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::flow::Flow;
use crate::exploration::Input;
use crate::exploration::tree::Node;
use crate::text::one_line;
use crate::tui::app::{App, Colouring};
use crate::tui::canvas::{Canvas, Cut, Panel, Target, span};
use crate::tui::dialog::Dialog;
use crate::tui::editor::Editor;
use crate::tui::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::tui::work::Pending;

/// Only about this many tokens on each side of the cursor are laid out.
const WINDOW: usize = 1024;

/// For each step up in heat, its name and the value from which it starts.
fn steps(colouring: Colouring) -> Option<(&'static str, [&'static str; 5], [f64; 4])> {
    match colouring {
        Colouring::Ties => None,
        Colouring::Gap => Some(("gap", ["2 or more", "<2", "<0.5", "<0.1", "<0.02"], [-2.0, -0.5, -0.1, -0.02])),
        Colouring::Probability => {
            Some(("probability", ["50% or more", "<50%", "<10%", "<1%", "<0.1%"], [-0.5, -0.1, -0.01, -0.001]))
        }
        Colouring::Rank => Some(("rank", ["1", "2-3", "4-10", "11-100", ">100"], [1.0, 3.0, 10.0, 100.0])),
        Colouring::Entropy => Some(("entropy in bits", ["up to 2", ">2", ">4", ">6", ">8"], [2.0, 4.0, 6.0, 8.0])),
    }
}

fn heat(colouring: Colouring, before: &Node, node: &Node) -> Option<usize> {
    let value = match colouring {
        Colouring::Ties => return None,
        Colouring::Gap => -before.summary.as_ref()?.gap()?,
        Colouring::Probability => -node.edge()?.standing?.raw_probability,
        Colouring::Rank => node.edge()?.standing?.rank as f64,
        Colouring::Entropy => before.summary.as_ref()?.entropy_bits,
    };
    Some(steps(colouring)?.2.iter().filter(|&&start| value > start).count())
}

pub fn legend(app: &App, theme: &Theme) -> Vec<Span<'static>> {
    match steps(app.look.colouring) {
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

/// The text in its own box, with the legend. `reserved` rows at the bottom are left to the caller.
pub fn panel(canvas: &mut Canvas, app: &App, area: Rect, reserved: usize) -> Panel {
    let theme = canvas.theme;
    let mut panel = match &app.dialog {
        Some(Dialog::Editor(_)) => canvas.panel_in(area, "Edit the prompt", theme.accent),
        _ => {
            let panel = canvas.panel(area, "Text");
            canvas.label_spans(panel.top, legend(app, theme), true);
            panel
        }
    };
    let spare = panel.inside.take_bottom(reserved);
    draw(canvas, app, panel.inside, &|_| None);
    Panel { inside: spare, ..panel }
}

/// `mark` may give a position a glyph of the caller's, in place of the near-tie's.
pub fn draw(canvas: &mut Canvas, app: &App, area: Rect, mark: &dyn Fn(usize) -> Option<(&'static str, Style)>) {
    let (flow, cursor) = match (&app.dialog, &app.work.pending) {
        (Some(Dialog::Editor(editor)), _) => editor_flow(editor),
        (_, Some(Pending::Prompt(Input::Text(text)))) => {
            (Flow::of(crate::text::cells::tail(&one_line(text), 4000), BOLD), 0)
        }
        _ => text_flow(app, canvas.theme, mark),
    };
    let wrapped = flow.wrap(area.cells(), area.lines() > 3 || app.is_editing());
    wrapped.draw(canvas, area, wrapped.scroll_to(cursor, area.lines()));
}

pub fn rows_needed(canvas: &Canvas, app: &App, width: usize) -> usize {
    text_flow(app, canvas.theme, &|_| None).0.wrap(width, false).len()
}

/// With the index of the cursor's piece.
fn text_flow(app: &App, theme: &Theme, mark: &dyn Fn(usize) -> Option<(&'static str, Style)>) -> (Flow, usize) {
    let (tree, line, here) = (&app.work.tree, app.work.line(), app.work.position());
    let first = (here / WINDOW).saturating_sub(1) * WINDOW;
    let shown = &line[first..line.len().min(here + WINDOW)];
    let pieces = app.vocabulary().pieces(&tree.tokens(&shown[1..]));
    let (mut flow, mut cursor) = (Flow::default(), 0);
    if !app.work.source().scorer.reads_text() && pieces.is_empty() {
        flow.push("Typed-in scores: every draw comes from this one chart. e edits them. ", theme.dim);
    }
    for (index, &id) in shown.iter().enumerate() {
        let (position, before) = (first + index, &tree[id]);
        if position == here {
            cursor = flow.push("▌", theme.accent);
        }
        let Some((piece, node)) = pieces.get(index).zip(shown.get(index + 1).map(|&next| &tree[next])) else { break };
        let is_tie = before.summary.as_ref().is_some_and(|summary| summary.is_tie(app.settings().tie_gap));
        // A given token can't flip, so its near-tie is marked quietly, and in a lesson not at all.
        let is_given = node.is_in_prompt();
        let tie_mark = ("≈", if is_given { theme.dim } else { theme.tie });
        let own_mark = mark(position).or((is_tie && !(is_given && app.tour.is_some())).then_some(tie_mark));
        let marks: Vec<_> =
            (before.children.len() > 1).then_some(("◆", theme.fork)).into_iter().chain(own_mark).collect();
        let style = match heat(app.look.colouring, before, node) {
            Some(heat) => theme.heat[heat],
            None if position >= here => theme.dim,
            None if is_given => BOLD,
            None => theme.accent,
        };
        let piece =
            piece.strip_suffix(' ').filter(|_| position + 1 == here).map_or(piece.clone(), |start| format!("{start}␣"));
        flow.push_marked(&piece, &marks, style, Some(Target::Node(id)));
    }
    (flow, cursor)
}

fn editor_flow(editor: &Editor) -> (Flow, usize) {
    let (cursor, lines) = (editor.area.cursor(), editor.area.lines());
    let (mut flow, mut cursor_piece) = (Flow::default(), 0);
    for (row, line) in lines.iter().enumerate() {
        let is_last = row + 1 == lines.len();
        let mut chars: Vec<char> = line.chars().chain((!is_last).then_some('\n')).collect();
        chars.last_mut().filter(|last| is_last && **last == ' ').into_iter().for_each(|last| *last = '␣');
        let part = |range: std::ops::Range<usize>| {
            one_line(&chars.iter().take(range.end).skip(range.start).collect::<String>())
        };
        if row == cursor.0 {
            flow.push(part(0..cursor.1), BOLD);
            let under = part(cursor.1..cursor.1 + 1);
            cursor_piece = if under.is_empty() { flow.push("▌", PLAIN) } else { flow.push(under, REVERSED) };
            flow.push(part(cursor.1 + 1..chars.len()), BOLD);
        } else {
            flow.push(part(0..chars.len()), BOLD);
        }
    }
    (flow, cursor_piece)
}
