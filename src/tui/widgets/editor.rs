//! Lays out the prompt editor: the text that is being edited, its caret, and in a chat the other messages.

use ratatui_textarea::TextArea;

use super::canvas::Target;
use super::flow::Flow;
use super::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::text::mask::Masker;
use crate::text::{cells, one_line};
use crate::token::ChatMessage;

#[derive(Clone, Copy)]
pub struct EditorView<'a> {
    pub area: &'a TextArea<'static>,
    /// A chat's messages, and the index of the message whose text is in the editable field `area`. It is `None` if the
    /// prompt isn't a chat.
    pub messages: Option<(&'a [ChatMessage], usize)>,
}

/// Lays out the prompt editor's text as styled pieces, and returns them with the index of the piece that holds the
/// caret.
pub fn flow(editor: EditorView, mask: &Masker, theme: &Theme) -> (Flow, usize) {
    let mut flow = Flow::default();
    let Some((messages, edited)) = editor.messages else {
        let cursor = push_area(&mut flow, editor.area);
        return (flow, cursor);
    };
    let mut cursor = 0;
    for (index, message) in messages.iter().enumerate() {
        if index == edited {
            flow.start_turn(&message.speaker(), theme.accent);
            cursor = push_area(&mut flow, editor.area);
        } else if !message.content.is_empty() {
            flow.start_turn(&message.speaker(), theme.dim);
            flow.push(cells::tail(&mask.apply(&one_line(&message.content)), 2000), theme.dim);
        }
    }
    (flow, cursor)
}

fn push_area(flow: &mut Flow, editor: &TextArea) -> usize {
    let cursor = editor.cursor();
    let lines = editor.lines();
    let mut cursor_piece = 0;
    // Highlight the whole text while it is selected. The editor can open with all of its text selected, and any key
    // that moves the caret cancels the selection.
    let style = if editor.is_selecting() { REVERSED } else { BOLD };
    for (row, line) in lines.iter().enumerate() {
        let is_last = row + 1 == lines.len();
        let mut chars: Vec<char> = line.chars().chain((!is_last).then_some('\n')).collect();
        if is_last && let Some(last @ ' ') = chars.last_mut() {
            *last = '␣';
        }
        let part = |range: std::ops::Range<usize>| {
            one_line(&chars.iter().take(range.end).skip(range.start).collect::<String>())
        };
        if row == cursor.0 {
            flow.push(part(0..cursor.1), style);
            let under = part(cursor.1..cursor.1 + 1);
            let (caret, caret_style) = if under.is_empty() { ("▌".into(), PLAIN) } else { (under, REVERSED) };
            cursor_piece = flow.push_target(caret, caret_style, Some(Target::Caret));
            flow.push(part(cursor.1 + 1..chars.len()), style);
        } else {
            flow.push(part(0..chars.len()), style);
        }
    }
    cursor_piece
}
